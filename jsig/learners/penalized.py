"""Logistic regression with a ridge, lasso or elastic-net penalty, on glmnet's scale."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import Range, hyper, static
from jsig.core.contracts import IMPOSSIBLE, Problem, Problems, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.per_class import LearnerWithClassWeights
from jsig.learners.linear import Linear
from jsig.learners.row_space import RowSpace, centred_design
from jsig.numerics.linalg import matmul
from jsig.numerics.solvers.likelihoods import Logistic
from jsig.numerics.solvers.newton import Solution, minimise
from jsig.numerics.solvers.sparse_path import Design, set_sizes, solve_path

NOT_CONVERGED = Problem(
    "logistic regression did not converge. Raise the penalty, and standardize the features"
)
TOO_DENSE = Problem(
    "the penalty leaves more non-zero coefficients than the solver has room for. Raise the "
    "penalty or the L1 share, select genes first, or use jsig.ridge",
    "error",
)

# No finite ridge penalty empties the model; glmnet starts its path as if for this L1 share.
_LEAST_L1_SHARE = 1e-3
_POSITIVE = Range(0, above_low=True)


class PenalizedParams(NamedTuple):
    linear: Linear
    spread: Float[Array, " p"]
    penalty: Float[Array, ""]  # glmnet's lambda
    converged: Bool[Array, ""]
    has_room: Bool[Array, ""]


def linear_model(data: TrainingSet, design: Design, slopes: Array, intercepts: Array) -> Linear:
    """A solution in the coordinates of `design`, as class scores of the features."""
    features = data.features
    centre = (design.centre + features.centred().anchor) * features.scale + features.offset
    return Linear(
        slopes * (design.factor / features.scale),
        jnp.where(features.mask, centre, 0),
        _for_every_class(data, intercepts[None])[0],
    )


def _for_every_class(data: TrainingSet, predictor: Float[Array, "m rows"]) -> Array:
    scores = jnp.pad(predictor, ((0, 0), (data.n_classes - predictor.shape[1], 0)))
    return jnp.where(data.class_weights().sum(axis=1) > 0, scores, IMPOSSIBLE)


class _Penalized(LearnerWithClassWeights):
    penalty: float = hyper(simpler="larger", range=_POSITIVE)
    relative: bool = static(default=False, choices=(False, True), kw_only=True)
    standardize: bool = static(default=True, choices=(False, True), kw_only=True)

    def _l1_share(self) -> Any:
        raise NotImplementedError

    def _posed(self, data: TrainingSet) -> tuple[Design, Logistic, Array, Array]:
        """The design, the loss, the absolute penalty, and each feature's spread."""
        data = self.weighted(data)
        design, spread = centred_design(data, standardize=self.standardize)
        likelihood = Logistic.of(data.class_weights())
        penalty = jnp.asarray(self.penalty, spread.dtype)
        if self.relative:
            steepest = design.null_slopes(likelihood).max()
            penalty *= steepest / jnp.maximum(self._l1_share(), _LEAST_L1_SHARE)
        return design, likelihood, penalty, spread

    def scores(self, params: PenalizedParams, features: Features) -> Array:
        return params.linear.scores(features)

    def relevance(self, params: PenalizedParams, features: Features) -> Relevance:
        return params.linear.relevance(params.spread)

    def problems(self, params: PenalizedParams) -> Problems:
        return {NOT_CONVERGED: params.has_room & ~params.converged, TOO_DENSE: ~params.has_room}

    def choices(self, params: PenalizedParams) -> dict[str, Array]:
        return {f"{self.name}.lambda": params.penalty} if self.relative else {}


