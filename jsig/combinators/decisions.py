"""From probabilities to calls: by costs and prevalence, or for a target specificity."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsig.combinators.calibration import Calibrate, ScoreMapped, ScoreMappedParams, for_calls_alone
from jsig.combinators.chain import Chain
from jsig.combinators.costs import CostsAndPrevalence, CostTable, as_prevalence
from jsig.combinators.inner import held_out_scores
from jsig.combinators.platt import ScoreMap
from jsig.combinators.temperature import fit_temperature
from jsig.core.component import Range, hyper, nested
from jsig.core.contracts import IMPOSSIBLE, Problem, Problems, add_problems
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.per_class import PerClass
from jsig.core.plans import KFold, Plan, require_plan
from jsig.numerics.keys import side_key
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


class MinimumRisk(ScoreMapped, CostsAndPrevalence, name="minimum_risk"):
    """Call the class whose expected cost is least, in the population where the test is used.

    The learner's probabilities are moved from the training shares to `prevalence` by Bayes'
    rule. Costs change the call and never the probabilities, so the call need not be the likeliest
    class. `predict_details` gives each call's `posterior` and its `expected_cost`.

    A learner that gives margins is calibrated first. So is one with priors or class weights of
    its own, if a prevalence is given.

    Args:
        learner: Any learner.
        costs: A dict from a class to the cost of missing it, or from a (true, predicted) pair to
            its cost; other mistakes cost 1 and right calls 0. Or a square table with a row for
            each true class: a DataFrame, or nested lists in sorted class order.
        prevalence: The share of the positive class, or of each class as a dict or a list.
    """

    costs: Any = nested(CostTable.of, default=None, kw_only=True)
    prevalence: Any = nested(as_prevalence, default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.costs is None and self.prevalence is None:
            raise ValueError("minimum_risk needs costs=, prevalence= or both.")
        has_own_shares = any(isinstance(part, PerClass) for part in self.learner.walk())
        is_shifted = has_own_shares and self.prevalence is not None
        is_calibrated = isinstance(self.learner, Calibrate) and not self.learner.keep_labels
        if self.learner.gives_margins() or (is_shifted and not is_calibrated):
            vars(self)["learner"] = Calibrate(self.learner)

    def has_decision_rule(self) -> bool:
        return True

    def fit(self, data: TrainingSet, key: Array) -> MinimumRiskParams:
        count = data.class_counts()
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

    def described(
        self, params: MinimumRiskParams, features: Sequence[str], classes: Sequence[str]
    ) -> list[str]:
        rule = ["The call is the class of least expected cost."] * (self.costs is not None)
        if rule and len(classes) == 2:
            rule = [_in_words(classes[1], float(self._cut_off(params)), classes)]
        return [*super().described(params, features, classes), *rule]

    def _cut_off(self, params: MinimumRiskParams) -> Array:
        (cleared, alarm), (missed, found) = params.costs
        return ratio(alarm - cleared, alarm - cleared + missed - found, 1.0)


class AtSpecificity(ScoreMapped, name="at_specificity"):
    """Call the positive class only above a threshold that gives a target specificity.

    The learner is refitted on inner folds. Of the m patients outside the positive class, the
    threshold lies just above the held-out score of rank ceil(specificity (m + 1)), which a new
    such patient exceeds with a chance of at most 1 - specificity. The threshold changes the call
    and never the probabilities: it is printed as the `cut_off` on the positive class's.

    Args:
        learner: Any learner.
        specificity: The share of patients outside the positive class to be cleared.
        plan: How to resample the training rows.
    """

    specificity: float = hyper(default=0.9, simpler="larger", range=Range(0, 1, above_low=True))
    plan: Plan = nested(require_plan, default=KFold(10))

    def has_decision_rule(self) -> bool:
        return True

    def is_calibrated(self) -> bool:
        return self.learner.gives_margins() or super().is_calibrated()

    def fit(self, data: TrainingSet, key: Array) -> ScoreMappedParams:
        quick, fitted = for_calls_alone(self.learner, data.outcome), self.learner.fit(data, key)
        scores, fold, problems = held_out_scores(quick, self.plan, data, side_key(key, 2))
        if quick is not self.learner:
            calibrated = fitted.parts[0] if isinstance(self.learner, Chain) else fitted
            scores = calibrated.score_map.scores(scores)
        scale = ScoreMap.identity(data.n_classes)
        if self.learner.gives_margins():
            scale = fit_temperature(scores, fold, data)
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
        return ScoreMappedParams(fitted, scale._replace(offsets=offsets), problems)

    def probability_scores(self, params: ScoreMappedParams, features: Features) -> Array:
        scale = params.score_map._replace(offsets=0 * params.score_map.offsets)
        return super().probability_scores(params._replace(score_map=scale), features)

    def choices(self, params: ScoreMappedParams) -> dict[str, Array]:
        cut_off = jax.nn.sigmoid(-params.score_map.offsets.sum())
        return super().choices(params) | {f"{self.name}.cut_off": cut_off}

    def described(
        self, params: ScoreMappedParams, features: Sequence[str], classes: Sequence[str]
    ) -> list[str]:
        offsets = np.asarray(params.score_map.offsets, float)
        cut_off = np.exp(-np.logaddexp(0, offsets.sum()))
        rule = _in_words(classes[np.abs(offsets).argmax()], cut_off, classes)
        return [*super().described(params, features, classes), rule]


def _in_words(called: str, cut_off: float, classes: Sequence[str]) -> str:
    among = " among the two, against the likeliest other class," * (len(classes) > 2)
    shown = f"{cut_off:.3g}" if cut_off < 0.999 else f"1 - {1 - cut_off:.2g}"
    return f"The call is {called} if its probability{among} is above the cut-off of {shown}."
