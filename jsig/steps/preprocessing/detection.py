"""Whether a feature's gaps mean that it was too low to measure. No outcome is read."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.data import TrainingSet
from jsig.numerics.linalg import matmul, ratio

# In standard errors.
_CLEAR = 3.0
_PLATFORMS, _FEWEST_LACKED = 4, 20


def below_detection(data: TrainingSet, mean: Float[Array, " p"]) -> Bool[Array, " p"]:
    """`mean` is that of each feature's training values.

    The signs are that dim features have more gaps than bright ones, or that a feature has clearly
    more than most. Neither counts for log ratios, which have no limit of detection, for features
    that a whole set of samples lacks, or for gaps that follow the batch.
    """
    values, weight, total = data.features.dense(), data.weight, data.weight.sum()
    gaps = jnp.isnan(values).astype(weight.dtype)
    rate = matmul(weight, gaps) / total
    is_seen = data.features.mask & (rate < 1 - 1e-6)

    def share(of_features: Array) -> Array:
        return ratio((of_features * is_seen).sum(), is_seen.sum(dtype=weight.dtype))

    signs = [matmul(weight, own.astype(weight.dtype)) > 0 for own in (values < 0, values > 0)]
    are_ratios = share(signs[0] & signs[1]) > 0.5

    def judged() -> Array:
        is_explained = _lacked_together(gaps, weight, is_seen) | _follows_batch(gaps, rate, data)
        own = jnp.where(is_explained, 0, rate)
        usual = share(own)
        # Again without the features that stand out, which would raise the bar for each other.
        usual = share(jnp.where(_stands_out(own, usual, total), usual, own))
        level, excess = ((part - share(part)) * is_seen for part in (mean, own))
        level = ratio(level, jnp.abs(level).max())
        link = ratio(share(level * excess), jnp.sqrt(share(level**2) * share(excess**2)))
        dim_lack_more = link < -jnp.maximum(_CLEAR / jnp.sqrt(is_seen.sum() + 1.0), 0.1)
        return is_seen & ~is_explained & (dim_lack_more | _stands_out(rate, usual, total))

    return jax.lax.cond(are_ratios, lambda: jnp.zeros_like(is_seen), judged)


def _stands_out(rate: Array, usual: Array, rows: Array) -> Array:
    """By the binomial likelihood ratio, which holds for rare gaps too."""
    usual = usual.clip(0.01, 0.99)
    divergence = jax.scipy.special.rel_entr(rate, usual)
    divergence += jax.scipy.special.rel_entr((1 - rate).clip(0), 1 - usual)
    return (rate > usual) & (2 * rows * divergence > _CLEAR**2)


def _lacked_together(gaps: Array, weight: Array, is_seen: Array) -> Bool[Array, " p"]:
    """Many features that some rows all lack, and the others seldom: another platform's."""
    fewest = jnp.clip(is_seen.sum() / 4, 2, _FEWEST_LACKED)

    def next_platform(found: Array, _: None) -> tuple[Array, None]:
        left = (is_seen & ~found).astype(gaps.dtype)
        lacked = gaps[(matmul(gaps, left) * (weight > 0)).argmax()] * left
        shares = ratio(matmul(gaps, lacked), lacked.sum())
        alike = jnp.where(shares >= 0.5, weight, 0)
        inside, outside = (ratio(matmul(own, gaps), own.sum()) for own in (alike, weight - alike))
        block = (left > 0) & (inside > 1 - 1e-4) & (outside < 0.2)
        # Among gaps by detection, some features fit any few rows; but then most of theirs do not.
        is_block = (block.sum() >= fewest) & (2 * block.sum() > lacked.sum())
        return found | (block & is_block), None

    return jax.lax.scan(next_platform, jnp.zeros_like(is_seen), length=_PLATFORMS)[0]


def _follows_batch(gaps: Array, rate: Array, data: TrainingSet) -> Bool[Array, " p"]:
    """By chi-square, if the batch also accounts for a fifth of the variation."""
    if data.batch is None:
        return jnp.zeros(len(rate), bool)
    batch, rows = (data.batch[:, None] == data.batch).argmax(axis=1), len(gaps)
    sizes = jax.ops.segment_sum(data.weight, batch, rows)
    excess = jax.ops.segment_sum(data.weight[:, None] * (gaps - rate), batch, rows)
    chi_square = ratio(matmul(ratio(1.0, sizes), excess**2), rate * (1 - rate))
    freedom = (sizes > 0).sum() - 1
    bar = jnp.maximum(_CLEAR * jnp.sqrt(2.0 * freedom), data.weight.sum() / 5)
    return chi_square > freedom + bar
