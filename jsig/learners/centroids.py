"""Nearest shrunken centroids."""

import math
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import Range, hyper, static
from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.core.per_class import LearnerWithPriors
from jsig.learners.linear import Linear, LinearModel, LinearParams
from jsig.numerics.batching import as_one_path, one_lane_at_a_time
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.quantiles import quantile

# Ten inner folds within ten outer ones hold out less than this.
_HELD_OUT_SHARE = 0.2


class _Shrunken(NamedTuple):
    difference: Float[Array, "rows p"]
    threshold: Float[Array, ""]
    spread: Float[Array, " p"]
    centre: Float[Array, " p"]
    m: Float[Array, " classes"]
    slope: Float[Array, " rows"]
    log_priors: Float[Array, " classes"]

    @property
    def shrunken(self) -> Float[Array, "rows p"]:
        return _shrink(self.difference, self.threshold)

    def params(self, squares: Float[Array, " rows"]) -> LinearParams:
        """Given the sums of squares of `shrunken`."""
        coefficients = self.shrunken * (self.slope[:, None] / self.spread)
        intercept = self.log_priors - self.m**2 * squares / 2
        return LinearParams(Linear(coefficients, self.centre, intercept), self.spread, {})


class PAM(LinearModel, LearnerWithPriors, name="pam"):
    """Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu 2002), as in pamr.

    With s_j the pooled standard deviation and m_k = sqrt(1/n_k - 1/n), each difference
    d_kj = (mean_kj - mean_j) / (m_k (s_j + s_0)) moves towards 0 by `threshold`. Genes whose
    differences all reach 0 drop out; the rest are classified as by `dlda`.

    Args:
        threshold: How far to shrink. A grid gives the path, and the statistics are shared.
        fudge_quantile: The fudge factor s_0 is this quantile of the s_j.
        relative: Take `threshold` as a share of the fit's own largest |d_kj|, so that 0 keeps
            every gene and 1 keeps none.
        priors: As for `dlda`.
    """

    threshold: float = hyper(default=0.0, simpler="larger", range=Range(0))
    fudge_quantile: float = hyper(default=0.5, simpler="larger", range=Range(0, 1))
    relative: bool = static(default=False, choices=(False, True), kw_only=True)

    _drafts_held_out_alone: ClassVar[bool] = True

    def fit(self, data: TrainingSet, key: Array) -> LinearParams:
        found = self._shrunken(data)
        return found.params((found.shrunken**2).sum(axis=1))

    def _draft(self, data: TrainingSet, key: Array) -> tuple[LinearParams, Array]:
        """Scores the held-out rows alone."""
        found, features = self._shrunken(data), data.features
        anchor, values, _ = features.centred()
        offset = features.offset + anchor * features.scale - found.centre
        factor = jnp.where(features.mask, 1 / found.spread, 0)
        is_held = (data.weight == 0) & (jnp.arange(len(values)) < data.own_size()[0])
        task = values, features.scale * factor, offset * factor, is_held, found.difference
        projected, squares = _along_thresholds(task, found.threshold)
        params = found.params(squares)
        projected = jnp.pad(projected * found.slope, ((0, 0), (data.n_classes - len(squares), 0)))
        return params, projected + params.linear.intercept

    def _shrunken(self, data: TrainingSet) -> _Shrunken:
        stats = moments(data)
        deviation = jnp.sqrt(stats.pooled_variance())
        spread = deviation + quantile(deviation, data.features.mask, self.fudge_quantile)
        spread = jnp.where(spread > 0, spread, jnp.sqrt(stats.noise_variance()))
        total = stats.count.sum()
        m = jnp.sqrt(ratio(total - stats.count, total * stats.count))

        # With two classes the first's differences are minus the second's, and need no work.
        rows = slice(1, 2) if data.n_classes == 2 else slice(None)
        difference = stats.deviation[rows] * ratio(1.0, m[rows, None]) / spread
        threshold = self.threshold * (jnp.abs(difference).max() if self.relative else 1)
        threshold = jnp.asarray(threshold, difference.dtype)
        slope, priors = m.sum()[None] if data.n_classes == 2 else m, self.log_priors(stats.count)
        return _Shrunken(difference, threshold, spread, stats.mean, m, slope, priors)


def _shrink(difference: Array, threshold: Array) -> Array:
    return difference - jnp.clip(difference, -threshold, threshold)


@as_one_path
@one_lane_at_a_time
def _along_thresholds(
    task: tuple[Array, ...], thresholds: Array
) -> tuple[Float[Array, "thresholds n rows"], Float[Array, "thresholds rows"]]:
    """The shrunken differences' products with the held-out samples, and their sums of squares.

    Both come from one matrix product, since s^2 = s d - threshold |s|.
    """
    values, scale, offset, is_held, difference = task
    shrunken = _shrink(difference, thresholds[:, None, None])
    held, at_once = jnp.argsort(~is_held, stable=True), math.ceil(_HELD_OUT_SHARE * len(values))

    def add(block: Array, last: tuple[Array, Array]) -> tuple[Array, Array]:
        own = jax.lax.dynamic_slice_in_dim(held, block * at_once, at_once)
        samples = values.at[own].get(mode="promise_in_bounds") * scale + offset
        products = matmul(shrunken, jnp.vstack([samples, difference, jnp.sign(difference)]).T)
        extra = jnp.split(products[..., at_once:], 2, axis=2)
        whole, size = (jnp.diagonal(part, axis1=1, axis2=2) for part in extra)
        projected = last[0].at[:, own].set(products[..., :at_once].swapaxes(1, 2))
        return projected, whole - thresholds[:, None] * size

    blank = jnp.zeros((len(thresholds), len(values), len(difference)), values.dtype)
    blocks = jnp.maximum(-(-is_held.sum() // at_once), 1)
    return jax.lax.fori_loop(0, blocks, add, (blank, blank[:, 0]))
