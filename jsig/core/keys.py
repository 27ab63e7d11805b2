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
