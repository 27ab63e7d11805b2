"""How iterative solvers behave under `vmap`."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax

Result = TypeVar("Result")


def one_lane_at_a_time(solver: Callable[..., Result]) -> Callable[..., Result]:
    """On a CPU, make `vmap` call `solver` in a loop. All its arguments must be arrays.

    A vmapped `while_loop` runs as long as its slowest lane, which only an accelerator repays.
    """
    in_turn = jax.custom_batching.sequential_vmap(solver)

    @functools.wraps(solver)
    def solve(*arrays: Any) -> Result:
        return (in_turn if jax.default_backend() == "cpu" else solver)(*arrays)

    return solve
