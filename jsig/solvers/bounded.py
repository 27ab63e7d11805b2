"""Smooth minimisation within bounds. This is the one place that imports jaxopt."""

import warnings
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

# (point, what an evaluation nearby left) -> ((value, what this one leaves), gradient)
Objective = Callable[[Array, Any], tuple[tuple[Array, Any], Array]]

_MOST_ITERATIONS = 60
_MOST_TRIALS = 6


def minimise_in_box(
    objective: Objective,
    start: Float[Array, " m"],
    bounds: tuple[Array, Array],
    warm_start: Any,
    tolerance: float,
) -> tuple[Float[Array, " m"], Any, Array]:
    """L-BFGS-B. Gives the point, what its evaluation left, and its largest projected slope.

    It stops at a slope of `tolerance`, or where rounding keeps the value from falling.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "JAXopt is no longer maintained")
        import jaxopt

    solver = jaxopt.LBFGSB(
        objective, value_and_grad=True, has_aux=True, maxls=_MOST_TRIALS, history_size=5,
        implicit_diff=False,
    )  # fmt: skip

    def iteration(carry: tuple[Array, Any, Array]) -> tuple[Array, Any, Array]:
        point, state, _ = carry
        new_point, new_state = solver.update(point, state, bounds, state.aux)
        fell = new_state.value < state.value
        point, state = jax.tree.map(
            lambda new, old: jnp.where(fell, new, old), (new_point, new_state), (point, state)
        )
        return point, state, fell

    def goes_on(carry: tuple[Array, Any, Array]) -> Array:
        _, state, fell = carry
        return fell & (state.error > tolerance) & (state.iter_num < _MOST_ITERATIONS)

    first = start, solver.init_state(start, bounds, warm_start), jnp.array(True)
    point, state, _ = jax.lax.while_loop(goes_on, iteration, first)
    return point, state.aux, state.error
