"""Wrappers: search among subsets of the features by how well a learner does on inner folds."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.combinators.inner import as_good_as, held_out_scores, require_inner_plan
from jsig.core.component import COUNT, hyper, nested, static, upper_bound
from jsig.core.contracts import Learner, Problems, add_problems, require_learner
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.moments import moments
from jsig.core.plans import KFold, Plan
from jsig.numerics.batching import map_in_lanes
from jsig.numerics.quantiles import top_indices
from jsig.outcomes import CRITERIA
from jsig.steps.selection.subset import Subset, SubsetStep, may_pad_past, require_width

_CELLS_AT_ONCE = 2**18
_MOST_FOR_BACKWARD = 500
# A subset replaces an equally accurate one only if its log loss is lower by more than rounding.
_LEAST_IMPROVEMENT = 1e-4


class BestCandidate(NamedTuple):
    """The best candidate of a step. Losses are infinite if there was none."""

    candidate: Int[Array, ""]
    losses: Float[Array, " 2"]  # the criterion, then the log loss
    problems: Problems

    @property
    def found(self) -> Array:
        return jnp.isfinite(self.losses[0])

    def beats(self, losses: Array) -> Array:
        is_surer = self.losses[1] < losses[1] - _LEAST_IMPROVEMENT
        return (
            self.found
            & as_good_as(self.losses[0], losses[0])
            & (~as_good_as(losses[0], self.losses[0]) | is_surer)
        )


class _Wrapper(SubsetStep):
    learner: Learner = nested(require_learner)
    k: int = hyper(default=5, simpler="smaller", range=COUNT)
    plan: Plan = dataclasses.field(default=KFold(5), kw_only=True)
    criterion: str = static(default="error", choices=CRITERIA, kw_only=True)
    max_k: int = upper_bound("k")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_inner_plan(self.plan, self.criterion, self.name)

    def best(
        self,
        view: Callable[[Array], Features],
        allowed: Bool[Array, " candidates"],
        width: int,
        data: TrainingSet,
        key: Array,
    ) -> BestCandidate:
        """Resample the learner on each candidate's `view` of `width` columns; same folds."""

        def judge(candidate: Array) -> tuple[Array, Problems]:
            narrow = data.with_features(view(candidate))
            scores, fold, problems = held_out_scores(self.learner, self.plan, narrow, key)
            criteria = self.criterion, "log_loss"
            losses = [data.outcome.loss(name, scores, fold, data)[0] for name in criteria]
            return jnp.stack(losses), problems

        # A fit may hold a matrix of rows by rows, as well as its columns.
        rows = len(data.y)
        lanes = _CELLS_AT_ONCE // (rows * (width + rows // 32))
        losses, problems = map_in_lanes(judge, jnp.arange(len(allowed)), lanes)
        losses = jnp.where(allowed[:, None] & jnp.isfinite(losses), losses, jnp.inf)
        tied = as_good_as(losses[:, 0], losses[:, 0].min())
        winner = jnp.where(tied, losses[:, 1], jnp.inf).argmin()
        counts = {problem: count * allowed for problem, count in problems.items()}
        return BestCandidate(winner, losses[winner], add_problems([counts]))

    def best_addition(
        self, columns: Array, size: Array, data: TrainingSet, key: Array
    ) -> BestCandidate:
        """The column to put after the first `size` of `columns`."""
        places, width = jnp.arange(len(columns)), data.features.width
        taken = jnp.where(places < size, columns, width)

        def view(candidate: Array) -> Features:
            trying = jnp.where(places < size, columns, candidate)
            return data.features.take(trying).masked(places <= size)

        allowed = moments(data).varies.at[taken].set(False, mode="drop")
        return self.best(view, allowed, len(columns), data, key)

    def best_removal(self, features: Features, data: TrainingSet, key: Array) -> BestCandidate:
        """The unmasked column of `features` that is missed least."""
        places = jnp.arange(features.width)
        return self.best(
            lambda gone: features.masked(places != gone), features.mask, features.width, data, key
        )


