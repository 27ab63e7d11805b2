"""Learners that wrap a learner and rescale its scores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from jaxtyping import Array

from jsig.combinators.inner import fit_and_score, out_of_fold
from jsig.combinators.platt import ScoreMap, fit_platt
from jsig.core.component import static
from jsig.core.contracts import Learner, Problems, Relevance, Step, add_problems, require_learner
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.plans import KFold, Plan, require_plan
from jsig.numerics.keys import side_key


class RescoredParams(NamedTuple):
    fitted: Any
    score_map: ScoreMap
    inner_problems: Problems


class Rescored(Learner):
    """Wraps `learner` and maps its scores. Parameters begin as those of `RescoredParams`."""

    learner: Learner

    takes_in_steps: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_learner(self.learner, self.name)

    def held_out_scores(
        self, plan: Plan, data: TrainingSet, key: Array
    ) -> tuple[Array, Array, Problems]:
        """The wrapped learner's `out_of_fold` scores, each row's fold, and problems."""

        def trial(fold: TrainingSet, key: Array) -> tuple[Array, Problems]:
            scores, problems = fit_and_score(self.learner, fold, key)
            return scores[None], problems

        # Folds of their own: those of a `tune` inside would repeat its choice's luck.
        scores, fold, problems = out_of_fold(trial, 1, plan, data, side_key(key, 2))
        return scores[0], fold, problems

    def gives_margins(self) -> bool:
        return False

    def scores(self, params: Any, features: Features) -> Array:
        return params.score_map.scores(self.learner.scores(params.fitted, features))

    def details(self, params: Any, features: Features) -> dict[str, Array]:
        return self.learner.details(params.fitted, features)

    def relevance(self, params: Any, features: Features) -> Relevance:
        return params.score_map.relevance(self.learner.relevance(params.fitted, features))

    def kept_samples(self, params: Any) -> Array | None:
        return self.learner.kept_samples(params.fitted)

    def diagnostics(self, params: Any) -> dict[str, Array]:
        return self.learner.diagnostics(params.fitted)

    def described(self, params: Any, features: Sequence[str], classes: Sequence[str]) -> list[str]:
        return self.learner.described(params.fitted, features, classes)

    def problems(self, params: Any) -> Problems:
        return add_problems([params.inner_problems, self.learner.problems(params.fitted)])

    def choices(self, params: Any) -> dict[str, Array]:
        return self.learner.choices(params.fitted)

    def split_fixed(self) -> tuple[tuple[Step, ...], Learner]:
        fixed, rest = self.learner.split_fixed()
        return fixed, self.replace(learner=rest)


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
