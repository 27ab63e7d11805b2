"""Regression of the outcome on the layers' held-out scores, for every set of layers at once.

A set is numbered by its bits. Each layer's score averages 0 over those who have it, and intercepts
come from all patients, so having a layer says nothing about the outcome.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jsig.combinators.platt import FLATTEST
from jsig.core.contracts import Problems
from jsig.core.covariates import DECISIVE_COVARIATE, UNSOLVED, CovariateEffect, Terms, is_decisive
from jsig.core.data import TrainingSet
from jsig.numerics.linalg import ratio
from jsig.numerics.solvers.newton import summed

# In deviance: what a layer must gain to be taken in, and what its tuned score gains by luck. Both
# are twice the usual, as held-out scores are correlated through their training sets.
_ENTRY, _LUCK = 8.0, 4.0
# Those who lack a layer of a set count as this many patients, in case few have them all.
_BORROWED = 10
# The prior's spread for the slope of a standardized score, which keeps it finite under separation.
_STEEPEST = 5.0
_ENOUGH, _SWAYED = 0.9, 20


class Blend(NamedTuple):
    """For each set of layers that a patient may have, the model that scores that patient."""

    weights: Float[Array, "sets layers"]
    offsets: Float[Array, "sets scores"]
    covariates: CovariateEffect | None  # with a leading axis over sets

    def scores(
        self, indices: Float[Array, "layers n rows"], has: Bool[Array, "layers n"], covariates: Any
    ) -> Float[Array, "n scores"]:
        own = (has * 2 ** jnp.arange(len(has))[:, None]).sum(axis=0)
        weights, offsets, effect = jax.tree.map(lambda part: jnp.asarray(part)[own], self)
        summed = jnp.where(has[..., None], weights.T[..., None] * indices, 0).sum(axis=0)
        scores = offsets + jnp.pad(summed, ((0, 0), (offsets.shape[1] - summed.shape[1], 0)))
        if effect is None:
            return scores
        return scores + (jnp.nan_to_num(covariates - effect.mean)[:, None] * effect.slopes).sum(
            axis=-1
        )


def blended(
    indices: Float[Array, "layers n rows"], has: Bool[Array, "layers n"], data: TrainingSet
) -> tuple[Blend, Bool[Array, " layers"], Problems]:
    """From standardized held-out scores. Also gives the fewest layers that will do."""
    outcome, terms, count = data.outcome, Terms.of(data), len(has)
    sets = jnp.asarray(np.arange(2**count)[:, None] >> np.arange(count) & 1, bool)
    indices, sizes = jnp.where(has[..., None], indices, 0), sets.sum(axis=1)
    live = jnp.where(data.weight > 0, 0, -1)
    blank = jnp.zeros((len(live), outcome.n_kept), indices.dtype)
    patients = outcome.held_out(blank, live, data).counts.sum(dtype=indices.dtype)

    def regression(members: Array, factor: Array) -> tuple[Blend, Array, Array]:
        likelihood = outcome.likelihood(rows := data.reweighted(factor))
        given = jnp.where(members[:, None, None], indices.mT, 0)
        size = patients * rows.weight.sum() / data.weight.sum()
        point, converged, _ = terms.fit(likelihood, given, 1 / (_STEEPEST**2 * size))
        predictor = (point[:, :-count, None] * terms.rows).sum(axis=1) + summed(point, given)
        weights = point[0, -count:] * likelihood.unit
        return (
            Blend(weights, *terms.effects(rows, likelihood, point)),
            likelihood.loss(predictor),
            converged,
        )

    # Sets are compared on all patients, with 0 for a layer that one lacks. Slopes come from those
    # who have the whole set, since the slope of one layer depends on which others are known.
    is_whole = (has | ~sets[..., None]).all(axis=1)
    others = (~is_whole * data.weight).sum(axis=1, keepdims=True) / data.weight.sum() * patients
    whole = jnp.where(is_whole, 1, jnp.minimum(ratio(_BORROWED, others), 1))
    factors = jnp.stack([jnp.ones_like(whole), whole])
    both, loss, converged = jax.vmap(jax.vmap(regression), (None, 0))(sets, factors)
    on_all, on_whole = (jax.tree.map(lambda part, at=at: part[at], both) for at in (0, 1))
    deviance = patients * (
        2 * loss[0] if outcome.scores_are_log_ratios else jnp.log(loss[0] + 1e-12)
    )
    is_positive = ((on_all.weights > 0) | ~sets).all(axis=1)
    gain = jnp.where(is_positive, deviance[0] - deviance, 0)

    is_possible = (is_positive | (sizes == 1)) & (has.any(axis=1) | ~sets).all(axis=1)
    # Without covariates any layer is better than none, as it at least orders the patients.
    charged = jnp.where(sizes > 0, sizes - 1, 1) if terms.mean is None else sizes
    merit = jnp.where(is_possible, gain - _ENTRY * charged, -jnp.inf)
    is_within = (sets[:, None] | ~sets).all(axis=-1)
    best = jnp.where(is_within, merit, -jnp.inf).argmax(axis=1)

    # Heuristic shrinkage (van Houwelingen and le Cessie 1990), towards the model with no layer.
    kept = jnp.clip(1 - ratio(_LUCK * sizes, gain, 1.0), 0, 1)

    def shrunk(part: Array) -> Array:
        return part[0] + (kept * (part - part[0]).T).T

    blend = jax.tree.map(shrunk, on_whole._replace(offsets=on_all.offsets))
    least = FLATTEST * outcome.likelihood(data).unit
    if outcome.strata_are_labels:
        # Each patient who is held out moves the intercept away from their class. Were that all
        # there is to a score, leave-one-out would call nearly everyone wrongly.
        least = jnp.clip(_SWAYED / patients, FLATTEST, 0.3)
    blend = blend._replace(weights=jnp.where(sets, jnp.maximum(blend.weights, least), 0))
    if (events := outcome.events(data)) is not None:
        blend = _with_equal_survival(blend, indices, sets, whole * data.weight, events, data)
    blend = jax.tree.map(lambda part: part[best], blend)

    will_do = is_within[best[-1]] & is_possible & (gain >= _ENOUGH * gain[best[-1]] - _ENTRY)
    will_do &= (sizes > 0) | (best[-1] == 0)
    is_fewest = will_do & (sizes == jnp.where(will_do, sizes, count).min())
    problems = {UNSOLVED: ~converged[:, best].all()}
    if blend.covariates is not None:
        effect = jax.tree.map(lambda part: part[-1], blend.covariates)
        problems[DECISIVE_COVARIATE] = is_decisive(data, terms, effect)
    return blend, sets[jnp.where(is_fewest, gain, -jnp.inf).argmax()], problems


def _with_equal_survival(
    blend: Blend, indices: Array, sets: Array, weight: Array, events: Array, data: TrainingSet
) -> Blend:
    """All sets share a baseline, and a more varied hazard kills sooner. The offsets undo that."""
    # The cumulative hazard at about the time at which survival is judged.
    usual = -jnp.log1p(-0.6 * jnp.clip(events.sum() / data.weight.sum(), 0.01, 1))

    def offset(members: Array, weight: Array) -> Array:
        has = jnp.broadcast_to(members[:, None], indices.shape[:2])
        risk = blend.scores(indices, has, data.features.covariates)[:, 0]

        def step(_: Array, shift: Array) -> Array:
            dead = -jnp.expm1(-usual * jnp.exp(jnp.where(weight > 0, risk + shift, 0)))
            return shift + jnp.log(usual / -jnp.log1p(-(weight * dead).sum() / weight.sum()))

        return jax.lax.fori_loop(0, 12, step, jnp.zeros((), risk.dtype))

    return blend._replace(offsets=blend.offsets + jax.vmap(offset)(sets, weight)[:, None])
