"""From held-out scores to the counts and sums behind every metric."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.core.data import TrainingSet
from jsig.core.held_out import HeldOut, gather_folds
from jsig.core.linalg import matmul, ratio

NORMAL_975 = 1.959963984540054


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


@jax.jit(static_argnames="is_test_set")
def tally(
    scores: Float[Array, "repeats folds n classes"],
    test: Bool[Array, "repeats folds n"],
    data: TrainingSet,
    is_valid: Array | bool = True,
    *,
    is_test_set: bool = False,
) -> Tally:
    """Where `is_valid` is false, every metric is NaN."""
    scores, fold = jax.vmap(gather_folds)(scores, test)
    held = jax.vmap(HeldOut.of, (0, 0, None))(scores, fold, data)
    is_first_row = HeldOut.of(scores[0], jnp.zeros_like(fold[0]), data).counts
    patients, tested = is_first_row.sum(), held.counts.any(axis=0).sum()

    size, is_loo = interval_size(test, data.groups, patients, tested)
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
        folds=test.any(axis=-1).sum(),
        row_log_proba=jax.nn.log_softmax(scores) + spoiled,
        held_out=held,
    )


@jax.jit
def interval_size(
    test: Bool[Array, "repeats folds n"], groups: Array | None, patients: Array, tested: Array
) -> tuple[Array, Array]:
    """The n of a cross-validated interval, and whether the plan amounts to leave-one-out."""
    groups = jnp.arange(test.shape[-1]) if groups is None else groups
    first_tested = groups[test.argmax(axis=-1)][..., None]
    is_loo = ((groups == first_tested) | ~test).all() & (tested == patients)
    # Held-out errors are correlated through their training sets, most under leave-one-out.
    return jnp.minimum(tested, patients / jnp.where(is_loo, 4, 2)), is_loo


def wilson(share: Any, size: Any) -> tuple[Any, Any]:
    """Wilson's 95% score interval for a proportion."""
    pull = NORMAL_975**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return (centre - half).clip(0, 1), (centre + half).clip(0, 1)
