"""Keeping patients whole where the user has not said who they are."""

import dataclasses
import weakref
from typing import Any

import numpy as np
import pandas as pd

from jsig.engine.compiling import under_trace
from jsig.text.patients import OVERRULED, named_patients
from jsig.text.wording import Decision, counted, warn
from jsig.verbs.inputs.encoding import Encoded, encoded
from jsig.verbs.inputs.layers import spans_of
from jsig.verbs.inputs.look_alikes import copies, joined, look_alikes
from jsig.verbs.inputs.matrix import Matrix, as_matrix
from jsig.verbs.inputs.per_sample import named_by
from jsig.verbs.inputs.source import FeatureSource, is_source

_MOST_LEVELS = 12
_measured: dict[int, np.ndarray] = {}


def grouped_cohort(matrix: Matrix, x: Any, y: Any, groups: Any = None, **given: Any) -> Encoded:
    """`encoded`, with the patients that `x` and `y` name or show, unless `groups` are given."""
    if groups is not None:
        return encoded(matrix, y, groups=groups, **given)
    groups, note = named_patients(named_by(y, matrix).samples, x, y)
    cohort = encoded(matrix, y, groups=groups, **given)
    if note:
        names, notes = dataclasses.replace(cohort.names, unit="patient"), (note, *cohort.notes)
        cohort = dataclasses.replace(cohort, names=names, notes=notes, groups_are_found=True)
    is_unmeasured = is_source(x) and matrix.features is None
    if under_trace(cohort.data) or (note and is_unmeasured):
        return cohort
    return _with_look_alikes(cohort, _values_of(x) if is_unmeasured else matrix.values)


def _values_of(source: FeatureSource) -> np.ndarray:
    """Under a map of all its rows, which serves for nothing else."""
    if (known := _measured.get(id(source))) is None:
        whole = source.transform(source.fit(np.arange(len(source.samples))))
        known = _measured[id(source)] = as_matrix(whole).values
        weakref.finalize(source, _measured.pop, id(source))
    return known


def _with_look_alikes(cohort: Encoded, values: np.ndarray) -> Encoded:
    """They stay in one fold, which cannot flatter. Averaging them could, so they are not."""
    data = cohort.data
    rows = np.arange(len(values))
    outcome = pd.MultiIndex.from_arrays(data.outcome.columns(data.y)).factorize()[0]

    def sets_in(values: np.ndarray, live: np.ndarray) -> np.ndarray:
        sets, own = rows.copy(), values if len(live) == len(rows) else values[live]
        if data.groups is None:
            sets[live] = live[look_alikes(own, outcome[live], data.outcome.strata_are_labels)]
        else:  # patients with different names are different, unless a sample was entered twice
            sets[live] = live[copies(own)]
        return sets

    sets = rows if cohort.names.layers else sets_in(values, np.flatnonzero(data.weight))
    for own in (values[:, span] for _, span in spans_of(cohort.names.layers)):
        live = np.flatnonzero(data.weight * ~np.isnan(own).all(axis=1))
        # Calls of mutations or copy numbers agree between patients by chance.
        if len(live) > 1 and len(np.unique(own[live[:10]])) > _MOST_LEVELS:
            parts = joined(sets, sets_in(own, live))
            sets = pd.Series(rows).groupby(parts).transform("min").to_numpy()
    patients: Any = rows if data.groups is None else np.asarray(data.groups)
    if not (is_new := patients[sets] != patients).any():
        return cohort
    row, is_in = int(is_new.argmax()), np.isin(sets, sets[is_new])
    name = cohort.matrix.sample_name
    note = Decision(
        f"{counted(int(is_in.sum()), 'sample')} form {counted(len(set(sets[is_in])), 'set')} whose "
        f"members are far more alike than the rest, such as {name(int(sets[row]))} "
        f"and {name(row)}. They may be replicates, so each set is kept whole "
        f"and counts once in the intervals. {OVERRULED}"
    )
    groups: Any = joined(sets, patients).astype(np.int32)
    data = dataclasses.replace(data, groups=groups, replicates=patients.astype(np.int32))
    return dataclasses.replace(
        cohort, data=data, notes=(*cohort.notes, note), groups_are_found=True
    )


def warn_of_copies(cohort: Encoded) -> tuple[str, ...]:
    """The user's groups stand, even where they part identical rows."""
    if cohort.data.groups is None or cohort.groups_are_found:
        return ()
    groups, twin = np.asarray(cohort.data.groups), copies(cohort.matrix.values)
    is_live = np.asarray(cohort.data.weight) > 0
    if not (is_apart := (groups[twin] != groups) & is_live & is_live[twin]).any():
        return ()
    row = int(is_apart.argmax())
    note = (
        f"Found {counted(int(is_apart.sum()), 'duplicate row')} in another group, such as "
        f"{cohort.matrix.sample_name(row)} and {cohort.matrix.sample_name(twin[row])}. Copies on "
        "both sides of a split make the result look too good: give them the same group."
    )
    warn(note)
    return (note,)


def warn_of_constants(cohort: Encoded) -> tuple[str, ...]:
    values = cohort.matrix.values
    if cohort.names.covariates or (np.fmax.reduce(values) > np.fmin.reduce(values)).any():
        return ()
    warn(note := "No feature varies between the samples, so there is nothing to learn from.")
    return (note,)
