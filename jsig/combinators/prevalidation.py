"""Regression of the outcome on a learner's held-out scores, beside any covariates.

Scores of the rows that a learner was fitted on look better than they are, and would crowd the
covariates out (Tibshirani and Efron 2002).
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.combinators.platt import FLATTEST, ScoreMap
from jsig.combinators.temperature import fit_temperature
from jsig.core.contracts import IMPOSSIBLE, Learner, Problems
from jsig.core.covariates import DECISIVE_COVARIATE, UNSOLVED, Terms, is_decisive
from jsig.core.data import TrainingSet
from jsig.numerics.linalg import matmul, ratio
from jsig.outcomes import Classes


def needs_calibration(learner: Learner, calibrate: bool) -> bool:
    """Whether a wrapper's inner folds are to set the scale of the learner's class scores."""
    is_settled = learner.is_calibrated() or learner.has_decision_rule()
    return learner.gives_margins() or (calibrate and not is_settled)


def rescaling(
    learner: Learner,
    scores: Array,
    fold: Array,
    data: TrainingSet,
    calibrate: bool = False,
    **temperature: Any,
) -> tuple[ScoreMap, Problems] | None:
    """What puts scores on their outcome's scale; None if they are on it already."""
    if isinstance(data.outcome, Classes):
        is_wanted = needs_calibration(learner, calibrate)
        return (fit_temperature(scores, fold, data, **temperature), {}) if is_wanted else None
    # Only a chain leaves an index as it is: any other wrapper has refitted its slope.
    if getattr(learner, "parts", [learner])[-1].gives_index:
        return regressed(scores[..., :1], fold, data.with_covariates(None))
    return None


def optimism_of(criterion: Any, candidates: int, data: TrainingSet) -> float:
    """For `fit_temperature`. The best of many normal draws leads by about sqrt(2 log many).

    The factors were set on simulated cohorts. A pick by a smooth loss is less optimistic.
    """
    factor = 0.2 if data.outcome.criterion(criterion).needs_scale else 0.6
    return factor * math.sqrt(2 * math.log(candidates))


def unchanged(scores: Array, fold: Array, data: TrainingSet) -> ScoreMap:
    """The identity, in the form of a `rescaling`."""
    identity = ScoreMap.identity(data.outcome.n_scores)
    return _with_training_scores(identity, mean_of_repeats(scores, fold)[:, 0], fold, data)


def regressed(
    scores: Float[Array, "repeats n scores"],
    fold: Int[Array, "repeats n"],
    data: TrainingSet,
    final_scores: Float[Array, "n scores"] | None = None,
) -> tuple[ScoreMap, Problems]:
    """One positive slope for the scores, with intercepts and the covariates' coefficients."""
    data = data.reweighted((fold >= 0).any(axis=0))
    likelihood, terms = data.outcome.likelihood(data), Terms.of(data)
    share = likelihood.weight

    def centred(index: Array) -> tuple[Array, Array, Array]:
        index = jnp.where(share > 0, index.T, 0)
        centre = matmul(index, share)
        squares = matmul((index - centre[:, None]) ** 2, share)
        return index - centre[:, None], centre, jnp.sqrt(squares.mean())

    held_out = mean_of_repeats(as_predictor(scores), fold)
    index, centre, spread = centred(held_out)
    if final_scores is not None:
        # Inner fits that are all empty differ by rounding alone, which must not set the scale.
        spread = jnp.maximum(spread, centred(as_predictor(final_scores))[2] / 10)
    index *= ratio(1.0, spread)
    both = jax.vmap(lambda own: terms.fit(likelihood, own[None]))(jnp.stack([index, 0 * index]))
    # The loss is convex, so if the best slope is not positive, the best that is lies at 0.
    best = (both.coefficients[0, 0, -1] <= 0).astype(int)
    point, converged, _ = jax.tree.map(lambda part: part[best], both)
    slope = ratio(jnp.maximum(point[0, -1], FLATTEST) * likelihood.unit, spread, FLATTEST)
    offsets, effect = terms.effects(data, likelihood, point)
    offsets -= slope * jnp.pad(centre, (len(offsets) - len(centre), 0))

    problems, training = {UNSOLVED: ~converged}, slope * held_out[:, 0] + offsets[0]
    if effect is not None:
        problems[DECISIVE_COVARIATE] = is_decisive(data, terms, effect)
        training += effect.on(data.features)[:, 0]
    return _with_training_scores(ScoreMap(slope, offsets, effect), training, fold, data), problems


def as_predictor(scores: Array) -> Array:
    """Class scores as differences. A class that a fit never saw counts as its least likely."""
    if scores.shape[-1] == 1:
        return scores
    possible = scores > IMPOSSIBLE / 2
    least = jnp.where(possible, scores, jnp.inf).min(axis=-1, keepdims=True)
    scores = jnp.where(possible, scores, least)
    if scores.shape[-1] == 2:
        return scores[..., 1:] - scores[..., :1]
    return scores - scores.mean(axis=-1, keepdims=True)


def mean_of_repeats(scores: Array, fold: Array) -> Float[Array, "n scores"]:
    tested = (fold >= 0)[..., None]
    return ratio(jnp.where(tested, scores, 0).sum(axis=0), tested.sum(axis=0, dtype=scores.dtype))


def _with_training_scores(
    score_map: ScoreMap, scores: Array, fold: Array, data: TrainingSet
) -> ScoreMap:
    if not data.outcome.reads_training_scores:
        return score_map
    return score_map._replace(training_scores=jnp.where((fold >= 0).any(axis=0), scores, jnp.nan))
