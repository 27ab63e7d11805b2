"""Resampling inside a training set, for learners that choose something."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.batching import map_in_lanes
from jsig.core.contracts import Learner, Problem, Problems, add_problems
from jsig.core.criteria import Criterion, mean_loss, require_criterion
from jsig.core.data import TrainingSet
from jsig.core.held_out import HeldOut, gather_folds
from jsig.core.keys import side_key
from jsig.core.plans import LeaveOneOut, Plan, require_plan

FEWER_INNER_FOLDS = Problem(
    "the inner fold count dropped to the number of patients in the smallest class", "note"
)
NOT_FINITE = Problem(
    "class scores were not finite. Look for extreme values, and log or standardize the features",
    "error",
)

# Inner folds run side by side as long as a copy of the matrix for each would fit in this.
_LANE_BYTES = 2**29

Trial = Callable[[TrainingSet, Array], tuple[Float[Array, "candidates n classes"], Problems]]


def require_inner_plan(plan: Plan, criterion: Criterion, where: str) -> None:
    require_criterion(criterion, where)
    require_plan(plan, where)
    if criterion == "auc" and isinstance(plan, LeaveOneOut):
        raise ValueError(
            f"{where} cannot judge by AUC under loo(): no fold holds a pair of patients to "
            "order, and pooling the folds is biased. Use kfold."
        )


def cached_for(learner: Learner, data: TrainingSet) -> TrainingSet:
    """`data` with the work done that many fits of `learner` would each repeat."""
    sorts = any(getattr(part, "sorts", False) for part in learner.walk())
    return data.with_features(data.features.cached(order=sorts))


def fit_and_score(learner: Learner, data: TrainingSet, key: Array) -> tuple[Array, Problems]:
    """Scores of every row from a fit on the rows that have weight."""
    return learner.fit_and_score(data, key)


def out_of_fold(
    trial: Trial, candidates: int, plan: Plan, data: TrainingSet, key: Array
) -> tuple[Float[Array, "candidates repeats n classes"], Array, Problems]:
    """Run `trial` on every fold. Gives held-out scores, each row's fold (or -1), and problems."""
    folds = plan.split(data, key)
    train, test = folds.flat()
    values = data.features.values
    lane_bytes = (len(values) + candidates) * data.features.width * values.dtype.itemsize
    scores, problems = map_in_lanes(
        lambda fold: trial(data.reweighted(fold[0]), fold[1]),
        (train, jax.random.split(side_key(key, 0), len(train))),
        _LANE_BYTES // lane_bytes,
    )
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
    return scores, fold, add_problems([counts, own])


def inner_losses(
    trial: Trial, candidates: int, plan: Plan, criterion: Criterion, data: TrainingSet, key: Array
) -> tuple[Float[Array, " candidates"], Float[Array, " candidates"], Problems]:
    """Each candidate's criterion on the same folds, its standard error, and problems."""
    scores, fold, problems = out_of_fold(trial, candidates, plan, data, key)
    return *held_out_losses(scores, fold, criterion, data), problems


def held_out_losses(
    scores: Float[Array, "candidates repeats n classes"],
    fold: Array,
    criterion: Criterion,
    data: TrainingSet,
) -> tuple[Float[Array, " candidates"], Float[Array, " candidates"]]:
    """The criterion of each candidate's `out_of_fold` scores, and its standard error."""

    def loss(own: Array) -> tuple[Array, Array]:
        held = jax.vmap(HeldOut.of, (0, 0, None))(own, fold, data)
        return mean_loss(criterion, held, data.positive)

    return jax.vmap(loss)(scores)


def as_good_as(loss: Float[Array, " candidates"], bar: Array) -> Bool[Array, " candidates"]:
    """Losses at or below the bar. Equal counts of errors tie however their sums were rounded."""
    return loss <= bar + 16 * jnp.finfo(loss.dtype).eps * jnp.abs(bar)
