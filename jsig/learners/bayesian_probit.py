"""Probit regression on singular factors, with the whole posterior."""

import functools
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.combinators.reductions import named_by_task
from jsig.core.component import POSITIVE, Range, hyper, static
from jsig.core.contracts import Problem, Problems, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.learners.latent import (
    LatentClassifier,
    LatentParams,
    linear_latent,
    probit_log_odds,
    scores_of_tasks,
    training_rows,
)
from jsig.numerics.batching import one_lane_at_a_time
from jsig.numerics.linalg import matmul, principal_axes, ratio
from jsig.numerics.solvers.chains import diagnose
from jsig.numerics.solvers.gibbs import sample_probit
from jsig.numerics.solvers.normal_tails import probit_scores

_HIGHEST_R_HAT, _FEWEST_EFFECTIVE_DRAWS = 1.1, 50
CHAINS_DID_NOT_MIX = Problem(
    f"bayesian_probit's chains did not mix (R-hat above {_HIGHEST_R_HAT}, or under "
    f"{_FEWEST_EFFECTIVE_DRAWS} effective draws). Raise its thinning or its draws"
)


class PosteriorParams(NamedTuple):
    """Each draw is an intercept, then a coefficient for each axis."""

    axes: Float[Array, "r p"]
    draws: Float[Array, "tasks chains draws r+1"]
    summary: Float[Array, "tasks r+1"]  # the draw that `relevance` reports: the posterior mean
    problems: Problems
    positive: Array


class BayesianProbit(LatentClassifier, name="bayesian_probit"):
    """Bayesian probit regression on singular factors (West et al. 2001, Spang et al. 2002).

    The m standardized genes are rotated onto their singular vectors v_j, and

        P(y = 1 | x) = Phi(gamma_0 + scale sum_j gamma_j x . v_j / sqrt(m)),
        gamma_j ~ N(0, 1 / lambda_j),  lambda_j ~ Gamma(1, 1).

    Gibbs sampling gives the posterior, and probabilities are its means. `predict_details` gives
    each sample's credible interval (`lower`, `upper`), `r_hat` and `effective_draws`;
    `jsig.posterior_weights` gives the same for each gene. Select genes first, as with `top_k`.

    Args:
        scale: The prior's typical size of the latent function; larger trusts the data more.
        level: The probability that a credible interval holds.
        chains: How many chains run side by side.
        draws: How many draws each chain keeps, after a warm-up a quarter as long.
        thinning: How many sweeps lie between two kept draws; as many again for every 200 rows.
        class_weight: As for `svm`.
    """

    scale: float = hyper(default=1.0, simpler="smaller", range=POSITIVE)
    level: float = static(default=0.9, range=Range(0, 1, above_low=True), kw_only=True)
    chains: int = static(default=4, range=Range(1, 64, integer=True), kw_only=True)
    draws: int = static(default=250, range=Range(8, 100_000, integer=True), kw_only=True)
    thinning: int = static(default=10, range=Range(1, 1000, integer=True), kw_only=True)

    _is_stepwise: ClassVar[bool] = True  # a fit is a great many small products

    def is_padding_invariant(self, rows: int, columns: int) -> bool:
        return False  # the number and the signs of the factors decide what the chains draw

    def fit_tasks(self, data: TrainingSet, signs: Array, key: Array) -> PosteriorParams:
        rows = training_rows(data)
        squares, axes = principal_axes(rows * jnp.sqrt(data.weight)[:, None])
        size = self.scale * ratio(1.0, jnp.sqrt(data.features.mask.sum(dtype=rows.dtype)))
        axes = jnp.where((squares > 0)[:, None] & data.features.mask, size * axes, 0)
        factors = jnp.pad(matmul(axes, rows.T), ((1, 0), (0, 0)), constant_values=1)
        sample = functools.partial(
            sample_probit, chains=self.chains, draws=self.draws, thinning=self.thinning
        )
        draws = jax.vmap(one_lane_at_a_time(sample), (None, 0, None, None))(
            factors, signs, data.weight, key
        )
        r_hat, effective = jax.vmap(diagnose)(draws)
        mixed = ((r_hat <= _HIGHEST_R_HAT) & (effective >= _FEWEST_EFFECTIVE_DRAWS)).all(axis=1)
        mean, problems = draws.mean(axis=(1, 2)), {CHAINS_DID_NOT_MIX: ~mixed}
        return PosteriorParams(axes, draws, mean, problems, jnp.int32(data.positive))

    def _latent(self, fitted: PosteriorParams, features: Features) -> Array:
        """By task, chain, draw and row."""
        factors = linear_latent(fitted.axes, features)
        return fitted.draws[..., :1] + matmul(fitted.draws[..., 1:], factors.T)

    def log_odds_of_tasks(self, fitted: PosteriorParams, features: Features) -> Array:
        sides = jax.nn.logsumexp(probit_scores(self._latent(fitted, features)), axis=(1, 2))
        return (sides[..., 1] - sides[..., 0]).T

    def details(self, params: LatentParams, features: Features) -> dict[str, Array]:
        latent = self._latent(params.fitted, self.standardized(params, features))
        tasks, _, _, rows = latent.shape
        log_odds = probit_log_odds(latent).reshape(tasks, -1).T
        proba = jax.nn.softmax(scores_of_tasks(log_odds, params.present))
        proba = proba[:, params.fitted.positive, None] if tasks == 1 else proba
        tails = jnp.array([1 - self.level, 1 + self.level]) / 2
        lower, upper = jnp.quantile(proba.T.reshape(tasks, -1, rows), tails, axis=1)
        return named_by_task(
            {"lower": lower, "upper": upper} | jax.vmap(diagnose)(latent)._asdict()
        )

    def relevance_of_tasks(self, fitted: PosteriorParams, features: Features) -> Relevance:
        slopes = matmul(fitted.summary[:, 1:], fitted.axes)
        return Relevance.of(jnp.broadcast_to(features.mask, slopes.shape), jnp.abs(slopes), slopes)