class ForwardSelection(_Wrapper, name="forward_selection"):
    """Add, one at a time, the feature with which a learner does best on inner folds.

    Every remaining feature is tried at each step, in one batch and on the same folds. Equal
    losses are common with few patients, and go to the lower log loss. For a slow learner, put
    a `top_k` before this step.

    Args:
        learner: What judges the subsets. The classifier after this step is a separate one.
        k: How many to keep. A grid costs one search, not one for each value.
        plan: How to resample the training rows.
        criterion: "error", "balanced_error", "log_loss" or "auc".
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    def fit(self, data: TrainingSet, key: Array) -> Subset:
        def add(columns: Array, size: Array) -> tuple[Array, BestCandidate]:
            chosen = self.best_addition(columns, size, data, key)
            return columns.at[size].set(chosen.candidate), chosen

        places = jnp.arange(min(self.max_k, data.features.width))
        columns, chosen = jax.lax.scan(add, jnp.zeros_like(places), places)
        keep = jnp.isfinite(chosen.losses[:, 0]) & (places < self.k)
        return Subset(columns, keep, add_problems([chosen.problems]))


class BackwardElimination(_Wrapper, name="backward_elimination"):
    """Start from all features, and remove, one at a time, the one that a learner misses least.

    The fits number half the square of the features, so it takes at most 500: put a `top_k`
    before it. The arguments are those of `forward_selection`.
    """

    def is_padding_invariant(self, rows: int, columns: int) -> bool:
        return not may_pad_past(_MOST_FOR_BACKWARD, columns)

    def fit(self, data: TrainingSet, key: Array) -> Subset:
        require_width(self, data, _MOST_FOR_BACKWARD, "f")
        width, varies = data.features.width, moments(data).varies

        def remove(lasted: Array, step: Array) -> tuple[Array, Problems]:
            kept = lasted == width
            chosen = self.best_removal(data.features.masked(kept), data, key)
            is_real = kept.sum() > 1
            gone = is_real & (jnp.arange(width) == chosen.candidate)
            counts = {problem: count * is_real for problem, count in chosen.problems.items()}
            return jnp.where(gone, step, lasted), counts

        lasted, problems = jax.lax.scan(remove, jnp.where(varies, width, -1), jnp.arange(width - 1))
        columns = top_indices(lasted.astype(float), min(self.max_k, width))
        keep = varies[columns] & (jnp.arange(len(columns)) < self.k)
        return Subset(columns, keep, add_problems([problems]))


class _Records(NamedTuple):
    """The best subset yet of each size from 0 up, and the size that the search stands at."""

    subsets: Int[Array, "sizes max_k"]
    losses: Float[Array, "sizes 2"]
    size: Int[Array, ""]
    problems: Problems

    def offer(self, subset: Array, size: Array, chosen: BestCandidate) -> tuple["_Records", Array]:
        is_better = chosen.beats(self.losses[size])
        at_size = is_better & (jnp.arange(len(self.losses)) == size)[:, None]
        return self._replace(
            subsets=jnp.where(at_size, subset, self.subsets),
            losses=jnp.where(at_size, chosen.losses, self.losses),
            problems=add_problems([self.problems, chosen.problems]),
        ), is_better


class ForwardBackward(_Wrapper, name="forward_backward"):
    """Forward selection that takes features out again, where later ones have made them needless.

    The floating search of Pudil, Novovicova and Kittler (1994): after each addition, features
    are removed for as long as that beats the best subset yet of the smaller size. The search
    runs up to the largest `k`, and keeps the best subset of size `k` that it met. The arguments
    are those of `forward_selection`.
    """

    def fit(self, data: TrainingSet, key: Array) -> Subset:
        places = jnp.arange(min(self.max_k, data.features.width))
        largest = jnp.minimum(moments(data).varies.sum(), len(places))
        best_addition = jax.jit(self.best_addition)

        def remove(state: tuple[_Records, Array]) -> tuple[_Records, Array]:
            records, _ = state
            subset, size = records.subsets[records.size], records.size
            chosen = self.best_removal(data.features.take(subset).masked(places < size), data, key)
            subset = subset.at[chosen.candidate].set(subset[size - 1])
            records, is_better = records.offer(subset, size - 1, chosen)
            return records._replace(size=size - is_better), is_better

        def add(records: _Records) -> _Records:
            subset, size = records.subsets[records.size], records.size
            chosen = best_addition(subset, size, data, key)
            records, _ = records.offer(subset.at[size].set(chosen.candidate), size + 1, chosen)
            state: Any = (records._replace(size=size + 1), jnp.asarray(True))
            return jax.lax.while_loop(lambda now: now[1] & (now[0].size > 2), remove, state)[0]

        empty, zero = jnp.zeros_like(places), jnp.zeros_like(largest)
        kinds = best_addition.eval_shape(empty, zero, data, key).problems
        start = _Records(
            jnp.tile(empty, (len(places) + 1, 1)),
            jnp.full((len(places) + 1, 2), jnp.inf, float),
            zero,
            dict.fromkeys(kinds, jnp.int32(0)),
        )
        records = jax.lax.while_loop(lambda records: records.size < largest, add, start)
        size = jnp.minimum(self.k, largest).astype(int)
        return Subset(records.subsets[size], places < size, records.problems)
