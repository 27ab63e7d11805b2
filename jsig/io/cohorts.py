"""Several cohorts as one matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jsig.io.joining import as_in_sheet
from jsig.text.patients import patients_of_cohorts
from jsig.text.wording import counted, listed, warn
from jsig.verbs.inputs.cohort_scaling import scale_cohorts


def join_cohorts(
    cohorts: Mapping[str, tuple[pd.DataFrame, Any]], *, scale: bool = True
) -> tuple[pd.DataFrame, Any, pd.Series]:
    """Join cohorts on the features that all of them have. Returns x, y and each sample's cohort.

    Give the last as `batch=`, with the plan `leave_one_batch_out`. If two cohorts share a sample
    id, every id gets its cohort before it, as in `duke/17`.

    Args:
        cohorts: By name, `(x, y)` as `jsig.read` gives them.
        scale: Apply `scale_cohorts`. A learner that ranks within a sample needs False.
    """
    matrices, outcomes = zip(*cohorts.values(), strict=True)
    x, cohort = stacked(dict(zip(cohorts, matrices, strict=True)))
    if len({type(y) for y in outcomes}) > 1 or not all(hasattr(y, "loc") for y in outcomes):
        raise ValueError("Every cohort needs the same kind of y, with the ids of its samples.")
    parts = [y.loc[own.index] for own, y in zip(matrices, outcomes, strict=True)]
    if isinstance(parts[0], pd.Series):
        y = pd.concat(parts).set_axis(x.index)
    else:
        table = pd.concat([part.to_frame() for part in parts]).set_axis(x.index)
        y = type(parts[0])(*(column for _, column in table.items()))
    return scale_cohorts(x, cohort) if scale else x, y, cohort


def stacked(matrices: Mapping[str, pd.DataFrame]) -> tuple[pd.DataFrame, pd.Series]:
    if not all(isinstance(own, pd.DataFrame) for own in matrices.values()):
        raise TypeError("Cohorts are joined by their features' names, so each x is a DataFrame.")
    first, *others = matrices.values()
    shared = first.columns
    spelled = []
    for own in others:
        found = as_in_sheet(list(map(str, first.columns)), pd.DataFrame(index=own.columns))
        spelled.append(pd.Series(found, first.columns, dtype=object).dropna())
        shared = shared.intersection(spelled[-1].index, sort=False)
    sizes = ", ".join(f"{name} {own.shape[1]:,}" for name, own in matrices.items())
    if shared.empty:
        examples = "; ".join(f"{name}: {listed(own.columns, 2)}" for name, own in matrices.items())
        raise ValueError(f"The cohorts share no feature. Map them to one kind of id ({examples}).")
    if any(own.shape[1] > len(shared) for own in matrices.values()):
        warn(f"Kept the {counted(len(shared), 'feature')} that all cohorts have, of {sizes}.")
    rest = [
        own[names[shared].tolist()].set_axis(shared, axis=1)
        for own, names in zip(others, spelled, strict=True)
    ]
    x = pd.concat([first[shared], *rest])
    names = np.repeat(np.array(list(matrices), object), [len(own) for own in matrices.values()])
    if not x.index.is_unique:
        x.index = pd.Index([f"{a}/{b}" for a, b in zip(names, x.index, strict=True)], name="sample")
    x.attrs = dict(first.attrs)
    x.attrs.update(patients_of_cohorts(matrices, x.index))
    return x, pd.Series(names, x.index, name="cohort")
