"""Platt scaling: the map from held-out class scores to probabilities."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.core.contracts import IMPOSSIBLE, Problems, Relevance, Summary, add_problems
from jsig.core.covariates import CovariateEffect
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.wrappers import Wrapper
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.implicit import constant, root, with_derivative

# Scores that carry no information keep this slope per standard deviation, and so their order.
FLATTEST = 1e-2
_MOST_STEPS, _DAMPING = 100, 1e-4


class ScoreMap(NamedTuple):
    """New scores `slope * scores + offsets`, and any covariates' effect. The slope is positive."""

    slope: Float[Array, ""]
    offsets: Float[Array, " classes"]
    covariates: CovariateEffect | None = None
    training_scores: Float[Array, " n"] | None = None  # held out, and mapped

    @classmethod
    def identity(cls, n_classes: int) -> ScoreMap:
        return cls(jnp.ones(()), jnp.zeros(n_classes))

    def scores(self, scores: Float[Array, "*rows classes"]) -> Float[Array, "*rows classes"]:
        """Without the covariates. Columns that a criterion has added stay as they are."""
        own, added = jnp.split(scores, [len(self.offsets)], axis=-1)
        own = jnp.where(own < IMPOSSIBLE / 2, IMPOSSIBLE, self.slope * own + self.offsets)
        return jnp.concatenate([own, added], axis=-1) if added.size else own


class Resampling(Wrapper):
    """A wrapper whose parameters have the `inner_problems` of its folds, and a `score_map` or None.

    Its scores are probabilities, whatever those of the learner inside are.
    """

    def gives_margins(self) -> bool:
        return False

    def scores(self, params: Any, features: Features) -> Array:
        scores, score_map = super().scores(params, features), params.score_map
        if score_map is None:
            return scores
        scores = score_map.scores(scores)
        return scores + score_map.covariates.on(features) if score_map.covariates else scores

    def probability_scores(self, params: Any, features: Features) -> Array:
        scores = super().probability_scores(params, features)
        is_unmapped = self.has_decision_rule() and params.score_map is not None
        return params.score_map.scores(scores) if is_unmapped else scores

    def summary(self, params: Any) -> Summary:
        inner, score_map = super().summary(params), params.score_map
        if score_map is None:
            return inner
        slopes = score_map.covariates and score_map.covariates.slopes
        if inner.covariate_slopes is not None:
            slopes = score_map.slope * inner.covariate_slopes + (0 if slopes is None else slopes)
        return inner._replace(covariate_slopes=slopes, held_out_scores=score_map.training_scores)

    def relevance(self, params: Any, features: Features) -> Relevance:
        relevance = super().relevance(params, features)
        return relevance if params.score_map is None else relevance.rescaled(params.score_map.slope)

    def problems(self, params: Any) -> Problems:
        return add_problems([params.inner_problems, super().problems(params)])


def log_odds(scores: Float[Array, "n classes"]) -> Float[Array, "n classes"]:
    """Of each class against the rest: probabilities that round to 0 or 1 would tie."""
    others = jnp.where(jnp.eye(scores.shape[1], dtype=bool), -jnp.inf, scores[:, None])
    return scores - jax.nn.logsumexp(others, axis=-1)


def fit_platt(
    scores: Float[Array, "repeats n classes"], fold: Int[Array, "repeats n"], data: TrainingSet
) -> ScoreMap:
    """The map of least log loss on the rows held out (`fold` >= 0).

    As in Platt (1999), a row of a class of size m has target (m + 1) / (m + 2), not 1, which
    keeps the slope finite when the scores separate the classes.
    """
    own = jax.nn.one_hot(data.y, data.n_classes, dtype=bool)
    possible = scores > IMPOSSIBLE / 2
    weight = jnp.where((fold >= 0) & (own & possible).any(axis=-1), data.weight, 0)
    weight = ratio(weight, weight.sum())[..., None]
    smoothing = 1 / (data.class_counts()[data.y, None] + 2)
    target = smoothing * _rival_shares(scores, own, possible & ~own, weight[..., 0])
    target = jnp.where(own, 1 - target.sum(axis=-1, keepdims=True), target)

    centred = jnp.where(possible, scores - scores.max(axis=-1, keepdims=True), 0)
    spread = jnp.sqrt((weight * centred**2).sum())
    centred = centred * ratio(1.0, spread)

    # Each class score is linear in the parameters: the slope, then the offsets.
    indicators = jnp.broadcast_to(jnp.eye(data.n_classes), (*scores.shape, data.n_classes))
    design = jnp.concatenate([centred[..., None], indicators], axis=-1)
    share = (weight * target).sum(axis=(0, 1))
    start = jnp.concatenate([jnp.zeros(1), jnp.log(jnp.where(share > 0, share, 1))])
    inputs = design, possible, target, weight
    best = _least_log_loss(*constant((*inputs, start)))
    best = with_derivative(best, _as_optimum, best, inputs)
    # The loss is convex, so if the best slope is not positive, the best that is lies at 0.
    best = jnp.where(best[0] > 0, best, start)
    slope = ratio(jnp.maximum(best[0], FLATTEST), spread, 1.0)
    return ScoreMap(slope, best[1:])


