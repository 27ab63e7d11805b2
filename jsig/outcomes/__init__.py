"""What is predicted: its strata, tuning criteria, metrics and shuffling."""

from jsig.outcomes.classes import Classes

OUTCOMES = (Classes,)
# A learner is built before its outcome is known, so it may name the criterion of any.
CRITERIA = {name: own for outcome in OUTCOMES for name, own in outcome.criteria.items()}
