"""Choosing among different learners by resampling inside the training rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.combinators.inner import (
    CriterionSetting,
    as_good_as,
    held_out_losses,
    out_of_fold,
    require_inner_plan,
)
from jsig.combinators.platt import Resampling, ScoreMap
from jsig.combinators.prevalidation import needs_calibration, optimism_of, rescaling, unchanged
from jsig.core.component import static
from jsig.core.contracts import (
    EVERY_OUTCOME,
    Learner,
    Problems,
    Summary,
    add_problems,
    require_learner,
)
from jsig.core.data import TrainingSet
from jsig.core.plans import TEN_FOLDS, Plan
from jsig.numerics.keys import side_key


class BestOfParams(NamedTuple):
    winner: Array
    fitted: tuple[Any, ...]
    inner_loss: Float[Array, " candidates"]
    inner_problems: Problems
    score_map: ScoreMap  # the winner's


class BestOf(Resampling, name="best_of"):
    """Try several learners on the same inner folds and keep the best.

    Cross-validating the result gives the honest error of "we tried five methods and kept the
    best". Ties go to the learner listed first, so list the simplest first.

    Args:
        learners: The candidates, one by one or as a list.
        plan: How to resample the training rows.
        criterion: As for `tune`.
        calibrate: As for `tune`.
    """

    learners: tuple[Learner, ...]
    plan: Plan
    criterion: CriterionSetting = static(default="auto")
    calibrate: bool = static(default=True, choices=(False, True))

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def __init__(
        self,
        *learners: Any,
        plan: Plan = TEN_FOLDS,
        criterion: CriterionSetting = "auto",
        calibrate: bool = True,
    ) -> None:
        if learners and isinstance(learners[-1], Plan):
            learners, plan = learners[:-1], learners[-1]
        if len(learners) == 1 and isinstance(learners[0], list | tuple):
            learners = tuple(learners[0])
        if len(learners) < 2:
            raise ValueError("best_of needs two or more learners to choose from.")
        vars(self).update(learners=learners, plan=plan, criterion=criterion, calibrate=calibrate)
        self.__post_init__()
        require_inner_plan(plan, criterion, "best_of")
        for learner in learners:
            require_learner(learner, "best_of")

    def arguments(self) -> list[str]:
        criterion = [] if self.criterion == "auto" else [f"criterion={self.criterion!r}"]
        calibrate = [] if self.calibrate else ["calibrate=False"]
        return [*map(repr, self.learners), f"plan={self.plan!r}", *criterion, *calibrate]

    def is_calibrated(self) -> bool:
        return all(
            needs_calibration(own, self.calibrate) or own.is_calibrated() for own in self.learners
        )

    def fit(self, data: TrainingSet, key: Array) -> BestOfParams:

        def trial(fold: TrainingSet, key: Array) -> tuple[Array, Problems, None]:
            tried = [learner.fit_and_score(fold, key) for learner in self.learners]
            scores, problems = zip(*tried, strict=True)
            return jnp.stack(scores), add_problems(problems), None

        scores, fold, problems, _ = out_of_fold(
            trial, len(self.learners), self.plan, data, key, criterion=self.criterion
        )
        optimism = optimism_of(self.criterion, len(self.learners), data)
        found = [
            rescaling(learner, own, fold, data, self.calibrate, optimism=optimism)
            or (unchanged(own, fold, data), {})
            for learner, own in zip(self.learners, scores, strict=True)
        ]
        maps, problems = [own for own, _ in found], add_problems([problems, *(p for _, p in found)])
        scores = jnp.stack([scale.scores(own) for scale, own in zip(maps, scores, strict=True)])
        loss, _, of_criterion = held_out_losses(scores, fold, self.criterion, data)
        problems = add_problems([problems, of_criterion])
        winner = as_good_as(loss, loss.min()).argmax()
        fitted = tuple(learner.fit(data, side_key(key, 1)) for learner in self.learners)
        return BestOfParams(winner, fitted, loss, problems, _pick(winner, maps))

    def _each(self, params: BestOfParams) -> list[tuple[Learner, Any]]:
        return list(zip(self.learners, params.fitted, strict=True))

    def ask_inner(self, params: BestOfParams, question: Callable[[Learner, Any], Any]) -> Any:
        """The winner's answer, as far as all answer alike: under a trace, any may have won."""
        return _pick(params.winner, [question(*each) for each in self._each(params)])

    def described(
        self, params: BestOfParams, features: Sequence[str], classes: Sequence[str]
    ) -> list[str]:
        winner, fitted = self._each(params)[int(params.winner)]
        return winner.described(fitted, features, classes)

    def summary(self, params: BestOfParams) -> Summary:
        each = [learner.summary(own).diagnostics for learner, own in self._each(params)]
        return super().summary(params)._replace(diagnostics=_by_candidate(each))

    def problems(self, params: BestOfParams) -> Problems:
        final = [
            {
                problem: count * (params.winner == position) if problem.only_if_chosen else count
                for problem, count in each.problems(own).items()
            }
            for position, (each, own) in enumerate(self._each(params))
        ]
        return add_problems([params.inner_problems, *final])

    def choices(self, params: BestOfParams) -> dict[str, Array]:
        each = [learner.choices(own) for learner, own in self._each(params)]
        return {"best_of.winner": params.winner} | _by_candidate(each)


def _by_candidate(each: Sequence[dict[str, Array]]) -> dict[str, Array]:
    return {f"best_of[{at}].{name}": own[name] for at, own in enumerate(each) for name in own}


def _pick(winner: Array, candidates: Sequence[Any]) -> Any:
    first = candidates[0]
    if any(own is None for own in candidates):
        return None
    if isinstance(first, dict):
        common = set.intersection(*map(set, candidates))
        return {name: _pick(winner, [own[name] for own in candidates]) for name in sorted(common)}
    if isinstance(first, tuple):
        return type(first)(*(_pick(winner, parts) for parts in zip(*candidates, strict=True)))
    return jnp.stack(candidates)[winner]
