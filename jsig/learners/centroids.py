"""Nearest shrunken centroids."""

import jax.numpy as jnp
from jaxtyping import Array

from jsig.core.component import Range, hyper, static
from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.core.per_class import LearnerWithPriors
from jsig.learners.linear import Linear, LinearModel, LinearParams
from jsig.numerics.linalg import ratio
from jsig.numerics.quantiles import quantile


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

    def fit(self, data: TrainingSet, key: Array) -> LinearParams:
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
        shrunken = difference - jnp.clip(difference, -threshold, threshold)
        slope = m.sum() if data.n_classes == 2 else m[:, None]
        intercept = self.log_priors(stats.count) - m**2 * (shrunken**2).sum(axis=1) / 2
        return LinearParams(Linear(shrunken * (slope / spread), stats.mean, intercept), spread, {})
