"""Learners that wrap a learner and rescale its scores."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

import jax
from jaxtyping import Array

from jsig.combinators.best_of import BestOf
from jsig.combinators.chain import Chain
from jsig.combinators.inner import held_out_scores, out_of_fold
from jsig.combinators.platt import Resampling, ScoreMap, fit_platt, log_odds
from jsig.combinators.prevalidation import regressed
from jsig.combinators.temperature import fit_temperature
from jsig.core.component import nested, static
from jsig.core.contracts import EVERY_OUTCOME, Learner, Problems, add_problems, require_learner
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.plans import KFold, Plan, require_plan
from jsig.numerics.keys import side_key
from jsig.outcomes import Classes
from jsig.outcomes.outcome import Outcome


class ScoreMappedParams(NamedTuple):
    fitted: Any
    score_map: ScoreMap
    inner_problems: Problems


class ScoreMapped(Resampling):
    """Wraps `learner` and maps its scores. Parameters begin as those of `ScoreMappedParams`."""

    learner: Learner = nested(require_learner)

    takes_in_steps: ClassVar[bool] = True


class Calibrate(ScoreMapped, name="calibrate"):
    """Make a learner's probabilities match how often it is right (Platt 1999).

    The learner is refitted on inner folds, and the new class scores are `slope * scores +
    offsets`, by maximum likelihood on the rows held out. The slope stays positive. Steps that
    come before it in a `chain` move inside it, so gene selection is redone in those folds too.

    For survival or a value, it is a Cox or least-squares regression on the held-out scores. Any
    covariates enter that regression too, which is pre-validation (Tibshirani and Efron 2002): the
    verbs add covariates in this way to a learner that does not take them itself.

    Args:
        learner: Any learner. Naive Bayes and its kin are over-confident.
        plan: How to resample the training rows.
        keep_labels: Fit the slope alone, as `tune` does, so that no label changes. Validation
            then makes the extra fits only once probabilities are read. The verbs do this by
            themselves for learners that give margins, such as `svm`.
    """

    plan: Plan = nested(require_plan, default=KFold(5))
    keep_labels: bool = static(default=False, choices=(False, True), kw_only=True)

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def takes_covariates(self) -> bool:
        return not self.keep_labels or self.learner.takes_covariates()

    def has_decision_rule(self) -> bool:
        return self.keep_labels and super().has_decision_rule()

    def is_calibrated(self) -> bool:
        return True

    def passed_in(self, params: Any, features: Features) -> Features:
        return features if self.learner.takes_covariates() else features.beside(None)

    def details(self, params: ScoreMappedParams, features: Features) -> dict[str, Array]:
        """The ends of a credible interval move along with the probability that they are about."""
        details, slope = super().details(params, features), params.score_map.slope
        inner = self.learner.scores(params.fitted, self.passed_in(params, features))
        before, after = map(log_odds, (inner, self.scores(params, features)))
        for name, ends in details.items():
            side, _, code = name.partition(" ")
            if side in ("lower", "upper") and (code or self.keep_labels):
                at = int(code or 1)
                moved = after[:, at] + slope * (jax.scipy.special.logit(ends) - before[:, at])
                details[name] = jax.nn.sigmoid(moved)
        return details

    def fit(self, data: TrainingSet, key: Array) -> ScoreMappedParams:
        is_alone = self.keep_labels or data.features.covariates is None
        if not (is_alone and isinstance(data.outcome, Classes)):
            return self._prevalidated(data, key)
        # Folds of their own: those of a `tune` inside would repeat its selection bias.
        scores, fold, problems = held_out_scores(self.learner, self.plan, data, side_key(key, 2))
        # The same key as without calibration, so that a random learner gives the same fit.
        fitted, final = self.learner._fit_with_scores(data, key)
        if not self.keep_labels:
            return ScoreMappedParams(fitted, fit_platt(scores, fold, data), problems)
        scale = fit_temperature(scores, fold, data, final_scores=final)
        return ScoreMappedParams(fitted, scale, problems)

    def _prevalidated(self, data: TrainingSet, key: Array) -> ScoreMappedParams:
        learner = self.learner
        inner = data if learner.takes_covariates() else data.with_covariates(None)

        def trial(fold: TrainingSet, key: Array) -> tuple[Array, Problems, Any]:
            params = learner.fit(fold, key)
            scores = learner.scores(params, fold.features)
            return scores[None], learner.problems(params), (params, scores)

        # The final fit takes its turn after the folds, so that the learner is compiled once.
        scores, fold, problems, (fitted, final_scores) = out_of_fold(
            trial, 1, self.plan, inner, side_key(key, 2), key, most_lanes=1
        )
        score_map, of_map = regressed(scores[0], fold, data, final_scores)
        return ScoreMappedParams(fitted, score_map, add_problems([problems, of_map]))


def with_probabilities(learner: Learner, outcome: Outcome) -> Learner:
    """A learner with the same labels and AUC, whose softmaxed scores are probabilities."""
    is_lacking = isinstance(outcome, Classes) and learner.gives_margins()
    return Calibrate(learner, keep_labels=True) if is_lacking else learner


def for_calls_alone(learner: Learner, outcome: Outcome) -> Learner:
    """A learner with the same labels and AUC, without the fits that serve only probabilities."""
    whole = learner.parts[0] if isinstance(learner, Chain) and len(learner.parts) == 1 else learner
    is_extra = isinstance(whole, Calibrate) and whole.keep_labels and isinstance(outcome, Classes)
    return vars(whole)["learner"] if is_extra else learner


def calibrated_before_its_rule(learner: Learner) -> Learner:
    """A rule has the last word, or its cut-off would shape the probabilities."""
    if isinstance(learner, Calibrate) and learner.keep_labels and learner.has_decision_rule():
        rule = learner.learner
        if isinstance(rule, ScoreMapped):
            inside = calibrated_before_its_rule(learner.replace(learner=rule.learner))
            return rule.replace(learner=inside)
    return learner


def with_covariates(learner: Learner) -> Learner:
    """The learner, made to use covariates. A rule that sets thresholds keeps the last word."""
    if learner.takes_covariates():
        return learner
    if isinstance(learner, Chain) and len(learner.parts) == 1:
        return with_covariates(learner.parts[0])
    if isinstance(learner, BestOf):
        return learner.replace(learners=tuple(map(with_covariates, learner.learners)))
    if isinstance(learner, Calibrate):
        return learner.replace(keep_labels=False)
    if isinstance(learner, ScoreMapped):
        return learner.replace(learner=with_covariates(learner.learner))
    return Calibrate(learner)