class Ridge(_Penalized, name="ridge"):
    """Logistic regression with an L2 penalty: `elastic_net` with an L1 share of 0.

    It is solved in as many dimensions as there are samples, and all the penalties of a grid
    share that reduction.

    Args:
        penalty: glmnet's lambda, with `alpha = 0`.
        relative: Take `penalty` as a share of the value at which glmnet starts its path on the
            fit's own training rows.
        standardize: As for `elastic_net`.
        class_weight: As for `svm`.
    """

    penalty: float = hyper(default=1.0, simpler="larger", range=_POSITIVE)

    def _l1_share(self) -> float:
        return 0.0

    def _solve(
        self, design: Design, likelihood: Logistic, penalty: Array
    ) -> tuple[RowSpace, Solution]:
        space = RowSpace.of(design, likelihood.weight)
        found = minimise(likelihood, space.coordinates, space.on_slopes(penalty), accuracy=0.03)
        return space, found

    def fit(self, data: TrainingSet, key: Array) -> PenalizedParams:
        design, likelihood, penalty, spread = self._posed(data)
        space, (point, converged, _) = self._solve(design, likelihood, penalty)
        linear = linear_model(
            data, design, space.slopes(point), point[:, 0] + likelihood.base[:, 0]
        )
        return PenalizedParams(linear, spread, penalty, converged, jnp.asarray(True))

    def fit_and_score(self, data: TrainingSet, key: Array) -> tuple[Array, Problems]:
        """Without going back to a coefficient for each gene and penalty."""
        design, likelihood, penalty, _ = self._posed(data)
        space, (point, converged, _) = self._solve(design, likelihood, penalty)
        predictor = matmul(point, space.coordinates) + likelihood.base
        return _for_every_class(data, predictor.T), {NOT_CONVERGED: ~converged}


class _Sparse(_Penalized):
    is_lasso: ClassVar[bool]

    def fit(self, data: TrainingSet, key: Array) -> PenalizedParams:
        design, likelihood, penalty, spread = self._posed(data)
        n, p = design.values.shape
        sizes = set_sizes(n, p, len(likelihood.base), is_lasso=self.is_lasso)
        share = jnp.asarray(self._l1_share(), penalty.dtype)
        slopes, intercepts, *outcome = solve_path(design, likelihood, share, penalty, sizes)
        linear = linear_model(data, design, slopes, intercepts + likelihood.base[:, 0])
        return PenalizedParams(linear, spread, penalty, *outcome)


class Lasso(_Sparse, name="lasso"):
    """Logistic regression with an L1 penalty: `elastic_net` with an L1 share of 1.

    Args:
        penalty: glmnet's lambda, with `alpha = 1`. A grid is solved as one path.
        relative: As for `elastic_net`.
        standardize: As for `elastic_net`.
        class_weight: As for `svm`.
    """

    penalty: float = hyper(default=0.05, simpler="larger", range=_POSITIVE)

    is_lasso: ClassVar[bool] = True

    def _l1_share(self) -> float:
        return 1.0


class ElasticNet(_Sparse, name="elastic_net"):
    """Binomial or multinomial logistic regression with the elastic-net penalty, as in glmnet.

    Minimises the weighted mean log loss plus penalty (a |b|_1 + (1 - a) |b|^2 / 2), where a is
    `l1_share` (Friedman, Hastie and Tibshirani 2010). Intercepts are not penalized. Unused genes
    have coefficient exactly 0, and the optimality conditions are checked over all features.

    Args:
        penalty: glmnet's lambda. A grid is solved as one path, each fit starting from the last.
        l1_share: glmnet's alpha. Lower values keep more of a group of correlated genes.
        relative: Take `penalty` as a share of the smallest that leaves no gene on the fit's own
            training rows. `choices` then gives the lambda that it came to.
        standardize: Penalize the coefficients of features scaled to variance 1, as glmnet does
            by default. Coefficients are reported in the features' own units either way.
        class_weight: As for `svm`.
    """

    penalty: float = hyper(default=0.05, simpler="larger", range=_POSITIVE)
    l1_share: float = hyper(default=0.5, simpler="larger", range=Range(_LEAST_L1_SHARE, 1))

    is_lasso: ClassVar[bool] = False

    def _l1_share(self) -> float:
        return self.l1_share
