"""Run one pure function on many items: one compiled program, all cores, bounded memory."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jsig.core.batching import map_in_lanes
from jsig.validation.settings import current_settings
from jsig.validation.threads import interruptibly, run_in_chunks

# (shared, item) -> (what to keep for each item, what to add up over the items)
Job = Callable[[Any, Any], tuple[Any, Any]]

_CPU_MEMORY_GB = 4.0
_MOST_ROUNDS_IN_A_CALL = 32
_CALL_INPUT_BYTES = 2**25
_TRACED_ACCELERATOR_LANES = 16


def run_traced(job: Job, shared: Any, items: Any) -> tuple[Any, Any]:
    """`run` for use inside a caller's own `jit` or `vmap`."""
    default = 1 if jax.default_backend() == "cpu" else _TRACED_ACCELERATOR_LANES
    lanes = current_settings().batch_size or default
    kept, summed = map_in_lanes(functools.partial(job, shared), items, lanes)
    return kept, jax.tree.map(lambda part: part.sum(axis=0), summed)


def run(job: Job, shared: Any, items: Any, title: str) -> tuple[Any, Any]:
    """Apply `job`, a module-level function, to each row of the NumPy arrays in `items`."""
    settings = current_settings()
    total = len(jax.tree.leaves(items)[0])
    item_bytes = sum(part[0].nbytes for part in jax.tree.leaves(items))
    shared = jax.device_put(shared)
    device = next(iter(jax.tree.leaves(shared)[0].devices()))
    budget = 1e9 * (settings.memory_gb or _default_memory_gb(device))

    def capacity(lanes: int) -> int:
        return int(np.clip(_CALL_INPUT_BYTES // (item_bytes * lanes), 1, _MOST_ROUNDS_IN_A_CALL))

    def padded(start: int, lanes: int) -> Any:
        rows = np.minimum(start + np.arange(capacity(lanes) * lanes), total - 1)
        return jax.tree.map(lambda part: part[rows.reshape(-1, lanes)], items)

    def compile_for(lanes: int) -> tuple[Any, int]:
        program = interruptibly(
            lambda: _run_rounds.lower(job, shared, padded(0, lanes), 0).compile(), "compiling"
        )
        return program, max(program.memory_analysis().temp_size_in_bytes, 1)

    lanes = settings.batch_size or 1
    program, working_bytes = compile_for(lanes)
    if device.platform == "cpu":
        threads = int(np.clip(budget // working_bytes, 1, settings.thread_count()))
    else:
        threads = 1
        if settings.batch_size is None:
            lanes = int(np.clip(budget // working_bytes, 1, total))
            program, _ = compile_for(lanes)

    def work(first_round: int, last_round: int) -> tuple[Any, Any]:
        start = first_round * lanes
        count = min(last_round * lanes, total) - start
        kept, summed = jax.device_get(program(shared, padded(start, lanes), count))
        return jax.tree.map(lambda part: part.reshape(-1, *part.shape[2:])[:count], kept), summed

    chunks = run_in_chunks(
        work, -(-total // lanes), threads=threads, largest=capacity(lanes), title=title
    )
    kept, summed = zip(*chunks, strict=True)
    return (
        jax.tree.map(lambda *parts: np.concatenate(parts), *kept),
        jax.tree.map(lambda *parts: sum(parts), *summed),
    )


def _default_memory_gb(device: Any) -> float:
    limit = (device.memory_stats() or {}).get("bytes_limit")
    return limit / 2e9 if limit and device.platform != "cpu" else _CPU_MEMORY_GB


@functools.partial(jax.jit, static_argnums=0)
def _run_rounds(job: Job, shared: Any, items: Any, count: Array) -> tuple[Any, Any]:
    """The first `count` of (rounds, lanes) items. Any count uses the same compilation."""
    rounds, lanes = jax.tree.leaves(items)[0].shape[:2]

    @jax.jit
    def run_round(shared: Any, batch: Any) -> tuple[Any, Any]:
        if lanes > 1:
            return jax.vmap(job, (None, 0))(shared, batch)
        # Without vmap, conditionals and loops inside the job stay cheap.
        alone = job(shared, jax.tree.map(lambda part: part[0], batch))
        return jax.tree.map(lambda part: part[None], alone)

    def batch_at(index: Any) -> Any:
        return jax.tree.map(lambda part: part[index], items)

    def step(index: Array, state: tuple[Any, Any]) -> tuple[Any, Any]:
        kept, summed = run_round(shared, batch_at(index))
        is_real = index * lanes + jnp.arange(lanes) < count

        def add(total: Array, new: Array) -> Array:
            return total + jnp.where(is_real, new.T, 0).T.sum(axis=0, dtype=total.dtype)

        store = jax.tree.map(lambda store, new: store.at[index].set(new), state[0], kept)
        return store, jax.tree.map(add, state[1], summed)

    kept, summed = run_round.eval_shape(shared, batch_at(0))
    empty = (
        jax.tree.map(lambda part: jnp.zeros((rounds, *part.shape), part.dtype), kept),
        jax.tree.map(lambda part: jnp.zeros(part.shape[1:], part.dtype), summed),
    )
    return jax.lax.fori_loop(0, -(-count // lanes), step, empty)
