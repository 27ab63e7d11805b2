"""Linear algebra for far more features than samples."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.numerics.batching import one_lane_at_a_time


@jax.jit(inline=True)
def matmul(left: Array, right: Array) -> Array:
    """A product at full precision: GPUs and TPUs round the inputs unless asked not to."""
    exact = functools.partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)
    rows = left.shape[-2] if left.ndim > 1 else 1
    if rows > 1 and right.ndim > 1 and right.shape[-1] > 1:
        return exact(left, right)
    # A CPU is exact unasked, and from JAX 0.12 asking makes its matrix-vector product far slower.
    return jax.lax.platform_dependent(left, right, cpu=jnp.matmul, default=exact)


def weighted_gram(rows: Float[Array, "n p"], weights: Float[Array, " p"]) -> Float[Array, "n n"]:
    """`rows @ diag(weights) @ rows.T`. A quarter of it follows from symmetry."""
    half, scaled = len(rows) // 32 * 16, rows * weights
    left, corner = matmul(rows, scaled[:half].T), matmul(rows[half:], scaled[half:].T)
    return jnp.hstack([left, jnp.vstack([left[half:].T, corner])])


def ratio(numerator: Array | float, denominator: Array, otherwise: Array | float = 0.0) -> Array:
    """`numerator / denominator` where the denominator is positive."""
    positive = denominator > 0
    return jnp.where(positive, numerator / jnp.where(positive, denominator, 1), otherwise)


def square_root(square: Array) -> Array:
    """Its derivative at 0 is 0, so that a constant feature puts no NaN into a gradient."""
    return jnp.where(square > 0, jnp.sqrt(jnp.where(square > 0, square, 1)), 0)


@one_lane_at_a_time
def eigh(matrix: Float[Array, "n n"]) -> tuple[Float[Array, " n"], Float[Array, "n n"]]:
    """`jnp.linalg.eigh`, made safe under `vmap`."""
    return jnp.linalg.eigh(matrix)


def principal_axes(matrix: Float[Array, "n p"]) -> tuple[Float[Array, " r"], Float[Array, "r p"]]:
    """Squared singular values, ascending, and right singular vectors, for r = min(n, p).

    Works in the smaller dimension. Values lost in rounding are returned as 0; if p > n, so are
    their vectors.
    """
    rows, columns = matrix.shape
    gram = matmul(matrix.T, matrix) if columns <= rows else matmul(matrix, matrix.T)
    squares, vectors = eigh(gram)
    squares = jnp.where(squares > 16 * jnp.finfo(matrix.dtype).eps * squares[-1], squares, 0)
    if columns <= rows:
        return squares, vectors.T
    return squares, matmul(vectors.T, matrix) * ratio(1.0, jnp.sqrt(squares))[:, None]
