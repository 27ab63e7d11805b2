"""Resampling inside a training set, for learners that choose something."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.combinators.costs import ExpectedCost
from jsig.core.contracts import Learner, Problem, Problems, Trainable, add_problems
from jsig.core.data import TrainingSet
from jsig.core.plans import LeaveOneOut, Plan, gather_folds, require_plan
from jsig.numerics.batching import map_in_lanes
from jsig.numerics.keys import side_key
from jsig.outcomes import CRITERIA, Classes

FEWER_INNER_FOLDS = Problem(
    "the inner fold count dropped to the number of patients in the smallest class, or of events",
    "note",
)
BY_BALANCE = Problem(
    "one class was at least twice the size of another, so tuning went by the balanced error and "
    "the AUC. In Python, tune's criterion= names another measure",
    "decision",
)
NOT_FINITE = Problem(
    "scores were not finite. Look for extreme values, and log or standardize the features", "error"
)

# Inner folds run side by side as long as a copy of the matrix for each would fit in this.
_LANE_BYTES = 2**29
_MOST_ROWS_FOR_FINAL_LANE, _MOST_CELLS_FOR_FINAL_LANE = 256, 2**21

CriterionSetting = str | ExpectedCost
# From a fold and a key: the scores of every row, problems, and whatever was fitted.
Trial = Callable[[TrainingSet, Array], tuple[Float[Array, "candidates n scores"], Problems, Any]]


def require_inner_plan(plan: Plan, criterion: CriterionSetting, where: str) -> None:
    named = CRITERIA.get(criterion) if isinstance(criterion, str) else None
    if named is None and not isinstance(criterion, ExpectedCost):
        raise ValueError(
            f"{where}'s criterion must be one of {', '.join(map(repr, CRITERIA))} or a "
            f"jsig.expected_cost(...), not {criterion!r}."
        )
    require_plan(plan, where)
    if named and named.compares_pairs and isinstance(plan, LeaveOneOut):
        raise ValueError(
            f"{where} cannot judge by {str(criterion).replace('auc', 'AUC')} under loo(): no fold "
            "holds a pair of patients to order, and pooling the folds is biased. Use kfold."
        )


def cached_for(learner: Trainable, data: TrainingSet) -> TrainingSet:
    """`data` with the work done that many fits of `learner` would each repeat."""
    return data.with_features(data.features.cached(order=learner.needs_order()))


def held_out_scores(
    learner: Learner, plan: Plan, data: TrainingSet, key: Array
) -> tuple[Float[Array, "repeats n classes"], Array, Problems]:
    """`out_of_fold` for one learner."""

    def trial(fold: TrainingSet, key: Array) -> tuple[Array, Problems, None]:
        scores, problems = learner.fit_and_score(fold, key)
        return scores[None], problems, None

    scores, fold, problems, _ = out_of_fold(trial, 1, plan, data, key)
    return scores[0], fold, problems


def can_batch_final_fit(learner: Learner, candidates: int, plan: Plan, data: TrainingSet) -> bool:
    """Whether fitting every candidate on all rows costs less than compiling one fit apart."""
    rows, columns = data.features.values.shape
    folds = math.prod(plan.form(rows).test.shape[:2])
    is_small = rows <= _MOST_ROWS_FOR_FINAL_LANE and rows * columns <= _MOST_CELLS_FOR_FINAL_LANE
    last = getattr(learner, "parts", [learner])[-1]
    has_shortcut = type(last).fit_and_score is not Learner.fit_and_score
    # A path is slow to compile, and gives all its candidates for the price of one.
    has_path = any(getattr(part, "_is_path", False) for part in learner.walk())
    is_cheap = getattr(last, "_is_path", False) or (is_small and (has_path or not has_shortcut))
    # In more than one round, every fold's fits would be stored.
    return is_cheap and 5 <= folds < _lanes(candidates, data)


def _lanes(candidates: int, data: TrainingSet) -> int:
    values = data.features.values
    return _LANE_BYTES // ((len(values) + candidates) * values.shape[1] * values.dtype.itemsize)


def out_of_fold(
    trial: Trial,
    candidates: int,
    plan: Plan,
    data: TrainingSet,
    key: Array,
    final_key: Array | None = None,
    *,
    criterion: CriterionSetting = "error",
    most_lanes: int | None = None,
) -> tuple[Array, Array, Problems, Any]:
    """Run `trial` on every fold. Gives held-out scores, each row's fold (or -1), and problems.

    Given `final_key`, it also runs on all rows, and the fourth result is what it fitted there.
    If the `criterion` reads a fit's training rows too, its losses are a further column of scores.
    """
    folds = plan.split(data, key)
    train, test = folds.flat()
    lanes = train, jax.random.split(side_key(key, 0), len(train))
    if final_key is not None:
        final = jnp.ones_like(train[:1]), final_key[None]
        lanes = jax.tree.map(lambda *parts: jnp.concatenate(parts), lanes, final)
    of_fold = data.outcome.criterion(criterion).of_fold

    def run(lane: tuple[Array, Array]) -> tuple[Array, Problems, Any]:
        fold = data.reweighted(lane[0])
        scores, problems, fitted = trial(fold, lane[1])
        if of_fold is not None:
            losses = jax.vmap(lambda own: of_fold(own, fold.weight, data))(scores)
            scores = jnp.concatenate([scores, losses[..., None]], axis=-1)
        return scores, problems, fitted

    *tried, fitted = map_in_lanes(run, lanes, most_lanes or _lanes(candidates, data))
    scores, problems = jax.tree.map(lambda part: part[: len(train)], tried)
    scores = scores.reshape(*folds.test.shape[:2], *scores.shape[1:])
    over_repeats = jax.vmap(gather_folds)
    scores, fold = jax.vmap(over_repeats, (2, None), (0, None))(scores, folds.test)

    is_real = test.any(axis=1)
    counts = {
        problem: count.reshape(len(train), -1).sum(axis=1) * is_real
        for problem, count in problems.items()
        if not problem.only_if_chosen
    }
    own = {FEWER_INNER_FOLDS: plan.is_shortened(folds), NOT_FINITE: ~jnp.isfinite(scores).all()}
    return scores, fold, add_problems([counts, own]), jax.tree.map(lambda part: part[-1], fitted)


def held_out_losses(
    scores: Float[Array, "candidates repeats n scores"],
    fold: Array,
    criterion: CriterionSetting,
    data: TrainingSet,
) -> tuple[Float[Array, " candidates"], Float[Array, " candidates"], Problems]:
    """The criterion of each candidate's `out_of_fold` scores, its standard error, and any note."""

    def by(name: CriterionSetting) -> tuple[Array, Array]:
        return jax.vmap(lambda own: data.outcome.loss(name, own, fold, data))(scores)

    def balanced() -> tuple[Array, Array]:
        # Candidates that never call a rare class tie in balanced error, but not in their order.
        (error, of_error), (misordered, of_order) = by("balanced_error"), by("auc")
        return (error + misordered) / 2, (of_error + of_order) / 2

    if criterion != "auto" or not isinstance(data.outcome, Classes):
        return *by(criterion), {}
    is_unbalanced = data.outcome.is_unbalanced(data)
    loss, standard_error = jax.lax.cond(is_unbalanced, balanced, lambda: by(criterion))
    return loss, standard_error, {BY_BALANCE: is_unbalanced}


def as_good_as(loss: Float[Array, " candidates"], bar: Array) -> Bool[Array, " candidates"]:
    """Losses at or below the bar. Equal counts of errors tie however their sums were rounded."""
    return loss <= bar + 16 * jnp.finfo(loss.dtype).eps * jnp.abs(bar)
