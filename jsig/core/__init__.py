"""The contracts, for writing a step or a classifier of your own."""

from jsig.core.component import Range, hyper, static
from jsig.core.contracts import Learner, Problem, Relevance, Step, Summary
from jsig.core.data import TrainingSet
from jsig.core.features import Features

__all__ = [
    "Features",
    "Learner",
    "Problem",
    "Range",
    "Relevance",
    "Step",
    "Summary",
    "TrainingSet",
    "hyper",
    "static",
]
