"""Logistic, Cox or least-squares regression with a ridge, lasso or elastic-net penalty."""

from typing import Any, ClassVar, NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import COUNT, POSITIVE, Range, hyper, static
from jsig.core.contracts import EVERY_OUTCOME, Problem, Problems, Summary
from jsig.core.covariates import CovariateEffect, Terms, as_scores
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.per_class import LearnerWithClassWeights
from jsig.learners.linear import Linear, LinearModel
from jsig.learners.row_space import centred_design, solve_ridge
from jsig.numerics.linalg import matmul
from jsig.numerics.scattered import Scattered, formed
from jsig.numerics.solvers.implicit import constant, with_derivative
from jsig.numerics.solvers.newton import Likelihood
from jsig.numerics.solvers.sparse_path import Design, Path, Task, set_sizes, solve_path
from jsig.numerics.solvers.stationary import Optimum, penalized_optimum
from jsig.numerics.solvers.stretch import Stops

NOT_CONVERGED = Problem(
    "the penalized regression did not converge. Raise the penalty, and standardize the features"
)
TOO_DENSE = Problem(
    "the penalty leaves more non-zero coefficients than the solver has room for. Raise the "
    "penalty or the L1 share, select features first, or use jsig.ridge",
    "error",
)
SATURATED = Problem(
    "the Cox model came to more features than events, so its path ended before the penalty that "
    "was asked for. `choices` has the lambda at which it did",
    "note",
    only_if_chosen=True,
)

# No finite ridge penalty empties the model; glmnet starts its path as if for this L1 share.
_LEAST_L1_SHARE = 1e-3
_FEWEST_GENES_AT_END, _END_OF_SIZED_PATH = 20, 0.01


class PenalizedParams(NamedTuple):
    linear: Linear
    spread: Float[Array, " p"]
    penalty: Float[Array, ""]  # glmnet's lambda
    converged: Bool[Array, ""]
    has_room: Bool[Array, ""]
    covariates: CovariateEffect | None = None
    has_ended: Bool[Array, ""] | None = None


def linear_model(data: TrainingSet, design: Design, slopes: Any, intercepts: Array) -> Linear:
    """A solution in the coordinates of `design`, as scores of the features."""
    features = data.features
    centre = (design.centre + features.centred().anchor) * features.scale + features.offset
    factor = design.factor / features.scale
    if isinstance(slopes, Scattered):
        slopes = slopes._replace(factor=slopes.factor * factor)
    else:
        slopes *= factor
    return Linear(slopes, jnp.where(features.mask, centre, 0), intercepts)


class _Posed(NamedTuple):
    data: TrainingSet
    design: Design
    spread: Float[Array, " p"]
    terms: Terms
    likelihood: Likelihood
    null: Float[Array, "rows terms"]  # the fit without features
    beyond_null: Likelihood
    penalty: Float[Array, ""]  # in the likelihood's unit

    def task(self, l1_share: Any) -> Task:
        share = jnp.asarray(l1_share, self.penalty.dtype)
        return Task(self.design, self.beyond_null, share, self.terms.rows, self.terms.penalty)

    def scores(self, beyond_null: Array) -> Array:
        predictor = beyond_null + matmul(self.null, self.terms.rows)
        return as_scores(self.data, self.likelihood, predictor)

    def params(
        self, slopes: Any, of_terms: Array, converged: Array, has_room: Array
    ) -> PenalizedParams:
        intercepts, effect = self.terms.effects(self.data, self.likelihood, self.null + of_terms)
        unit = self.likelihood.unit
        linear = linear_model(self.data, self.design, slopes, intercepts)
        return PenalizedParams(
            linear, self.spread, self.penalty * unit, converged, has_room, effect
        )


