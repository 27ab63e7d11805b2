"""From held-out scores to the counts and sums behind every metric."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jsig.core.data import TrainingSet
from jsig.engine.compiling import Program, brief_for, under_trace
from jsig.engine.padding import Size
from jsig.numerics.axes import along
from jsig.outcomes.outcome import Tally


def tally(
    scores: Float[Array, "repeats n scores"],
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
    own = Size(len(data.weight))
    size = own.padded_for(given)
    return own.of(jax.device_get(brief_for(_tally, size.rows, is_test_set)(size.of(given))))


def start_tally(repeats: int, data: TrainingSet) -> None:
    """Get the program for `tally` under way."""
    fold: Any = np.zeros((repeats, len(data.weight)), np.int32)
    scores: Any = np.zeros((*fold.shape, data.outcome.n_kept), data.weight.dtype)
    given = _Scored(scores, fold, data.without_features(), True)
    size = Size(len(data.weight)).padded_for(given)
    brief_for(_tally, size.rows, False).start(size.form_of(given))


@along(scores="n.", fold=("n", -1))
class _Scored(NamedTuple):
    scores: Array
    fold: Array
    data: TrainingSet
    is_valid: Any


def _tally(is_test_set: bool, given: _Scored) -> Tally:
    scores, fold, data, is_valid = given
    outcome = data.outcome
    held = outcome.held_out_repeats(scores, fold, data)

    def units(rows: Array, of: TrainingSet) -> Array:
        return outcome.held_out(scores[0], jnp.where(rows, 0, -1), of).counts.sum()

    independent = patients = units(data.weight > 0, data)
    tested = held.counts.any(axis=0).sum()
    if data.replicates is not None:  # look-alikes count as one
        whole = dataclasses.replace(data, replicates=None)
        independent, tested = units(data.weight > 0, whole), units((fold >= 0).any(axis=0), whole)
    size, is_loo = interval_size(fold, data.groups, independent, tested)
    if is_test_set:
        size, is_loo = independent, jnp.asarray(False)
    elif outcome.strata_are_labels and data.groups is not None:
        # Wilson's interval would not see that one patient's many labels go wrong together.
        size = jnp.minimum(size, data.patients())

    def spoiled(part: Array) -> Array:
        return jnp.where(is_valid, part, jnp.nan) if part.dtype.kind == "f" else part

    sums = jax.tree.map(spoiled, outcome.sums(held, scores, is_loo))
    folds = jax.vmap(_count_folds)(fold).sum()
    return Tally(held, patients, folds, size, sums, jnp.maximum(tested / size, 1))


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
