"""Derivatives of what a solver found, by the implicit function theorem (Blondel et al. 2022).

Solvers run on constants. The rules here are traced only when a derivative is asked for.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jsig.numerics.batching import repeat_while
from jsig.numerics.linalg import ratio

Value = TypeVar("Value")
# Of the residual, relative to the right-hand side: where the steps stop, and what they must reach.
_TOLERANCE, _REQUIRED = {4: 1e-6, 8: 1e-12}, {4: 1e-3, 8: 1e-7}
_FEWEST_STEPS, _STEPS_PER_RANK = 500, 20

constant = jax.lax.stop_gradient


def with_derivative(
    value: Value, rule: Callable[[Any, Any], Value], solution: Any, inputs: Any
) -> Value:
    """`value`, with the derivative by `inputs` of `rule(solution, inputs)`, which must equal it."""
    return _attached(rule, value, solution, inputs)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _attached(rule: Callable[[Any, Any], Any], value: Any, solution: Any, inputs: Any) -> Any:
    return value


@_attached.defjvp
def _by_rule(rule: Callable[[Any, Any], Any], primals: Any, tangents: Any) -> Any:
    _, solution, inputs = primals
    changed = jax.jvp(functools.partial(rule, solution), (inputs,), (tangents[2],))[1]
    return _attached(rule, *primals), changed


def without_derivative(inputs: Value, message: str) -> Value:
    """`inputs` as they are. To differentiate by them is a TypeError."""

    def refuse(primals: Any, tangents: Any) -> Any:
        raise TypeError(message)

    guarded = jax.custom_jvp(lambda own: own)
    guarded.defjvp(refuse)
    return guarded(inputs)


def root(conditions: Callable[[Array], Array], solution: Array, rank: int) -> Array:
    """`solution`, which moves with whatever `conditions` reads so as to keep them as they are.

    Their Jacobian must be symmetric and not negative, with about `rank` distinct eigenvalues. It
    is never formed. If a derivative cannot be solved for, it is NaN.
    """
    solve = functools.partial(_conjugate_gradients, _FEWEST_STEPS + _STEPS_PER_RANK * rank)

    def solved(times: Callable[[Array], Array], target: Array) -> Array:
        return jax.lax.custom_linear_solve(times, target, solve, symmetric=True)

    return jax.lax.custom_root(conditions, solution, lambda _, found: found, solved)


def _conjugate_gradients(most: int, times: Callable[[Array], Array], target: Array) -> Array:
    """The best iterate, since along a singular matrix's null space rounding errors grow."""
    unit, bits = jnp.abs(target).max(), target.dtype.itemsize
    target = target * ratio(1.0, unit)
    first = (target**2).sum()

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        found, residual, direction, size, best, least, count = state
        image = times(direction)
        length = ratio(size, (direction * image).sum())
        found, residual = found + length * direction, residual - length * image
        new = (residual**2).sum()
        best, least = jnp.where(new < least, found, best), jnp.minimum(new, least)
        turned = residual + ratio(new, size) * direction
        return found, residual, turned, new, best, least, jnp.where(length > 0, count + 1, most)

    def goes_on(state: tuple[Array, ...]) -> Array:
        return (state[3] > _TOLERANCE[bits] ** 2 * first) & (state[6] < most)

    zero = jnp.zeros_like(target)
    start: Any = zero, target, target, first, zero, first, jnp.asarray(0)
    *_, best, least, _ = repeat_while(goes_on, step, start)
    return jnp.where(least <= _REQUIRED[bits] ** 2 * first, best * unit, jnp.nan)
