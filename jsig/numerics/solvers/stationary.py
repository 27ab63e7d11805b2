"""The conditions that hold at a regression's optimum, from which its derivatives follow."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.implicit import constant, root
from jsig.numerics.solvers.newton import summed
from jsig.numerics.solvers.sparse_path import Task


class Optimum(NamedTuple):
    slopes: Float[Array, "rows p"]
    of_terms: Float[Array, "rows terms"]
    predictor: Float[Array, "rows n"]


def penalized_optimum(found: Optimum, inputs: tuple[Task, Array]) -> Optimum:
    """As a function of the task and the penalty. What the L1 penalty holds at 0 stays there."""
    (design, likelihood, share, terms, term_penalty), penalty = inputs
    is_free = ((found.slopes != 0) | (share == 0)) & (design.factor > 0)
    # One unit for all keeps a ridge's many equal eigenvalues equal.
    spread = constant(jnp.where(share > 0, design.spread, design.spread.max()))
    unit, count = ratio(1.0, spread), len(terms)

    def parts(point: Array) -> Optimum:
        slopes, of_terms = jnp.where(is_free, point[:, count:] * unit, 0), point[:, :count]
        scaled = slopes * design.factor
        predictor = matmul(scaled, design.values.T) - matmul(scaled, design.centre)[:, None]
        return Optimum(slopes, of_terms, predictor + matmul(of_terms, terms))

    def conditions(point: Array) -> Array:
        slopes, of_terms, predictor = parts(point)
        residual = likelihood.derivatives(predictor).residual
        pull = matmul(residual, design.values) - residual.sum(axis=1)[:, None] * design.centre
        shrinking = penalty * (share * jnp.sign(found.slopes) + (1 - share) * slopes)
        of_slopes = (shrinking - pull * design.factor) * unit
        of_slopes += (constant(penalty) == 0) * _common(likelihood, point[:, count:])
        on_terms = term_penalty * of_terms - matmul(residual, terms.T)
        on_terms += _common(likelihood, of_terms) + ~terms.any(axis=1) * of_terms
        return jnp.hstack([on_terms, jnp.where(is_free, of_slopes, point[:, count:])])

    point = jnp.hstack([found.of_terms, found.slopes * spread])
    return parts(root(conditions, point, found.predictor.size))


def plain_optimum(found: Array, inputs: tuple[Any, Array, Array, Array | None]) -> Array:
    """The same for `minimise` on a few terms: of its likelihood, design, penalty and indices."""
    likelihood, design, penalty, indices = inputs
    design = jnp.where(likelihood.weight > 0, design, 0)
    indices = None if indices is None else jnp.where(likelihood.weight > 0, indices, 0)
    is_used = design.any(axis=1)

    def conditions(point: Array) -> Array:
        predictor = matmul(point, design) + (0 if indices is None else summed(point, indices))
        residual = likelihood.derivatives(predictor).residual
        slope = penalty * point - matmul(residual, design.T)
        slope += jnp.where(is_used, _common(likelihood, point), point)
        if indices is None:
            return slope
        own = (penalty * point)[0, -len(indices) :] - (residual * indices).sum(axis=(1, 2))
        return slope.at[0, -len(indices) :].set(own)

    return root(conditions, found, found.size)


def _common(likelihood: Any, point: Float[Array, "rows r"]) -> Array:
    """The part that changes no probability: what all classes share, and an absent class's.

    Added to the conditions, it holds that part still and leaves the rest as it is.
    """
    if len(point) == 1:
        return jnp.zeros_like(point)
    is_present = likelihood.is_own.any(axis=1, keepdims=True)
    return jnp.where(is_present, point.mean(axis=0, where=is_present), point)