class _Penalized(LinearModel, LearnerWithClassWeights):
    penalty: float = hyper(simpler="larger", range=POSITIVE)
    relative: bool = static(default=False, choices=(False, True), kw_only=True)
    standardize: bool = static(default=True, choices=(False, True), kw_only=True)
    ties: str | None = static(default=None, choices=("breslow", "efron"), kw_only=True)

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def takes_covariates(self) -> bool:
        return True

    def _l1_share(self) -> Any:
        raise NotImplementedError

    def _posed(self, data: TrainingSet) -> _Posed:
        weighted = self.weighted(data)
        design, spread = centred_design(weighted, standardize=self.standardize)
        terms, likelihood = Terms.of(weighted), data.outcome.likelihood(weighted, self.ties)
        null, beyond_null = jnp.zeros_like(likelihood.base), likelihood
        if terms.mean is not None:
            null = terms.fit(likelihood).coefficients
            beyond_null = likelihood.shifted(matmul(null, terms.rows))
        penalty = jnp.asarray(self.penalty, spread.dtype)
        if self.relative:
            steepest = design.null_slopes(beyond_null).max()
            penalty *= steepest / jnp.maximum(self._l1_share(), _LEAST_L1_SHARE)
        else:
            penalty /= likelihood.unit
        return _Posed(data, design, spread, terms, likelihood, null, beyond_null, penalty)

    def scores(self, params: PenalizedParams, features: Features) -> Array:
        scores = params.linear.scores(features)
        return scores + params.covariates.on(features) if params.covariates else scores

    def summary(self, params: PenalizedParams) -> Summary:
        return Summary(covariate_slopes=params.covariates.slopes if params.covariates else None)

    def problems(self, params: PenalizedParams) -> Problems:
        found = {NOT_CONVERGED: params.has_room & ~params.converged, TOO_DENSE: ~params.has_room}
        return found if params.has_ended is None else found | {SATURATED: params.has_ended}

    def choices(self, params: PenalizedParams) -> dict[str, Array]:
        return {f"{self.name}.lambda": params.penalty} if self.relative else {}


class Ridge(_Penalized, name="ridge"):
    """Regression with an L2 penalty: `elastic_net` with an L1 share of 0.

    It is solved in as many dimensions as there are samples, and all the penalties of a grid
    share that reduction.

    Args:
        penalty: glmnet's lambda, with `alpha = 0`.
        relative: Take `penalty` as a share of the value at which glmnet starts its path on the
            fit's own training rows.
        standardize: As for `elastic_net`.
        ties: As for `elastic_net`.
        class_weight: As for `svm`.
    """

    penalty: float = hyper(default=1.0, simpler="larger", range=POSITIVE)

    def _l1_share(self) -> float:
        return 0.0

    def _solve(self, posed: _Posed) -> tuple[Optimum, Array]:
        optimum, found = solve_ridge(posed.task(0.0), posed.penalty, posed.likelihood.weight, 0.03)
        return optimum, found.converged

    def fit(self, data: TrainingSet, key: Array) -> PenalizedParams:
        posed = self._posed(data)
        optimum, converged = self._solve(posed)
        slopes = optimum.slopes * posed.likelihood.unit
        return posed.params(slopes, optimum.of_terms, converged, jnp.asarray(True))

    def fit_and_score(self, data: TrainingSet, key: Array) -> tuple[Array, Problems]:
        """Without going back to a coefficient for each gene and penalty."""
        posed = self._posed(data)
        optimum, converged = self._solve(posed)
        return posed.scores(optimum.predictor), {NOT_CONVERGED: ~converged}


def _as_optimum(path: Path, inputs: tuple[Task, Array]) -> tuple[Array, Array, Array]:
    """Where a limit on the features ended the path, the penalty that it came to is held still."""
    task, asked = inputs
    ones = jnp.ones((len(path.predictor), len(task.design.factor)), asked.dtype)
    slopes = Scattered(path.places, path.coefficients, ones).dense()
    penalty = jnp.where(path.penalty > asked, path.penalty, asked)
    found = penalized_optimum(Optimum(slopes, path.of_terms, path.predictor), (task, penalty))
    coefficients = jnp.where(path.coefficients != 0, found.slopes.ravel()[path.places], 0)
    return coefficients, found.of_terms, found.predictor


