"""Choosing among different learners by resampling inside the training rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import static
from jsig.core.contracts import Learner, Problems, Relevance, add_problems, require_learner
from jsig.core.criteria import CRITERIA
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.inner import as_good_as, fit_and_score, inner_losses, require_inner_plan
from jsig.core.keys import side_key
from jsig.core.plans import KFold, Plan

_DEFAULT_PLAN = KFold(10)


class BestOfParams(NamedTuple):
    winner: Array
    fitted: tuple[Any, ...]
    inner_loss: Float[Array, " candidates"]
    inner_problems: Problems


class BestOf(Learner, name="best_of"):
    """Try several learners on the same inner folds and keep the best.

    Cross-validating the result gives the honest error of "we tried five methods and kept the
    best". Ties go to the learner listed first, so list the simplest first.

    Args:
        learners: The candidates, one by one or as a list.
        plan: How to resample the training rows.
        criterion: "error", "balanced_error", "log_loss" or "auc".
    """

    learners: tuple[Learner, ...]
    plan: Plan
    criterion: str = static(default="error", choices=CRITERIA)

    def __init__(
        self, *learners: Any, plan: Plan = _DEFAULT_PLAN, criterion: str = "error"
    ) -> None:
        if learners and isinstance(learners[-1], Plan):
            learners, plan = learners[:-1], learners[-1]
        if len(learners) == 1 and isinstance(learners[0], list | tuple):
            learners = tuple(learners[0])
        if len(learners) < 2:
            raise ValueError("best_of needs two or more learners to choose from.")
        vars(self).update(learners=learners, plan=plan, criterion=criterion)
        self.__post_init__()
        require_inner_plan(plan, criterion, "best_of")
        for learner in learners:
            require_learner(learner, "best_of")

    def arguments(self) -> list[str]:
        criterion = [] if self.criterion == "error" else [f"criterion={self.criterion!r}"]
        return [*map(repr, self.learners), f"plan={self.plan!r}", *criterion]

    def fit(self, data: TrainingSet, key: Array) -> BestOfParams:

        def trial(fold: TrainingSet, key: Array) -> tuple[Array, Problems]:
            tried = [fit_and_score(learner, fold, key) for learner in self.learners]
            return jnp.stack([scores for scores, _ in tried]), add_problems(p for _, p in tried)

        loss, _, problems = inner_losses(
            trial, len(self.learners), self.plan, self.criterion, data, key
        )
        fitted = tuple(learner.fit(data, side_key(key, 1)) for learner in self.learners)
        return BestOfParams(as_good_as(loss, loss.min()).argmax(), fitted, loss, problems)

    def _each(self, params: BestOfParams) -> list[tuple[Learner, Any]]:
        return list(zip(self.learners, params.fitted, strict=True))

    def scores(self, params: BestOfParams, features: Features) -> Array:
        return _pick(params, [each.scores(own, features) for each, own in self._each(params)])

    def details(self, params: BestOfParams, features: Features) -> dict[str, Array]:
        found = [each.details(own, features) for each, own in self._each(params)]
        common = set.intersection(*map(set, found))
        return _pick(params, [{name: own[name] for name in common} for own in found])

    def relevance(self, params: BestOfParams, features: Features) -> Relevance:
        found = [each.relevance(own, features) for each, own in self._each(params)]
        if any(own.coefficients is None for own in found):
            found = [own._replace(coefficients=None) for own in found]
        return _pick(params, found)

    def problems(self, params: BestOfParams) -> Problems:
        final = [each.problems(own) for each, own in self._each(params)]
        return add_problems([params.inner_problems, *final])

    def choices(self, params: BestOfParams) -> dict[str, Array]:
        return {"best_of.winner": params.winner} | {
            f"best_of[{index}].{name}": value
            for index, (each, own) in enumerate(self._each(params))
            for name, value in each.choices(own).items()
        }


def _pick(params: BestOfParams, candidates: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *parts: jnp.stack(parts)[params.winner], *candidates)
