"""The outer loop of cross-validation, on arrays."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jsig.combinators.chain import split_fixed
from jsig.combinators.inner import NOT_FINITE
from jsig.combinators.stack import without_layers
from jsig.core.contracts import Learner, Problems, add_problems, training_scores
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.plans import Folds, Plan
from jsig.engine import batches
from jsig.engine.compiling import Program, brief_for
from jsig.engine.padding import Size
from jsig.engine.program import Job
from jsig.engine.shared import Shared, fixed_and_cached, fixed_work
from jsig.engine.variants import Variants
from jsig.numerics.axes import along
from jsig.numerics.keys import side_key

_FINAL = -1


@along(train="n", test="n")
class Fold(NamedTuple):
    number: Array
    train: Array
    test: Array
    features: Features | None = None  # where features are learned anew for each fold


@along(
    scores="n.",
    used="p",
    training_scores="n",
    sets="n.",
    probability_scores="n.",
    by_layers="n.",
    components="n.",
)
class FoldFit(NamedTuple):
    """What is kept of a fit; stacked, of all fits."""

    scores: Float[Array, "*folds n classes"]
    features_used: Int[Array, " *folds"]
    choices: dict[str, Array]
    problems: Problems
    used: Array | None  # kept only where the folds have features of their own
    training_scores: Array | None = None  # where the outcome reads them; NaN in other rows
    sets: Array | None = None
    probability_scores: Array | None = None  # where a rule makes the call
    by_layers: Array | None = None  # from `without_layers`
    layers: Array | None = None  # from the `Summary`
    components: Array | None = None  # of training rows too


@along(times="p")
class Usage(NamedTuple):
    """How many fits used each feature."""

    times: Int[Array, " p"]


class OuterRun(NamedTuple):
    fits: FoldFit
    times_used: Int[Array, " p"]
    problems: Problems
    final: Any = None  # of `Variants`: the parameters on all rows, without the fixed steps


def draw_folds(plan: Plan, data: TrainingSet, key: Array) -> tuple[Folds, Array]:
    """The outer folds, and whether they are fewer than asked. They ignore the learner."""
    folds = plan.split(data, key)
    return folds, plan.is_shortened(folds)


def drawing(plan: Plan, data: TrainingSet, key: Array) -> Callable[[], tuple[Folds, bool]]:
    """Start on `draw_folds`. The function that is returned waits for the folds, on the host."""
    own, given = Size(len(data.weight)), (plan, data.without_features(), key)
    size = own.padded_for(given)
    result = brief_for(draw_folds, size.rows).later(*size.of(given))

    def drawn() -> tuple[Folds, bool]:
        folds, is_shortened = own.of(jax.device_get(result()))
        # Where a plan has a fold for each row, padding has added empty ones.
        return Folds(*(part[:, : own.rows] for part in folds)), bool(is_shortened)

    return drawn


def share(learner: Learner, data: TrainingSet, key: Array) -> tuple[Shared, Problems]:
    """Run once, on the host, the steps that do not depend on the fold."""
    fixed, rest = split_fixed(learner)
    features, problems = data.features, {}
    if fixed:
        own = Size(*data.features.values.shape)
        given = own.padded_for((fixed, data, key)).of((fixed, data, key))
        features, problems = own.of(jax.device_get(Program(fixed_work)(*given)))
    return Shared(rest, data.with_features(features), key, (fixed, data.features)), problems


def start_compiling(
    learners: Sequence[Learner], data: TrainingSet, folds: Folds, key: Array
) -> None:
    """Get the programs for `run_on_host` under way, by the form of `folds`."""
    fixed, rest = split_fixed(learners[0])
    rests = [split_fixed(own)[1] for own in learners]
    batches.start_compiling(*_job(Shared(rest, data, key), rests), _real_folds(folds))
    if fixed:
        size = Size(*data.features.values.shape).padded_for((fixed, data, key))
        Program(fixed_work).start(*size.form_of((fixed, data, key)))


def fit_fold(shared: Shared, fold: Fold) -> tuple[FoldFit, Usage]:
    return _fit_fold(shared, fold, side_key(shared.key, fold.number))[:2]


def _fit_fold(shared: Shared, fold: Fold, key: Array) -> tuple[FoldFit, Usage, Any]:
    learner, data = shared.learner, shared.data.reweighted(fold.train)
    if fold.features is not None:
        data = data.with_features(fold.features)
    params, scores = learner._fit_with_scores(data, key)
    outcome, training = data.outcome, None
    if outcome.reads_training_scores:
        training = jnp.where(
            data.weight > 0, training_scores(learner, params, data.features), jnp.nan
        )
    else:
        scores = outcome.kept(scores, outcome.reference(None, data))
    scores = jnp.where(fold.test[:, None], scores, 0)
    used = learner.relevance(params, data.features).used & fold.test.any()
    problems = add_problems([learner.problems(params), {NOT_FINITE: ~jnp.isfinite(scores).all()}])
    fit = FoldFit(
        scores=scores,
        features_used=used.sum(),
        choices=learner.choices(params),
        problems={problem: count * fold.test.any() for problem, count in problems.items()},
        used=None if fold.features is None else used,
        training_scores=training,
        sets=learner.sets(params, data.features),
        components=learner._projected(params, data.features),
    )
    if (each := without_layers(learner, params, data.features)) is not None:
        each = jnp.where(fold.test[:, None], kept_of(each, data), 0)
        fit = fit._replace(by_layers=each, layers=learner.summary(params).layers)
    if learner.has_decision_rule():
        plain = learner.probability_scores(params, data.features)
        fit = fit._replace(probability_scores=jnp.where(fold.test[:, None], plain, 0))
    return fit, Usage(used.astype(jnp.int32)), params


def kept_of(scores: Float[Array, "kinds sets n scores"], data: TrainingSet) -> Array:
    outcome = data.outcome
    if outcome.reads_training_scores:
        return scores
    return jax.vmap(jax.vmap(lambda own: outcome.kept(own, outcome.reference(None, data))))(scores)


def fit_variants(variants: Variants, fold: Fold) -> tuple[FoldFit, tuple[Usage, Any]]:
    """`fit_fold` for each. Parameters are zeros but in the fold of all rows, so they can be summed.

    That fold spares their signatures a program of their own.
    """
    is_final, key = fold.number == _FINAL, variants.common.key
    key = jax.lax.select(is_final, key, side_key(key, fold.number))
    fits, usage, params = variants.map(lambda shared: _fit_fold(shared, fold, key))
    final = jax.tree.map(lambda part: jnp.where(is_final, part, jnp.zeros_like(part)), params)
    return fits, (usage, final if fold.features is None else None)


def _job(shared: Shared, learners: Sequence[Learner]) -> tuple[Job, Any]:
    if len(learners) == 1:
        return fit_fold, shared
    return fit_variants, Variants.of(shared, learners)


def run_traced(learner: Learner, data: TrainingSet, folds: Folds, key: Array) -> OuterRun:
    fixed, rest = split_fixed(learner)
    features, problems = Program(fixed_and_cached, (rest.needs_order(),))(fixed, data, key)
    shared, (train, test) = Shared(rest, data.with_features(features), key), folds.flat()
    fits, usage = batches.run_traced(fit_fold, shared, Fold(jnp.arange(len(test)), train, test))
    return OuterRun(fits, usage.times, add_problems([problems, fits.problems]))


def run_on_host(
    learners: Sequence[Learner],
    data: TrainingSet,
    folds: Folds,
    key: Array,
    features: Features | None = None,
) -> list[OuterRun]:
    """Run the folds that test something. `features` has a leading axis over those folds.

    Several learners must be `Variants`, with the same fixed steps.
    """
    shared, problems = Shared(learners[0], data, key), Problems()
    if features is None:
        shared, problems = share(learners[0], data, key)
        learners = [split_fixed(own)[1] for own in learners]
    items = _real_folds(folds)._replace(features=features)
    count = len(items.number)
    if len(learners) > 1 and features is None:
        final: Any = Fold(_FINAL, 1, False)  # type: ignore[arg-type]
        items = jax.tree.map(lambda part, own: np.insert(part, count, own, axis=0), items, final)
    fits, summed = batches.run(*_job(shared, learners), items, "cross-validating")

    def run(fits: FoldFit, usage: Usage, final: Any = None) -> OuterRun:
        totals: Any = {
            problem: np.sum(problems.get(problem, 0)) + np.sum(fits.problems.get(problem, 0))
            for problem in {*problems, *fits.problems}
        }
        return OuterRun(fits, usage.times, totals, final)

    def of_variant(at: int) -> OuterRun:
        own = jax.tree.map(lambda part: part[:count, at], fits)
        return run(own, *jax.tree.map(lambda part: part[at], summed))

    return [*map(of_variant, range(len(learners)))] if len(learners) > 1 else [run(fits, summed)]


def _real_folds(folds: Folds) -> Fold:
    train, test = folds.flat()
    real: Any = np.flatnonzero(test.any(axis=1))
    return Fold(real, train[real], test[real])


def held_out_of(scores: Any, folds: Folds) -> tuple[Any, Any]:
    """From the scores of the folds that test something: each row's own, and its fold or -1."""
    is_real, tested = folds.test.any(axis=2), folds.test.any(axis=1)
    fold: Any = folds.test.argmax(axis=1).astype(np.int32)
    fit = np.take_along_axis(np.cumsum(is_real).reshape(is_real.shape) - 1, fold, axis=1)
    own = np.where(tested[..., None], scores[fit, np.arange(fit.shape[1])], 0)
    return own, np.where(tested, fold, -1)
