"""Finding the features that a step names among the columns of a matrix."""

from typing import Any

import pandas as pd

from jsig.core.contracts import Learner, Step
from jsig.results.wording import listed
from jsig.steps.preprocessing.batch import ComBat
from jsig.steps.preprocessing.scaling import ScaleSamples, Standardize
from jsig.verbs.inputs.matrix import Matrix


def with_references_found(learner: Learner, matrix: Matrix) -> Learner:
    if not any(map(_has_reference, learner.walk())):
        return learner
    for steps in learner.pipelines():
        moved = next((i for i, step in enumerate(steps) if not _keeps_columns(step)), len(steps))
        if any(map(_has_reference, steps[moved:])):
            raise ValueError(
                f"scale_samples has a reference, so it must precede {steps[moved].name}."
            )
    names = pd.RangeIndex(matrix.values.shape[1]) if matrix.features is None else matrix.features

    def found(part: Any) -> Any:
        if not _has_reference(part):
            return part.map_children(found)
        if absent := [name for name in part.reference if name not in names]:
            raise ValueError(f"x lacks features of scale_samples' reference: {listed(absent, 20)}.")
        return part.replace(positions=tuple(names.get_indexer(list(part.reference)).tolist()))  # type: ignore[arg-type]

    return found(learner)


def _has_reference(part: Any) -> bool:
    return isinstance(part, ScaleSamples) and part.reference is not None


def _keeps_columns(step: Step) -> bool:
    return step.fixed or step.missing_values != "refused" or isinstance(step, Standardize | ComBat)