class Sparse(_Penalized):
    penalty: float = hyper(default=0.05, simpler="larger", range=POSITIVE)

    _is_path: ClassVar[bool] = True

    def fit(self, data: TrainingSet, key: Array) -> PenalizedParams:
        return self._fit_with_scores(data, key)[0]

    def _fit_with_scores(self, data: TrainingSet, key: Array) -> tuple[PenalizedParams, Array]:
        return formed(self._draft(data, key))

    def _draft(self, data: TrainingSet, key: Array) -> tuple[PenalizedParams, Array]:
        posed = self._posed(data)
        (n, width), rows = posed.design.values.shape, len(posed.null)
        task, most = posed.task(self._l1_share()), vars(self)["max_features"]
        is_limited = most is not None
        if is_limited:
            most = most - 0.5
        elif self.relative and (events := data.outcome.events(data)) is not None:
            count = jnp.maximum(events.sum(), (events > 0).sum())
            most = jnp.maximum(count, _FEWEST_GENES_AT_END) / task.l1_share
        stop = Stops(posed.penalty, None if most is None else jnp.asarray(most))
        sizes = set_sizes(n, width, rows, is_lasso=isinstance(self, Lasso))
        path = solve_path(*constant((task, stop)), sizes)
        found = path.coefficients, path.of_terms, path.predictor
        values, of_terms, predictor = with_derivative(
            found, _as_optimum, path, (task, posed.penalty)
        )
        unit = jnp.full((rows, width), posed.likelihood.unit, values.dtype)
        params = posed.params(
            Scattered(path.places, values, unit), of_terms, path.converged, path.reached
        )
        scores = posed.scores(predictor)
        if most is None:
            return params, scores
        has_ended = None if is_limited else path.penalty > posed.penalty
        penalty = path.penalty * posed.likelihood.unit
        return params._replace(penalty=penalty, has_ended=has_ended), scores

    def sized(self, count: Any) -> Self:
        """This learner with the penalty at which it has about `count` features."""
        return self.replace(penalty=_END_OF_SIZED_PATH, relative=True, max_features=count)


class Lasso(Sparse, name="lasso"):
    """Regression with an L1 penalty: `elastic_net` with an L1 share of 1.

    Args:
        penalty: glmnet's lambda, with `alpha = 1`. A grid is solved as one path.
        max_features: As for `elastic_net`.
        relative: As for `elastic_net`.
        standardize: As for `elastic_net`.
        ties: As for `elastic_net`.
        class_weight: As for `svm`.
    """

    max_features: int | None = hyper(default=None, simpler="smaller", range=COUNT)

    def _l1_share(self) -> float:
        return 1.0


class ElasticNet(Sparse, name="elastic_net"):
    """Logistic, Cox or least-squares regression with the elastic-net penalty, as in glmnet.

    Minimises the weighted mean loss plus penalty (a |b|_1 + (1 - a) |b|^2 / 2), where a is
    `l1_share` (Friedman, Hastie and Tibshirani 2010). The outcome sets the loss. As in glmnet,
    the L2 part is divided by the standard deviation of a continuous outcome. Intercepts and
    covariates are not penalized. Unused genes have coefficient exactly 0, and the optimality
    conditions are checked over all features.
    A penalty that fills the working set, of over n coefficients a class for the lasso and 4 n
    (or 4 million / n in all) otherwise, is an error.

    Args:
        penalty: glmnet's lambda. A grid is solved as one path, each fit starting from the last.
        l1_share: glmnet's alpha. Lower values keep more of a group of correlated genes.
        max_features: End the path sooner, at the first model with this many features or more.
        relative: Take `penalty` as a share of the smallest that leaves no gene on the fit's own
            training rows. `choices` then gives the lambda that it came to. For survival such a
            path ends once it has more genes than events over `l1_share`, and more than 20 over it.
        standardize: Penalize the coefficients of features scaled to variance 1, as glmnet does
            by default. Coefficients are reported in the features' own units either way.
        ties: For survival: "breslow", as in glmnet, or "efron", as in R's `coxph`. By default
            Breslow's rule, unless the verbs find the times heavily tied. Under Efron's a row of
            weight 2 is one event, and two copies of it are a tie.
        class_weight: As for `svm`.
    """

    l1_share: float = hyper(default=0.5, simpler="larger", range=Range(_LEAST_L1_SHARE, 1))
    max_features: int | None = hyper(default=None, simpler="smaller", range=COUNT)

    def _l1_share(self) -> float:
        return self.l1_share
