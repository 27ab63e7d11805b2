"""Bayes' rule on class densities that need not be Gaussian."""

import functools
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import COUNT, POSITIVE, hyper, static, upper_bound
from jsig.core.contracts import IMPOSSIBLE, Problem, Problems, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.moments import Moments, moments
from jsig.core.per_class import LearnerWithClassWeights
from jsig.numerics.batching import map_in_lanes
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.mixture import Mixture, fit_mixture

GMM_NOT_CONVERGED = Problem("gmm did not converge. Use fewer components, or a larger prior_rows")

_MOST_FEATURES_FOR_FULL = 500
_LEAST_DENSITY, _CELLS_AT_ONCE = 1e-12, 2**16


class Frame(NamedTuple):
    """Features in units of their spread within the classes, and the classes' priors."""

    centre: Float[Array, " p"]
    spread: Float[Array, " p"]
    used: Bool[Array, " p"]
    separation: Float[Array, " p"]
    log_prior: Float[Array, " classes"]

    def rows(self, features: Features) -> Float[Array, "n p"]:
        return jnp.where(self.used, (features.dense() - self.centre) / self.spread, 0)

    def posterior(self, log_density: Float[Array, "n classes"]) -> Float[Array, "n classes"]:
        return jnp.where(self.log_prior > IMPOSSIBLE, self.log_prior + log_density, IMPOSSIBLE)


class GMMParams(NamedTuple):
    frame: Frame
    mixtures: Mixture  # one for each class
    problems: Problems


class KernelDensities(NamedTuple):
    frame: Frame
    rows: Float[Array, "n p"]
    sharpness: Float[Array, "n p"]  # 1 / bandwidth, that of the row's class
    shares: Float[Array, "classes n"]


class _DensityClassifier(LearnerWithClassWeights):
    def frame(self, data: TrainingSet, stats: Moments) -> Frame:
        spread = jnp.sqrt(stats.noise_variance())
        separation = jnp.sqrt(ratio(stats.between_squares, stats.count.sum())) / spread
        count = self.weighted(data).class_counts()
        log_prior = jnp.where(count > 0, jnp.log(count / count.sum()), IMPOSSIBLE)
        return Frame(stats.mean, spread, stats.varies, separation, log_prior)

    def relevance(self, params: GMMParams | KernelDensities, features: Features) -> Relevance:
        return Relevance.of(params.frame.used, params.frame.separation)


class GMM(_DensityClassifier, name="gmm"):
    """A mixture of Gaussians for each class, fitted by EM: for diseases that have subtypes.

    EM starts from slices across the class's first principal component, so no key is involved.

    Args:
        components: Gaussians in each class.
        prior_rows: Each covariance is estimated as if from this many more rows with the pooled
            variance of each feature, which keeps a component from collapsing on one sample.
        covariance: "diagonal", or "full" for at most 500 features.
        max_components: The largest `components`; needed only when that is a traced value.
        class_weight: Multiplies each class's prior; given as for `svm`.
    """

    components: int = hyper(default=2, simpler="smaller", range=COUNT)
    prior_rows: float = hyper(default=2.0, simpler="larger", range=POSITIVE)
    covariance: str = static(default="diagonal", choices=("diagonal", "full"), kw_only=True)
    max_components: int = upper_bound("components")

    has_gradient: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> GMMParams:
        full, width = self.covariance == "full", data.features.width
        if full and width > _MOST_FEATURES_FOR_FULL:
            raise ValueError(
                f"gmm with full covariances takes at most {_MOST_FEATURES_FOR_FULL} features, not "
                f"{width:,}. Select some first, as with jsig.top_k, or use covariance='diagonal'."
            )
        frame = self.frame(data, moments(data))
        rows, is_open = frame.rows(data.features), jnp.arange(self.max_components) < self.components
        each_class = jax.vmap(
            functools.partial(fit_mixture, full=full), (None, 0, None, None, None)
        )
        mixtures, converged = each_class(
            rows,
            data.class_weights(),
            frame.used,
            is_open,
            jnp.asarray(self.prior_rows, rows.dtype),
        )
        return GMMParams(frame, mixtures, {GMM_NOT_CONVERGED: ~converged.all()})

    def scores(self, params: GMMParams, features: Features) -> Array:
        rows, used = params.frame.rows(features), params.frame.used
        joint = jax.lax.map(lambda mixture: mixture.log_joint(rows, used), params.mixtures)
        return params.frame.posterior(jax.nn.logsumexp(joint, axis=1).T)


class KernelNaiveBayes(_DensityClassifier, name="kernel_naive_bayes"):
    """Naive Bayes with a Gaussian kernel density for each feature (John and Langley 1995).

    It follows skewed and bimodal genes. Each density is kept above 1e-12 per pooled standard
    deviation, so a value far from every class counts for none of them.

    Args:
        bandwidth: A multiple of Scott's rule, which is the class's standard deviation times its
            size to the power -1/5. Where a class does not vary, it takes the pooled deviation.
        class_weight: Multiplies each class's prior; given as for `svm`.
    """

    bandwidth: float = hyper(default=1.0, simpler="larger", range=POSITIVE)

    def fit(self, data: TrainingSet, key: Array) -> KernelDensities:
        stats = moments(data)
        frame, size = self.frame(data, stats), stats.count[:, None]
        narrowness = ratio(frame.spread, jnp.sqrt(stats.class_variance()), 1.0)
        sharpness = narrowness * jnp.maximum(size, 1) ** 0.2 / self.bandwidth
        rows = jnp.where((data.weight > 0)[:, None], frame.rows(data.features), 0)
        return KernelDensities(frame, rows, sharpness[data.y], ratio(data.class_weights(), size))

    def scores(self, params: KernelDensities, features: Features) -> Array:
        def log_density(sample: Array) -> Array:
            distance = (sample - params.rows) * params.sharpness
            density = matmul(params.shares, params.sharpness * jnp.exp(-(distance**2) / 2))
            terms = jnp.log(density / jnp.sqrt(2 * jnp.pi) + _LEAST_DENSITY)
            return jnp.where(params.frame.used, terms - terms.max(axis=0), 0).sum(axis=1)

        samples, lanes = params.frame.rows(features), _CELLS_AT_ONCE // params.rows.size
        return params.frame.posterior(map_in_lanes(log_density, samples, lanes))
