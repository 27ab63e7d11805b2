"""Golub's weighted voting."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.moments import moments
from jsig.core.per_class import LearnerWithPriors
from jsig.learners.linear import Linear, LinearModel
from jsig.numerics.linalg import ratio
from jsig.steps.contrasts import one_against_rest


class Votes(NamedTuple):
    linear: Linear
    spread: Float[Array, " p"]
    weight: Float[Array, "classes p"]
    boundary: Float[Array, "classes p"]


class WeightedVoting(LinearModel, LearnerWithPriors, name="weighted_voting"):
    """Weighted voting (Golub et al. 1999).

    Gene j casts the vote a_j (x_j - b_j) for a class against the rest, where a_j is its
    signal-to-noise ratio and b_j lies midway between the two means. The largest total wins.
    Posteriors take the totals as Gaussian with one variance, estimated on the training rows.

    `jsig.predict_details` gives the prediction strength: votes for the winner less votes
    against, over their sum. Golub et al. made no call below 0.3.

    Args:
        priors: As for `dlda`, but the default is equal priors, which is the published rule.
    """

    def fit(self, data: TrainingSet, key: Array) -> Votes:
        stats = moments(data)
        pair, spread = one_against_rest(stats), jnp.sqrt(stats.noise_variance())
        noise = pair.summed_deviations()
        weight = pair.gap / jnp.where(noise > 0, noise, spread)
        lean = -(weight * pair.midpoint).sum(axis=1)

        totals = moments(data.with_features(Features.of(data.features.project(weight, stats.mean))))
        margin = (weight * pair.gap).sum()
        # Both classes of a pair move, each by half the log odds.
        slope = ratio(margin, jnp.where(totals.varies, totals.noise_variance(), 0).sum()) / 2
        default_priors = (stats.count > 0).astype(weight.dtype)
        intercept = slope * lean + self.log_priors(default_priors)
        linear = Linear(slope * weight, stats.mean, intercept)
        return Votes(linear, spread, weight, stats.mean + pair.midpoint)

    def details(self, params: Votes, features: Features) -> dict[str, Array]:
        winner = params.linear.scores(features).argmax(axis=1)
        votes = params.weight[winner] * (features.dense() - params.boundary[winner])
        return {"strength": ratio(votes.sum(axis=1), jnp.abs(votes).sum(axis=1))}