def _rival_shares(scores: Array, own: Array, is_rival: Array, weight: Array) -> Array:
    """Each rival class's share of a row's label smoothing.

    Among more than two classes, mass given to a distant one would flatten the slope for all. So
    it goes to the nearest rival, and shrinks where even that is farther than for some other class.
    """
    if scores.shape[-1] == 2:
        return is_rival
    nearest = jnp.where(is_rival, scores, IMPOSSIBLE).max(axis=-1, keepdims=True)
    lead = jnp.where(own, scores, 0).sum(axis=-1, keepdims=True) - nearest
    gap = jnp.where((weight[..., None] > 0) & (nearest > IMPOSSIBLE / 2), jnp.abs(lead), 0)
    by_class = weight[..., None] * own
    typical = ratio((by_class * gap).sum(axis=(0, 1)), by_class.sum(axis=(0, 1)), jnp.inf)
    least = jnp.where(typical > 0, typical, jnp.inf).min()
    is_nearest = is_rival & (scores >= nearest)
    share = ratio(is_nearest, is_nearest.sum(axis=-1, keepdims=True, dtype=scores.dtype))
    return share * jnp.minimum(ratio(least, gap, 1.0), 1)


def _as_optimum(found: Array, inputs: tuple[Array, ...]) -> Array:
    design, possible, target, weight = inputs

    def loss(point: Array) -> Array:
        scores = jnp.where(possible, (design * point).sum(axis=-1), IMPOSSIBLE)
        # What all offsets share changes nothing, and is held still.
        return point[1:].sum() ** 2 - (weight * target * jax.nn.log_softmax(scores)).sum()

    return root(jax.grad(loss), found, len(found))


def _least_log_loss(
    design: Array, possible: Array, target: Array, weight: Array, start: Array
) -> Array:
    """Newton's method, taking the best of several step lengths."""
    eps = jnp.finfo(start.dtype).eps

    def log_proba(point: Array) -> Array:
        return jax.nn.log_softmax(jnp.where(possible, (design * point).sum(axis=-1), IMPOSSIBLE))

    def step(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        point, _, count = state
        proba = jnp.exp(log_proba(point))
        residual = design - (proba[..., None] * design).sum(axis=-2, keepdims=True)
        residual = residual.reshape(-1, len(point))
        descent = matmul((weight * target).ravel(), residual)
        hessian = matmul(residual.T * (weight * proba).ravel(), residual)
        hessian += 16 * eps * jnp.diag(jnp.diagonal(hessian) + eps)
        # The offset of a class that is never confused has no curvature, and would run away.
        hessian += jnp.diag(jnp.full_like(point, _DAMPING).at[0].set(0))
        direction = _solve(hessian, descent)
        tried = point + 0.25 ** jnp.arange(12)[:, None] * direction
        losses = jax.vmap(lambda own: -(weight * target * log_proba(own)).sum())(tried)
        gain = matmul(descent, direction)
        # Close to the optimum the losses differ by rounding alone, and the full step is right.
        return tried[jnp.where(gain < 100 * eps, 0, losses.argmin())], gain, count + 1

    def goes_on(state: tuple[Array, Array, Array]) -> Array:
        return (state[1] > eps) & (state[2] < _MOST_STEPS)

    return jax.lax.while_loop(goes_on, step, (start, jnp.ones(()), jnp.asarray(0)))[0]


def _solve(matrix: Array, vector: Array) -> Array:
    """Gauss-Jordan elimination: LAPACK must not be called under `vmap` (see `batching`)."""

    def eliminate(index: Array, rows: Array) -> Array:
        pivot = rows[index] / rows[index, index]
        return (rows - rows[:, index, None] * pivot).at[index].set(pivot)

    return jax.lax.fori_loop(0, len(vector), eliminate, jnp.column_stack([matrix, vector]))[:, -1]
