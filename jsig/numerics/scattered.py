"""A wide matrix that is known by a few entries, and formed only if it is wanted."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.numerics.trees import map_nodes


class Scattered(NamedTuple):
    """`factor` times a matrix of zeros with `values` added at `places`, counted row by row."""

    places: Int[Array, " entries"]
    values: Float[Array, " entries"]
    factor: Float[Array, "rows p"]

    def dense(self) -> Float[Array, "rows p"]:
        flat = jnp.zeros(self.factor.size, self.values.dtype).at[self.places].add(self.values)
        return flat.reshape(self.factor.shape) * self.factor


def formed(tree: Any) -> Any:
    """`tree` with the matrix in place of each `Scattered`."""
    return map_nodes(Scattered, Scattered.dense, tree)
