"""Mapping over folds a few at a time, inside a compiled program."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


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
