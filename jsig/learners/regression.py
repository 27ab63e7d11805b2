"""Logistic and probit regression on a few features, by maximum likelihood."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.combinators.reductions import class_scores, task_signs
from jsig.core.component import Range, hyper
from jsig.core.contracts import Problem, Problems
from jsig.core.covariates import for_every_class
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.per_class import LearnerWithClassWeights
from jsig.learners.linear import Linear, LinearModel
from jsig.learners.penalized import linear_model
from jsig.learners.row_space import centred_design, solve_ridge
from jsig.numerics.solvers.likelihoods import Logistic, Probit
from jsig.numerics.solvers.newton import Solution
from jsig.numerics.solvers.normal_tails import log_cdf
from jsig.numerics.solvers.sparse_path import Task
from jsig.numerics.solvers.stationary import Optimum

SEPARATED = Problem(
    "the features separate some or all of the training rows by class, so no maximum-likelihood "
    "fit exists: coefficients and probabilities are too extreme. Use fewer features, or a penalty"
)
NOT_CONVERGED = Problem("the regression did not converge. Use fewer features, or a penalty")


Solver = Callable[[Logistic | Probit], tuple[Optimum, Solution]]


class RegressionParams(NamedTuple):
    linear: Linear
    spread: Float[Array, " p"]
    present: Bool[Array, " classes"]
    problems: Problems


class _Regression(LinearModel, LearnerWithClassWeights):
    penalty: float = hyper(default=0.0, simpler="larger", range=Range(0))

    def _solve(self, data: TrainingSet, solve: Solver) -> tuple[Optimum, Solution]:
        raise NotImplementedError

    def fit(self, data: TrainingSet, key: Array) -> RegressionParams:
        data = self.weighted(data)
        design, spread = centred_design(data, standardize=True)
        penalty, intercept = (
            jnp.asarray(self.penalty, spread.dtype),
            jnp.ones_like(data.weight)[None],
        )

        def solve(likelihood: Any) -> tuple[Optimum, Solution]:
            task = Task(
                design,
                likelihood,
                jnp.zeros((), spread.dtype),
                intercept,
                jnp.zeros(1, spread.dtype),
            )
            return solve_ridge(task, penalty, data.weight / data.weight.sum(), 1e-3)

        optimum, (_, converged, unbounded) = self._solve(data, solve)
        intercepts = for_every_class(data, optimum.of_terms.T)[0]
        linear = linear_model(data, design, optimum.slopes, intercepts)
        separated = unbounded & (self.penalty == 0)
        problems = {SEPARATED: separated, NOT_CONVERGED: ~converged & ~separated}
        return RegressionParams(linear, spread, data.class_counts() > 0, problems)


class LogisticRegression(_Regression, name="logistic"):
    """Binomial or multinomial logistic regression, as R's `glm` and `multinom`.

    It suits a few features. If they separate the classes, the verbs warn.

    Args:
        penalty: Above 0, a `ridge` penalty that keeps the fit finite under separation.
        class_weight: As for `svm`.
    """

    def _solve(self, data: TrainingSet, solve: Solver) -> tuple[Optimum, Solution]:
        optimum, found = solve(likelihood := Logistic.of(data.class_weights()))
        return optimum._replace(of_terms=optimum.of_terms + likelihood.base), found


class ProbitRegression(_Regression, name="probit_regression"):
    """Probit regression, P(class) = Phi(b0 + b . x), as R's `glm`. The coefficients are b.

    It suits a few features. If they separate the classes, the verbs warn. More than two classes
    are fitted one against the rest.

    Args:
        penalty: Above 0, a `ridge` penalty that keeps the fit finite under separation.
        class_weight: As for `svm`.
    """

    def _solve(self, data: TrainingSet, solve: Solver) -> tuple[Optimum, Solution]:
        def one_task(signs: Array) -> tuple[Optimum, Solution]:
            side, live = signs[data.y], data.weight > 0
            has_two_sides = (live & (side > 0)).any() & (live & (side < 0)).any()
            return solve(Probit(side[None], has_two_sides * data.weight / data.weight.sum()))

        signs = jnp.asarray(task_signs("one_vs_rest", data.n_classes), data.weight.dtype)
        optima, (points, converged, unbounded) = jax.vmap(one_task)(signs)
        found = Solution(points[:, 0], converged.all(), unbounded.any())
        return jax.tree.map(lambda part: part[:, 0], optima), found

    def scores(self, params: RegressionParams, features: Features) -> Array:
        latent = params.linear.scores(features)[:, -len(params.linear.coefficients) :]
        latent = jnp.where(params.present[-latent.shape[1] :], latent, 0)
        log_odds = log_cdf(latent) - log_cdf(-latent)
        return class_scores("one_vs_rest", log_odds, params.present, margins=False)
