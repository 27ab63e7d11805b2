"""Finding the features that a step names among the columns of a matrix."""

from typing import Any

import pandas as pd

from jsig.core.contracts import Learner, Step
from jsig.steps.preprocessing.batch import ComBat
from jsig.steps.preprocessing.scaling import ScaleSamples, Standardize
from jsig.steps.selection.filters import VarianceFilter
from jsig.steps.selection.strongest import Strongest
from jsig.text.wording import listed
from jsig.verbs.inputs.matrix import Matrix


def with_references_found(learner: Learner, matrix: Matrix) -> Learner:
    if not any(map(_named_by, learner.walk())):
        return learner
    for steps in learner.pipelines():
        moved = next((i for i, step in enumerate(steps) if not _keeps_columns(step)), len(steps))
        if late := [step for step in steps[moved + 1 :] if _named_by(step)]:
            what = "has a reference" if isinstance(late[0], ScaleSamples) else "names features"
            raise ValueError(f"{late[0].name} {what}, so it must precede {steps[moved].name}.")
    names = pd.RangeIndex(matrix.values.shape[1]) if matrix.features is None else matrix.features

    def found(part: Any) -> Any:
        if not (wanted := list(_named_by(part))):
            return part.map_children(found)
        if absent := [name for name in wanted if name not in names]:
            what = (
                "of scale_samples' reference"
                if isinstance(part, ScaleSamples)
                else "that must be in or out"
            )
            raise ValueError(f"x lacks features {what}: {listed(absent, 20)}.")
        return part.replace(positions=tuple(names.get_indexer(wanted).tolist()))

    return found(learner)


def _named_by(part: Any) -> Any:
    if isinstance(part, Strongest):
        return part.named_features
    return (part.reference or ()) if isinstance(part, ScaleSamples) else ()


def _keeps_columns(step: Step) -> bool:
    in_place = Standardize | ComBat | VarianceFilter
    return step.fixed or step.missing_values != "refused" or isinstance(step, in_place)
