"""Learners that wrap a learner and rescale its scores."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

from jaxtyping import Array

from jsig.combinators.inner import held_out_scores
from jsig.combinators.platt import Resampling, ScoreMap, fit_platt
from jsig.core.component import static
from jsig.core.contracts import Learner, Problems, require_learner
from jsig.core.data import TrainingSet
from jsig.core.plans import KFold, Plan, require_plan
from jsig.numerics.keys import side_key


class RescoredParams(NamedTuple):
    fitted: Any
    score_map: ScoreMap
    inner_problems: Problems


class Rescored(Resampling):
    """Wraps `learner` and maps its scores. Parameters begin as those of `RescoredParams`."""

    learner: Learner

    takes_in_steps: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_learner(self.learner, self.name)

    def held_out_scores(
        self, plan: Plan, data: TrainingSet, key: Array
    ) -> tuple[Array, Array, Problems]:
        """The wrapped learner's held-out scores, each row's fold, and problems."""
        # Folds of their own: those of a `tune` inside would repeat its choice's luck.
        return held_out_scores(self.learner, plan, data, side_key(key, 2))


class Calibrate(Rescored, name="calibrate"):
    """Make a learner's probabilities match how often it is right (Platt 1999).

    The learner is refitted on inner folds, and the new class scores are `slope * scores +
    offsets`, by maximum likelihood on the rows held out. The slope stays positive. Steps that
    come before it in a `chain` move inside it, so gene selection is redone in those folds too.

    Args:
        learner: Any learner. Naive Bayes and its kin are far too sure of themselves.
        plan: How to resample the training rows.
        keep_labels: Fit the slope alone, so that no label changes. The verbs do this by
            themselves for learners that give margins, such as `svm`.
    """

    plan: Plan = KFold(5)
    keep_labels: bool = static(default=False, choices=(False, True), kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_plan(self.plan, self.name)

    def fit(self, data: TrainingSet, key: Array) -> RescoredParams:
        scores, fold, problems = self.held_out_scores(self.plan, data, key)
        score_map = fit_platt(scores, fold, data, keep_labels=self.keep_labels)
        # The same key as without calibration, so that a random learner gives the same fit.
        return RescoredParams(self.learner.fit(data, key), score_map, problems)


def with_probabilities(learner: Learner) -> Learner:
    """A learner with the same labels and AUC, whose softmaxed scores are probabilities."""
    return Calibrate(learner, keep_labels=True) if learner.gives_margins() else learner
