"""The outer loop of cross-validation, on arrays."""

import dataclasses
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jsig.core.chain import fit_steps
from jsig.core.contracts import Learner, Problems, Step, add_problems
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.inner import NOT_FINITE
from jsig.core.keys import side_key
from jsig.core.plans import Folds, Plan
from jsig.validation import batches


class Shared(NamedTuple):
    """What every outer fold reads."""

    learner: Learner
    data: TrainingSet
    key: Array


class Fold(NamedTuple):
    number: Array
    train: Array
    test: Array
    features: Features | None = None  # where features are learned anew for each fold
    y: Array | None = None  # where folds of several labellings run together


class FoldFit(NamedTuple):
    """What is kept of a fit; stacked, of all fits."""

    scores: Float[Array, "*folds n classes"]
    features_used: Int[Array, " *folds"]
    choices: dict[str, Array]
    problems: Problems
    used: Array | None  # kept only where the folds have features of their own


class OuterRun(NamedTuple):
    scores: Float[Array, "repeats folds n classes"]
    fits: FoldFit
    times_used: Int[Array, " p"]
    problems: Problems


@jax.jit
def draw_folds(plan: Plan, data: TrainingSet, key: Array) -> tuple[Folds, Array]:
    """The outer folds, and whether they are fewer than asked. They ignore the learner."""
    folds = plan.split(data, key)
    return folds, plan.is_shortened(folds)


def share(learner: Learner, data: TrainingSet, key: Array) -> tuple[Shared, Problems]:
    """Do once all that does not depend on the fold."""
    fixed, rest = learner.split_fixed()
    sorts = any(getattr(part, "sorts", False) for part in rest.walk())
    features, problems = _fixed_work(fixed, data, key, sorts)
    return Shared(rest, data.with_features(features), key), problems


@jax.jit(static_argnums=3)
def _fixed_work(
    steps: tuple[Step, ...], data: TrainingSet, key: Array, sorts: bool
) -> tuple[Features, Problems]:
    _, data, problems = fit_steps(steps, data, key)
    return data.features.cached(order=sorts), problems


def fit_fold(shared: Shared, fold: Fold) -> tuple[FoldFit, Array]:
    learner, data = shared.learner, shared.data.reweighted(fold.train)
    if fold.features is not None:
        data = data.with_features(fold.features)
    if fold.y is not None:
        data = dataclasses.replace(data, y=fold.y)
    params = learner.fit(data, side_key(shared.key, fold.number))
    scores = jnp.where(fold.test[:, None], learner.scores(params, data.features), 0)
    used = learner.relevance(params, data.features).used & fold.test.any()
    problems = add_problems([learner.problems(params), {NOT_FINITE: ~jnp.isfinite(scores).all()}])
    fit = FoldFit(
        scores=scores,
        features_used=used.sum(),
        choices=learner.choices(params),
        problems={problem: count * fold.test.any() for problem, count in problems.items()},
        used=None if fold.features is None else used,
    )
    return fit, used.astype(jnp.int32)


def run_traced(learner: Learner, data: TrainingSet, folds: Folds, key: Array) -> OuterRun:
    shared, problems = share(learner, data, key)
    train, test = folds.flat()
    fits, times_used = batches.run_traced(
        fit_fold, shared, Fold(jnp.arange(len(test)), train, test)
    )
    scores = fits.scores.reshape(*folds.test.shape, -1)
    return OuterRun(scores, fits, times_used, add_problems([problems, fits.problems]))


def run_on_host(
    learner: Learner,
    data: TrainingSet,
    folds: Folds,
    key: Array,
    features: Features | None = None,
) -> OuterRun:
    """Run the folds that test something. `features` has a leading axis over those folds."""
    problems: Problems
    shared, problems = Shared(learner, data, key), {}
    if features is None:
        shared, problems = share(learner, data, key)
    items = _real_folds(folds)._replace(features=features)
    fits, times_used = batches.run(fit_fold, shared, items, "cross-validating")
    return _assembled(fits, times_used, problems, folds)


def run_label_sets(
    learner: Learner, data: TrainingSet, labelled: Sequence[tuple[Any, Folds]], key: Array
) -> list[OuterRun]:
    """Several labellings of one matrix, each with its folds, as one batch.

    `times_used` counts the folds of all labellings together.
    """
    shared, problems = share(learner, data, key)
    each = [_real_folds(folds) for _, folds in labelled]
    each = [
        own._replace(y=np.tile(y, (len(own.number), 1)))  # type: ignore[arg-type]
        for own, (y, _) in zip(each, labelled, strict=True)
    ]
    items = jax.tree.map(lambda *parts: np.concatenate(parts), *each)
    fits, times_used = batches.run(fit_fold, shared, items, "cross-validating")
    owner = np.repeat(np.arange(len(each)), [len(own.number) for own in each])
    return [
        _assembled(jax.tree.map(itemgetter(owner == index), fits), times_used, problems, folds)
        for index, (_, folds) in enumerate(labelled)
    ]


def _real_folds(folds: Folds) -> Fold:
    train, test = folds.flat()
    real: Any = np.flatnonzero(test.any(axis=1))
    return Fold(real, train[real], test[real])


def _assembled(fits: FoldFit, times_used: Array, problems: Problems, folds: Folds) -> OuterRun:
    scores: Any = np.zeros((*folds.test.shape, fits.scores.shape[-1]), fits.scores.dtype)
    scores[folds.test.any(axis=-1)] = fits.scores
    totals: Any = {
        problem: np.sum(problems.get(problem, 0)) + np.sum(fits.problems.get(problem, 0))
        for problem in {*problems, *fits.problems}
    }
    return OuterRun(scores, fits, times_used, totals)
