"""New samples' values: those on another scale are flagged, and gaps are filled or refused."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jsig.results.signature import Signature
from jsig.steps.preprocessing.distributions import SampleStep
from jsig.steps.preprocessing.elementwise import Log
from jsig.steps.preprocessing.imputation import Impute
from jsig.steps.selection.orders import ranks_within_samples
from jsig.text.wording import counted
from jsig.verbs.inputs.checks import imputes
from jsig.verbs.inputs.matrix import Matrix

OTHER_SCALE = "other scale"


class Matched(NamedTuple):
    matrix: Matrix
    notes: tuple[str, ...] = ()
    flags: Mapping[str, np.ndarray] = {}  # for each remark, the rows that it applies to
    doubts: Sequence[str] = ()  # a feature map's flags for each row
    levels: np.ndarray | float = np.nan  # as from `Profile.levels`
    misfit: str = ""  # why the rows that are flagged OTHER_SCALE get no call
    as_given: Any = None  # the values before any was filled in
    unscaled: Any = None  # those from before `scale_cohorts`
    absent: Any = ()  # the positions of the features that the new data do not name
    unregistered: Any = None  # the share of each spectrum that the features miss

    @property
    def withheld(self) -> np.ndarray:
        nobody = np.zeros(len(self.matrix.values), bool)
        causes = (rows for flag, rows in self.flags.items() if flag.startswith(OTHER_SCALE))
        return np.any([nobody, *causes], axis=0) if self.misfit else nobody


def checked_and_filled(
    signature: Signature, matched: Matched, impute: bool, any_scale: bool, notes: list[str]
) -> Matched:
    assert signature._training is not None
    matrix, misfit = matched.matrix, ""
    values, needed = matrix.values, np.asarray(signature._needed)
    columns = np.flatnonzero(needed | ~np.isnan(values).all(axis=0))
    profile, known = signature._training.profile.take(columns), values[:, columns]
    pipelines = signature.learner.pipelines()
    rescales = all(any(isinstance(step, SampleStep) for step in steps) for steps in pipelines)
    difference, rows = profile.other_scale(known, rescales)
    rows &= signature.feature_map is None and not ranks_within_samples(signature.learner)
    if difference and rows.any():
        misfit = f"The values of {counted(int(rows.sum()), 'sample')} {difference}."
        notes += [misfit] * any_scale
    gaps = np.isnan(values) & needed
    flags = {OTHER_SCALE: rows, "imputed": gaps.any(axis=1)}
    if (blank := np.isnan(known).all(axis=1)).any() and len(columns):
        raise no_values(matrix, blank)
    if gaps.any() and not imputes(signature.learner):
        if not impute:
            raise ValueError(
                f"x has a missing value at {matrix.locate(gaps)}, and the signature imputes none. "
                "To fill it in from the training data, give impute=True (--impute)."
            )
        if scattered := int(gaps[:, ~gaps.all(axis=0)].sum()):
            notes.append(f"Imputed {counted(scattered, 'missing value')} from the training data.")
        values = values.copy()
        values[:, columns] = np.where(np.isnan(known), profile.stand_ins(known, rescales), known)
    elif any(isinstance(own, Impute) and own.method == "auto" for own in signature.learner.walk()):
        # A feature that the platform lacks is not thereby low.
        values, stand_ins = values.copy(), profile.stand_ins(known, rescales)
        values[:, columns] = np.where(np.isin(columns, matched.absent), stand_ins, known)
    if misfit and not any_scale:
        # They get no call, but must pass steps such as a log.
        values = values.copy()
        values[np.ix_(rows, columns)] = np.nan_to_num(profile.median, nan=1)
    return matched._replace(
        matrix=matrix._replace(values=values),
        flags=flags,
        levels=np.nan if rescales else profile.levels(known, len(needed)),
        misfit="" if any_scale else misfit,
    )


def filled_from_each_other(
    signature: Signature, matched: Matched, impute: bool, notes: list[str]
) -> Matched:
    """Imported weights bring no training values."""
    matrix = matched.matrix
    if not (gaps := np.isnan(matrix.values)).any():
        return matched
    if (blank := gaps.all(axis=1)).any():
        raise no_values(matrix, blank)
    if not impute:
        raise ValueError(
            f"x has a missing value, or one that cannot be scaled, at {matrix.locate(gaps)}. "
            "To give it the median of the other samples, use impute=True (--impute)."
        )
    if scattered := int(gaps[:, ~gaps.all(axis=0)].sum()):
        notes.append(f"Gave {counted(scattered, 'missing value')} the median of the other samples.")
    nothing = float(any(isinstance(part, Log) for part in signature.learner.walk()))
    medians = pd.DataFrame(matrix.values).median().fillna(nothing).to_numpy(matrix.values.dtype)
    values = np.where(gaps, medians, matrix.values)
    return matched._replace(
        matrix=matrix._replace(values=values), flags={"imputed": gaps.any(axis=1)}
    )


def no_values(matrix: Matrix, blank: np.ndarray) -> ValueError:
    return ValueError(
        f"x has no value at all for {matrix.sample_name(int(blank.argmax()))}, so nothing can be "
        "said of it. Leave it out."
    )
