"""From held-out scores to the counts and sums behind every metric."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jsig.core.data import TrainingSet
from jsig.engine.compiling import Program, brief_for, under_trace
from jsig.engine.padding import Size, along
from jsig.numerics.linalg import matmul, ratio
from jsig.outcomes.held_out import HeldOut

NORMAL_975 = 1.959963984540054


along(log_proba="n.", y="n", counts="n", fold="n")(HeldOut)


@along(row_log_proba="n.")
class Tally(NamedTuple):
    confusion: Float[Array, "repeats true predicted"]
    auc: Float[Array, ""]
    auc_is_pooled: Bool[Array, ""]
    brier: Float[Array, ""]
    interval_size: Float[Array, ""]
    patients: Int[Array, ""]
    folds: Int[Array, ""]
    row_log_proba: Float[Array, "repeats n classes"]
    held_out: HeldOut  # with a leading axis over repeats


def tally(
    scores: Float[Array, "repeats n classes"],
    fold: Int[Array, "repeats n"],
    data: TrainingSet,
    is_valid: Any = True,
    *,
    is_test_set: bool = False,
) -> Tally:
    """`fold` is the fold that held each row out, or -1. Unless `is_valid`, every metric is NaN."""
    given = _Scored(scores, fold, data.without_features(), is_valid)
    if under_trace(given):
        return Program(_tally, (is_test_set,))(given)
    own = Size(len(data.y))
    size = own.with_room(given)
    return own.of(jax.device_get(brief_for(_tally, size.rows, is_test_set)(size.of(given))))


def start_tally(repeats: int, data: TrainingSet) -> None:
    """Get the program for `tally` under way."""
    fold: Any = np.zeros((repeats, len(data.y)), np.int32)
    scores: Any = np.zeros((*fold.shape, data.n_classes), data.weight.dtype)
    given = _Scored(scores, fold, data.without_features(), True)
    size = Size(len(data.y)).with_room(given)
    brief_for(_tally, size.rows, False).start(size.form_of(given))


@along(scores="n.", fold=("n", -1))
class _Scored(NamedTuple):
    scores: Array
    fold: Array
    data: TrainingSet
    is_valid: Any


def _tally(is_test_set: bool, given: _Scored) -> Tally:
    scores, fold, data, is_valid = given
    held = jax.vmap(HeldOut.of, (0, 0, None))(scores, fold, data)
    is_first_row = HeldOut.of(scores[0], jnp.where(data.weight > 0, 0, -1), data).counts
    patients, tested = is_first_row.sum(), held.counts.any(axis=0).sum()

    size, is_loo = interval_size(fold, data.groups, patients, tested)
    if is_test_set:
        size, is_loo = patients, jnp.asarray(False)

    def one_repeat(held: HeldOut) -> tuple[Array, Array, Array]:
        predicted = jax.nn.one_hot(held.predicted, data.n_classes)
        misses = ((jnp.exp(held.log_proba) - held.members) ** 2).sum(axis=1)
        brier = (misses * held.counts).sum() / held.counts.sum() / (1 + (data.n_classes == 2))
        share, weight = jax.vmap(lambda pooled: held.misordered(pooled=pooled))(jnp.arange(2) > 0)
        pairs = jnp.stack([(share * weight).sum(axis=1), weight.sum(axis=1)], axis=1)
        return matmul(held.members.T, predicted), brier, pairs

    confusion, brier, pairs = jax.lax.map(one_repeat, held)
    within, pooled = pairs.sum(axis=0)
    is_pooled = is_loo | ((within[1] == 0) & (pooled[1] > 0))
    wrong, compared = jnp.where(is_pooled, pooled, within)
    spoiled = jnp.where(is_valid, 0.0, jnp.nan)
    return Tally(
        confusion=confusion + spoiled,
        auc=1 - ratio(wrong, compared, jnp.nan) + spoiled,
        auc_is_pooled=is_pooled,
        brier=brier.mean() + spoiled,
        interval_size=size,
        patients=patients,
        folds=jax.vmap(_count_folds)(fold).sum(),
        row_log_proba=jax.nn.log_softmax(scores) + spoiled,
        held_out=held,
    )


def _count_folds(fold: Int[Array, " n"]) -> Array:
    return jnp.zeros(len(fold), bool).at[fold].max(fold >= 0).sum()


def interval_size(fold: Any, groups: Any, patients: Any, tested: Any) -> tuple[Any, Any]:
    """The n of a cross-validated interval, and whether the plan amounts to leave-one-out."""
    numpy = fold.__array_namespace__()
    groups = numpy.arange(fold.shape[-1]) if groups is None else groups
    order = fold.argsort(axis=-1)
    fold, groups = numpy.take_along_axis(fold, order, axis=-1), groups[order]
    together = (fold[:, 1:] == fold[:, :-1]) & (fold[:, 1:] >= 0)
    is_loo = ~(together & (groups[:, 1:] != groups[:, :-1])).any() & (tested == patients)
    # Held-out errors are correlated through their training sets, most under leave-one-out.
    return numpy.minimum(tested, patients / numpy.where(is_loo, 4, 2)), is_loo


def wilson(share: Any, size: Any) -> tuple[Any, Any]:
    """Wilson's 95% score interval for a proportion."""
    pull = NORMAL_975**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return (centre - half).clip(0, 1), (centre + half).clip(0, 1)
