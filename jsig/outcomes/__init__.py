"""What is predicted: its strata, tuning criteria, likelihood, metrics and shuffling."""

from typing import Any

from jsig.outcomes.classes import Classes
from jsig.outcomes.continuous import Continuous
from jsig.outcomes.survival import Survival

OUTCOMES: dict[str, Any] = {kind.name: kind for kind in (Classes, Survival, Continuous)}
# A learner is built before its outcome is known, so it may name the criterion of any.
CRITERIA = {**Continuous.criteria, **Survival.criteria, **Classes.criteria}
