"""Order statistics without sorting, which XLA does slowly on a CPU."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

_BLOCK = 64
# Enough for any cohort, so that padding changes no choice.
_INDEX_BITS = 14


def rough_median(values: Float[Array, "n p"]) -> Float[Array, " p"]:
    """A central value of each column: medians of three, thrice over, on 27 spread-out rows."""
    rows = values[np.linspace(0, len(values) - 1, 27).round().astype(int)]
    numpy: Any = values.__array_namespace__()  # on the host, nothing is compiled
    while len(rows) > 1:
        a, b, c = numpy.split(rows, 3)
        rows = numpy.fmax(numpy.fmin(a, b), numpy.fmin(numpy.fmax(a, b), c))
    return numpy.where(numpy.isfinite(rows[0]), rows[0], 0)


def quantile(values: Float[Array, " p"], mask: Bool[Array, " p"], level: Array | float) -> Array:
    """The exact quantile of the masked values, interpolated as in NumPy and R; 0 if none."""
    position = level * jnp.maximum(mask.sum() - 1, 0)
    rank = jnp.floor(position).astype(int)
    values = jnp.where(mask, values, jnp.inf)
    below = ranked(values, rank)
    next_value = jnp.where(values > below, values, jnp.inf).min()
    repeated = (values <= below).sum() > rank + 1
    above = jnp.where(repeated | jnp.isinf(next_value), below, next_value)
    return jnp.where(mask.any(), below + (position - rank) * (above - below), 0)


def _ranked(values: Float[Array, " p"], rank: Array) -> Array:
    """The value with `rank` values before it, by bisection on the bit pattern."""
    bits = values.dtype.itemsize * 8
    unsigned = np.dtype(f"uint{bits}").type
    sign = unsigned(1 << (bits - 1))
    raw = jax.lax.bitcast_convert_type(values, unsigned)
    keys = jnp.where(raw & sign, ~raw, raw | sign)

    def decide_bit(step: Array, found: Array) -> Array:
        trial = found | (sign >> jnp.asarray(step, unsigned))
        return jnp.where((keys < trial).sum(dtype=jnp.int32) <= rank, trial, found)

    key = jax.lax.fori_loop(0, bits, decide_bit, jnp.zeros((), unsigned))
    return jax.lax.bitcast_convert_type(jnp.where(key & sign, key ^ sign, ~key), values.dtype)


ranked = jax.custom_jvp(_ranked)


@ranked.defjvp
def _moves_with_its_value(primals: Any, tangents: Any) -> tuple[Array, Array]:
    found = ranked(*primals)
    return found, tangents[0].mean(where=primals[0] == found)


def top_mask(scores: Float[Array, " p"], count: Array) -> Bool[Array, " p"]:
    """Marks the highest scores, for a `count` that may be traced; ties go to the lower index."""
    cut = _ranked(scores, len(scores) - count)
    above, tied = scores > cut, scores == cut
    return above | (tied & (_running_count(tied) <= count - above.sum()))


def marked_indices(mask: Bool[Array, " p"], size: int) -> Int[Array, " size"]:
    """Where `mask` is true, then zeros: `jnp.nonzero`, several times faster on a CPU."""
    places = jnp.where(mask, _running_count(mask) - 1, size)
    indices = jnp.arange(len(mask), dtype=jnp.int32)
    return jnp.zeros(size, jnp.int32).at[places].set(indices, mode="drop")


def _running_count(mask: Bool[Array, " p"]) -> Int[Array, " p"]:
    """Counted within blocks by a matrix product, which is exact at any device's precision."""
    blocks = jnp.pad(mask, (0, -len(mask) % _BLOCK)).reshape(-1, _BLOCK).astype(jnp.float32)
    within = (blocks @ np.triu(np.ones((_BLOCK, _BLOCK), np.float32))).astype(jnp.int32)
    before = jnp.cumsum(within[:, -1], dtype=jnp.int32) - within[:, -1]
    return (within + before[:, None]).ravel()[: len(mask)]


def top_indices(scores: Float[Array, " p"], k: int) -> Int[Array, " k"]:
    """Where the k highest scores are, best first; ties go to the lower index."""
    return _top_of_rows(k)(jax.lax.stop_gradient(scores)[None])[0]


@functools.cache
def _top_of_rows(k: int) -> jax.custom_batching.custom_vmap:
    @jax.custom_batching.custom_vmap
    def top(rows: Array) -> Array:
        # Were a later slice merged into it, XLA would sort every row whole.
        return jax.lax.optimization_barrier(jax.lax.top_k(rows, k)[1])

    # XLA's CPU kernel takes one batch axis; with more it sorts every row whole.
    @top.def_vmap
    def merge_batch_axes(size: int, _: list[bool], rows: Array) -> tuple[Array, bool]:
        return top(rows.reshape(-1, rows.shape[-1])).reshape(size, -1, k), True

    return top


def rough_argmax(values: Float[Array, " n"]) -> Int[Array, ""]:
    """The first value that equals the largest to three digits.

    The index takes the place of the last bits, which leaves a maximum of integers. A CPU finds
    that in vectors, and a true `argmax` one value at a time.
    """
    kind = np.dtype(f"int{values.dtype.itemsize * 8}")
    last_bits = 2 ** max(_INDEX_BITS, len(values).bit_length()) - 1
    raw = jax.lax.bitcast_convert_type(values, kind)
    keys = jnp.where(raw < 0, raw ^ np.iinfo(kind).max, raw) | last_bits
    return last_bits - ((keys - jnp.arange(len(values), dtype=kind)).max() & last_bits)
