"""From probabilities to calls: by costs and prevalence, or for a target specificity."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.combinators.calibration import Calibrate, Rescored, RescoredParams
from jsig.combinators.costs import Stakes
from jsig.combinators.platt import ScoreMap, fit_platt
from jsig.core.component import Range, hyper
from jsig.core.contracts import IMPOSSIBLE, Problem, Problems, Relevance, add_problems
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.per_class import PerClass
from jsig.core.plans import KFold, Plan, require_plan
from jsig.numerics.linalg import matmul, ratio

TOO_FEW_CONTROLS = Problem(
    "there were too few patients outside the positive class to assure the target specificity, "
    "which takes s / (1 - s) of them: 19 for 0.95. The threshold lies just above them all"
)


class MinimumRiskParams(NamedTuple):
    fitted: Any
    score_map: ScoreMap  # to log probabilities in the target population
    inner_problems: Problems
    costs: Float[Array, "true predicted"]


class MinimumRisk(Rescored, Stakes, name="minimum_risk"):
    """Call the class whose expected cost is least, in the population where the test is used.

    The learner's probabilities are moved from the training shares to `prevalence` by Bayes'
    rule. So that labels and probabilities still agree, `predict_proba` gives them weighted by
    what is at stake: q_k ~ sum_j p_j (max_l cost_jl - cost_jk), whose largest is the call of
    least risk. Without costs, q is p. `predict_details` gives each call's unweighted `posterior`
    and its `expected_cost`.

    A learner that gives margins is calibrated first. So is one with priors or class weights of
    its own, if a prevalence is given.

    Args:
        learner: Any learner.
        costs: A dict from a class to the cost of missing it, or from a (true, predicted) pair to
            its cost; other mistakes cost 1 and right calls 0. Or a square table with a row for
            each true class: a DataFrame, or nested lists in sorted class order.
        prevalence: The share of the positive class, or of each class as a dict or a list.
    """

    costs: Any = dataclasses.field(default=None, kw_only=True)
    prevalence: Any = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.costs is None and self.prevalence is None:
            raise ValueError("minimum_risk needs costs=, prevalence= or both.")
        has_own_shares = any(isinstance(part, PerClass) for part in self.learner.walk())
        is_shifted = has_own_shares and self.prevalence is not None
        is_calibrated = isinstance(self.learner, Calibrate)
        if self.learner.gives_margins() or (is_shifted and not is_calibrated):
            vars(self)["learner"] = Calibrate(self.learner)

    def fit(self, data: TrainingSet, key: Array) -> MinimumRiskParams:
        count = data.class_weights().sum(axis=1)
        offsets = jnp.log(ratio(self.shares(count, data.positive) * count.sum(), count, 1.0))
        shift, costs = ScoreMap(jnp.ones(()), offsets), self.cost_matrix(data.n_classes)
        return MinimumRiskParams(self.learner.fit(data, key), shift, {}, costs)

    def scores(self, params: MinimumRiskParams, features: Features) -> Array:
        log_proba = jax.nn.log_softmax(super().scores(params, features))
        gain = params.costs.max(axis=1, keepdims=True) - params.costs
        log_gain = jnp.where(gain > 0, jnp.log(gain), IMPOSSIBLE)
        return jnp.maximum(jax.nn.logsumexp(log_proba[:, :, None] + log_gain, axis=1), IMPOSSIBLE)

    def details(self, params: MinimumRiskParams, features: Features) -> dict[str, Array]:
        proba = jax.nn.softmax(super().scores(params, features))
        call = jnp.arange(len(proba)), self.scores(params, features).argmax(axis=1)
        own = {"posterior": proba[call], "expected_cost": matmul(proba, params.costs)[call]}
        return super().details(params, features) | own

    def relevance(self, params: MinimumRiskParams, features: Features) -> Relevance:
        relevance = super().relevance(params, features)
        # With more classes, costs can mix them, and the scores are then no longer linear.
        is_linear = self.costs is None or len(params.costs) == 2
        return relevance if is_linear else relevance._replace(coefficients=None)


class AtSpecificity(Rescored, name="at_specificity"):
    """Call the positive class only above a threshold that gives a target specificity.

    The learner is refitted on inner folds. Of the m patients outside the positive class, the
    threshold lies just above the held-out score of rank ceil(specificity (m + 1)), which a new
    such patient exceeds with a chance of at most 1 - specificity. The positive class's score is
    then shifted so that it is the most probable class exactly above the threshold.

    Args:
        learner: Any learner.
        specificity: The share of patients outside the positive class to be cleared.
        plan: How to resample the training rows.
    """

    specificity: float = hyper(default=0.9, simpler="larger", range=Range(0, 1, above_low=True))
    plan: Plan = KFold(10)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_plan(self.plan, self.name)

    def fit(self, data: TrainingSet, key: Array) -> RescoredParams:
        scores, fold, problems = self.held_out_scores(self.plan, data, key)
        scale = ScoreMap.identity(data.n_classes)
        if self.learner.gives_margins():
            scale = fit_platt(scores, fold, data, keep_labels=True)
        held = data.outcome.held_out_repeats(scale.scores(scores), fold, data)
        is_positive = jnp.arange(data.n_classes) == data.positive
        rival = jnp.where(is_positive, -jnp.inf, held.log_proba).max(axis=-1)
        lead = held.log_proba[..., data.positive] - rival
        # A fold that lacked a class says nothing about the threshold.
        counts = held.counts & (jnp.abs(lead) < -IMPOSSIBLE / 2)
        controls = counts & (held.y != data.positive)

        patients = jnp.maximum(controls.sum() / len(fold), 1)
        rank = jnp.ceil(self.specificity * (patients + 1) * (1 - 1e-6))
        position = jnp.ceil(jnp.minimum(rank, patients) * len(fold) - 0.5).astype(int) - 1
        bar = jnp.sort(jnp.where(controls, lead, jnp.inf), axis=None)[position]
        above = jnp.where(counts & (lead > bar), lead, jnp.inf).min()
        # Halfway to the next score, so that samples tied with the bar are cleared too.
        threshold = jnp.where(above < jnp.inf, (bar + above) / 2, bar + 1e-3 * (1 + jnp.abs(bar)))
        offsets = jnp.where(is_positive & (bar < jnp.inf), -threshold, 0)
        problems = add_problems([problems, {TOO_FEW_CONTROLS: rank > patients}])
        fitted = self.learner.fit(data, key)
        return RescoredParams(fitted, scale._replace(offsets=offsets), problems)
