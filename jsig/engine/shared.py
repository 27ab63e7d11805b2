"""What all the folds of a run read, and the steps that are run once for them."""

from typing import Any, NamedTuple

from jaxtyping import Array

from jsig.combinators.chain import fit_steps
from jsig.core.contracts import Learner, Problems, Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features


class Shared(NamedTuple):
    learner: Learner
    data: TrainingSet
    key: Array
    # The steps that were run beforehand, and their input. Their output is rounded differently
    # under other padding, so a checkpoint knows the run by these. No fold reads them.
    source: tuple[tuple[Step, ...], Features] | None = None


def fixed_work(steps: tuple[Step, ...], data: TrainingSet, key: Array) -> tuple[Features, Problems]:
    _, data, problems = fit_steps(steps, data, key)
    return data.features, problems


def fixed_and_cached(sorts: bool, *given: Any) -> tuple[Features, Problems]:
    features, problems = fixed_work(*given)
    return features.cached(order=sorts), problems
