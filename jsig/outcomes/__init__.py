"""What is predicted: how users give it, its strata, likelihood, metrics and predictions."""

from jsig.outcomes.classes import Classes
from jsig.outcomes.continuous import Continuous
from jsig.outcomes.figures import Figures, Metric
from jsig.outcomes.measures import Measure
from jsig.outcomes.observed import Observed
from jsig.outcomes.outcome import OUTCOMES, Criterion, Outcome
from jsig.outcomes.predicted import Predicted
from jsig.outcomes.survival import Survival

__all__ = [
    "Classes",
    "Continuous",
    "Criterion",
    "Figures",
    "Measure",
    "Metric",
    "Observed",
    "Outcome",
    "Predicted",
    "Survival",
]

# A learner is built before its outcome is known, so it may name the criterion of any.
CRITERIA = {**Continuous.criteria, **Survival.criteria, **Classes.criteria}


def known_metrics() -> dict[str, Metric]:
    """Of any outcome, for a table that has only their names."""
    return {own.name: own for kind in reversed(OUTCOMES.values()) for own in kind.metrics}
