"""How work is spread over the lanes of a `vmap`, inside a compiled program."""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

Result = TypeVar("Result")
_PAIRS_AT_ONCE = 2**21

# JAX's caches of traces tell its values apart.
_platform = jax.make_user_context(None)


def traced_for(platform: str) -> contextlib.AbstractContextManager[Any]:
    """In this block, choose strategies as for that platform. An enclosing block prevails.

    So a test can run an accelerator's branch on a CPU.
    """
    return _platform(_platform.value or platform)


def platform() -> str:
    """Where the work that is being traced will run: by `traced_for`, or JAX's default device."""
    chosen = _platform.value or jax.config.values["jax_default_device"] or jax.default_backend()
    return str(getattr(chosen, "platform", chosen))


def on_cpu() -> bool:
    return platform() == "cpu"


def is_traced(tree: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(tree))


def numpy_for(*arrays: Any) -> Any:
    """NumPy, with which nothing is compiled, unless some of the arrays are JAX's."""
    return jnp if any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(arrays)) else np


def map_in_lanes(function: Callable[[Any], Any], items: Any, lanes: int) -> Any:
    """`vmap(function)(items)`, with at most `lanes` items in memory at once."""
    count = len(jax.tree.leaves(items)[0])
    if lanes >= count:
        return jax.vmap(function)(items)
    if lanes <= 1:
        return jax.lax.map(function, items)
    rounds = math.ceil(count / lanes)
    lanes = math.ceil(count / rounds)
    # Repeating the last item keeps one shape; a remainder would be compiled a second time.
    padded = jnp.minimum(jnp.arange(rounds * lanes), count - 1).reshape(rounds, lanes)
    results = jax.lax.map(jax.vmap(function), jax.tree.map(lambda part: part[padded], items))
    return jax.tree.map(lambda part: part.reshape(-1, *part.shape[2:])[:count], results)


def row_by_row(function: Callable[[Any], Any], rows: int) -> Any:
    """`function(row)` for every row, where each looks at all the others: never n x n at once."""
    return map_in_lanes(function, jnp.arange(rows), _PAIRS_AT_ONCE // rows)


def one_lane_at_a_time(solver: Callable[..., Result]) -> Callable[..., Result]:
    """On a CPU, make `vmap` call `solver` in a loop. All its arguments must be arrays.

    A vmapped `while_loop` runs as long as its slowest lane, which only an accelerator repays.

    Every call of LAPACK needs this too. jaxlib spreads a batch of them over XLA's threads and
    waits on one of those, so as many batches at once as there are threads wait for ever.
    """
    in_turn = jax.custom_batching.sequential_vmap(solver)

    @functools.wraps(solver)
    def solve(*arrays: Any) -> Result:
        return (in_turn if on_cpu() else solver)(*arrays)

    return solve


def repeat_while(
    goes_on: Callable[[Result], Any], step: Callable[[Result], Result], start: Result
) -> Result:
    """`while_loop`, for a condition that does arithmetic in floating point.

    Under `vmap`, JAX evaluates it twice: to go on, and to choose the lanes that move. The compiler
    may round the two differently, and a lane on the edge then neither ends nor moves, for ever.
    """

    def judged(state: Result) -> tuple[Any, Result]:
        return goes_on(state), state

    _, end = jax.lax.while_loop(lambda own: own[0], lambda own: judged(step(own[1])), judged(start))
    return end


def as_one_path(follow: Callable[[Any, Any], Result]) -> Callable[[Any, Any], Result]:
    """From `follow(task, stops)`, whose stops and results have an axis, a function of one stop.

    Under a `vmap` over the stop alone, as in `tune`, all stops go to one call, which can start
    each from the last.
    """
    # Under jit, the loops are traced once however many `vmap`s enclose them.
    solve = _merging_stops(jax.jit(follow), 0)

    def at_one(task: Any, stop: Any) -> Result:
        return jax.tree.map(lambda a: a[0], solve(task, jax.tree.map(lambda a: a[None], stop)))

    return at_one


def _merging_stops(follow: Callable[[Any, Any], Any], depth: int) -> Callable[[Any, Any], Any]:
    """Stops and results have `depth` axes of lanes before their axis of stops."""
    solve = jax.custom_batching.custom_vmap(follow)

    @solve.def_vmap
    def over_lanes(count: int, batched: Any, task: Any, stops: Any) -> tuple[Any, Any]:
        def merged(part: Any) -> Any:
            return jnp.moveaxis(part, 0, depth).reshape(*part.shape[1:-1], -1)

        def parted(part: Any) -> Any:
            shape = *part.shape[:depth], count, part.shape[depth] // count, *part.shape[depth + 1 :]
            return jnp.moveaxis(part.reshape(shape), depth, 0)

        stops = jax.tree.map(lambda a: jnp.broadcast_to(a, (count, *a.shape[-1 - depth :])), stops)
        if any(jax.tree.leaves(batched[0])):
            axes = jax.tree.map(lambda has: 0 if has else None, batched[0])
            found = _merging_stops(jax.vmap(follow, (axes, 0)), depth + 1)(task, stops)
        else:
            found = jax.tree.map(parted, solve(task, jax.tree.map(merged, stops)))
        return found, jax.tree.map(lambda _: True, found)

    return solve
