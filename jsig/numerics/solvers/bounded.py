"""Minimising a costly smooth function of a few variables within bounds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.numerics.batching import repeat_while
from jsig.numerics.linalg import matmul, ratio

# (point, what the best evaluation so far left) -> (value, gradient, what this one leaves)
Objective = Callable[[Array, Any], tuple[Array, Array, Any]]

_MOST_EVALUATIONS = 80
_SMALLEST_RADIUS, _LARGEST_RADIUS = 1e-4, 2.0


class _Best(NamedTuple):
    point: Float[Array, " m"]
    value: Array
    gradient: Float[Array, " m"]
    left: Any


class _Search(NamedTuple):
    best: _Best
    hessian: Float[Array, "m m"]
    radius: Array
    evaluations: Array


def minimise_in_box(
    objective: Objective,
    start: Float[Array, " m"],
    bounds: tuple[Array, Array],
    warm_start: Any,
    tolerance: float,
) -> tuple[Float[Array, " m"], Any, Array]:
    """Projected BFGS in a trust region: the point, what its evaluation left, and its slope.

    The objective appears once in the compiled program. A line search would hold several copies
    of it, and take several times as long to compile.
    """
    identity = jnp.eye(len(start), dtype=start.dtype)
    noise = 1000 * jnp.finfo(start.dtype).eps

    def is_free(best: _Best) -> Array:
        return jnp.where(best.gradient > 0, best.point > bounds[0], best.point < bounds[1])

    def slope(best: _Best) -> Array:
        return jnp.abs(best.gradient * is_free(best)).max()

    def evaluate_next(search: _Search) -> _Search:
        best, hessian, radius, evaluations = search
        free = is_free(best)
        step = -jnp.linalg.solve(
            jnp.where(free & free[:, None], hessian, identity), best.gradient * free
        )
        step *= jnp.minimum(1, ratio(radius, jnp.abs(step).max()))
        point = jnp.clip(best.point + step, *bounds)
        found = _Best(point, *objective(point, best.left))
        step, change = point - best.point, found.gradient - best.gradient

        # Where rounding hides the change in value, the gradients still measure it.
        rise = found.value - best.value
        is_hidden = jnp.abs(rise) < noise * jnp.abs(found.value)
        is_better = jnp.where(is_hidden, matmul(best.gradient + change / 2, step), rise) < 0
        radius = jnp.where(
            is_better, jnp.minimum(2 * radius, _LARGEST_RADIUS), jnp.abs(step).max() / 3
        )
        best = jax.tree.map(lambda new, old: jnp.where(is_better, new, old), found, best)
        return _Search(best, _damped_bfgs(hessian, step, change), radius, evaluations + 1)

    def goes_on(search: _Search) -> Array:
        may_gain = (slope(search.best) > tolerance) & (search.radius > _SMALLEST_RADIUS)
        return (search.evaluations == 0) | may_gain & (search.evaluations < _MOST_EVALUATIONS)

    one = identity[0, 0]
    unknown = _Best(start, one * jnp.inf, jnp.zeros_like(start), warm_start)
    search = _Search(unknown, identity, one / 2, jnp.int32(0))
    best = repeat_while(goes_on, evaluate_next, search).best
    return best.point, best.left, slope(best)


def _damped_bfgs(hessian: Array, step: Array, change: Array) -> Array:
    """Powell's damping keeps the matrix positive definite where the function is not convex."""
    expected = matmul(hessian, step)
    modelled, seen = matmul(step, expected), matmul(step, change)
    share = jnp.where(seen < 0.2 * modelled, ratio(0.8 * modelled, modelled - seen), 1)
    change = share * change + (1 - share) * expected
    updated = hessian - ratio(jnp.outer(expected, expected), modelled)
    updated += ratio(jnp.outer(change, change), matmul(step, change))
    return jnp.where(jnp.isfinite(updated).all(), updated, hessian)
