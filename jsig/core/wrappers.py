"""Learners around other learners."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jaxtyping import Array

from jsig.core.component import nested
from jsig.core.contracts import Learner, require_learner
from jsig.core.features import Features


def _forwarded(hook: str) -> Any:
    """A method of `Wrapper` that asks the learner inside, about the features that it is given."""

    def forward(self: Wrapper, params: Any, *rest: Any) -> Any:
        given = [self.passed_in(params, own) if isinstance(own, Features) else own for own in rest]
        return self.ask_inner(params, lambda inner, own: getattr(inner, hook)(own, *given))

    return forward


class Wrapper(Learner):
    """A learner around another. Whatever it does not define, the one inside answers.

    By default that is its field `learner`, whose parameters are `params.fitted`.
    """

    def ask_inner(self, params: Any, question: Callable[[Learner, Any], Any]) -> Any:
        """`question(learner, its parameters)` for the learner inside."""
        return question(vars(self)["learner"], params.fitted)

    def passed_in(self, params: Any, features: Features) -> Features:
        """What the learner inside is given."""
        return features

    scores = _forwarded("scores")
    details = _forwarded("details")
    relevance = _forwarded("relevance")
    measured = _forwarded("measured")
    sets = _forwarded("sets")
    _projected = _forwarded("_projected")
    summary = _forwarded("summary")
    described = _forwarded("described")
    problems = _forwarded("problems")
    choices = _forwarded("choices")

    def probability_scores(self, params: Any, features: Features) -> Array:
        if not self.has_decision_rule():
            return self.scores(params, features)
        return _forwarded("probability_scores")(self, params, features)

    def is_calibrated(self) -> bool:
        return all(inner.is_calibrated() for inner in self._learners())

    def takes_covariates(self) -> bool:
        return all(inner.takes_covariates() for inner in self._learners())


class Ensemble(Wrapper):
    """Many fits of `learner`, of which none speaks for the whole: other hooks say their default."""

    learner: Learner = nested(require_learner)

    def takes_covariates(self) -> bool:
        return False

    def has_decision_rule(self) -> bool:
        return False

    def is_calibrated(self) -> bool:
        return False

    def ask_inner(self, params: Any, question: Callable[[Learner, Any], Any]) -> Any:
        return question(Learner(), None)
