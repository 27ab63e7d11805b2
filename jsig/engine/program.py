"""The compiled program that applies a job to a batch of items."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array

from jsig.engine.devices import AXIS

# (shared, item) -> (what to keep for each item, what to add up over the items)
Job = Callable[[Any, Any], tuple[Any, Any]]


def run_batch(job: Job, mesh: Mesh | None, shared: Any, items: Any, is_real: Array) -> Any:
    """Items and `is_real` have the axes (devices, rounds, lanes); real ones come first.

    Returns what is kept, with those axes, and what is summed, for each device.
    """

    def on_device(shared: Any, items: Any, is_real: Array) -> Any:
        own = _run_rounds(job, shared, jax.tree.map(lambda part: part[0], items), is_real[0])
        return jax.tree.map(lambda part: part[None], own)

    if mesh is None:
        return on_device(shared, items, is_real)
    whole, divided = PartitionSpec(), PartitionSpec(AXIS)
    return jax.shard_map(
        on_device, mesh=mesh, in_specs=(whole, divided, divided), out_specs=divided, check_vma=False
    )(shared, items, is_real)


def _run_rounds(job: Job, shared: Any, items: Any, is_real: Array) -> tuple[Any, Any]:
    """The loop stops after the last real item, so any count uses the same compilation."""
    rounds, lanes = is_real.shape

    @jax.jit
    def run_round(shared: Any, batch: Any) -> tuple[Any, Any]:
        if lanes > 1:
            return jax.vmap(job, (None, 0))(shared, batch)
        # Without vmap, conditionals and loops inside the job stay cheap.
        alone = job(shared, jax.tree.map(lambda part: part[0], batch))
        return jax.tree.map(lambda part: part[None], alone)

    def at(index: Any, tree: Any) -> Any:
        return jax.tree.map(lambda part: jax.lax.dynamic_index_in_dim(part, index, 0, False), tree)

    def step(index: Array, state: tuple[Any, Any]) -> tuple[Any, Any]:
        kept, summed = run_round(shared, at(index, items))

        def store(stored: Array, new: Array) -> Array:
            return jax.lax.dynamic_update_index_in_dim(stored, new, index, 0)

        def add(total: Array, new: Array) -> Array:
            real = new if lanes == 1 else jnp.where(at(index, is_real), new.T, 0).T
            return total + real.sum(axis=0, dtype=total.dtype)

        return jax.tree.map(store, state[0], kept), jax.tree.map(add, state[1], summed)

    kept, summed = run_round.eval_shape(shared, at(0, items))
    empty = (
        jax.tree.map(lambda part: jnp.zeros((rounds, *part.shape), part.dtype), kept),
        jax.tree.map(lambda part: jnp.zeros(part.shape[1:], part.dtype), summed),
    )
    # An unsigned index spares every slice its check for negative positions.
    return jax.lax.fori_loop(jnp.uint32(0), is_real[:, 0].sum(dtype=jnp.uint32), step, empty)
