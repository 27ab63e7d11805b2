"""Deriving random keys with little to compile: each use of the generator is a loop in XLA."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

# Draws from a key use the generator's counters from 0 up; these start far above them.
_FIRST_SPARE_COUNTER = 2**31


def side_key(key: Array, index: Any) -> Array:
    """A key independent of draws made from `key` itself, which can then be used unsplit."""
    return jax.random.fold_in(key, jnp.uint32(_FIRST_SPARE_COUNTER) + jnp.uint32(index))


def is_key(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def uniform_table(key: Array, shape: tuple[int, int], stride: Any) -> Array:
    """A table whose first `stride` columns are those of `uniform(key, (shape[0], stride))`."""
    draws = jax.random.uniform(key, (shape[0] * shape[1],))
    return draws[jnp.arange(shape[0])[:, None] * stride + jnp.arange(shape[1])]
