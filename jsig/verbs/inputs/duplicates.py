"""Finding replicates that were not declared as groups."""

import numpy as np

from jsig.results.profile import LARGEST_LOG
from jsig.results.wording import counted, warn
from jsig.verbs.inputs.cohort import Cohort

_MOST_FEATURES_COMPARED = 1000
# With few features, unrelated patients come close by chance.
_FEWEST_FEATURES_FOR_NEAR, _FEWEST_IN_A_CROWD = 50, 6
# A squared distance below this share of the typical one within a class is a near-duplicate.
_NEAR = 0.1


def warn_of_duplicates(cohort: Cohort) -> tuple[str, ...]:
    """Warn if rows of different patients are identical, or so alike as to be replicates."""
    values, groups = cohort.matrix.values, cohort.data.groups
    y = np.asarray(cohort.data.y) if cohort.names.classes else np.zeros(len(values))
    patient = np.arange(len(values)) if groups is None else np.asarray(groups)
    first_with: dict[bytes, int] = {}
    twin = np.array([first_with.setdefault(row.tobytes(), i) for i, row in enumerate(values)])
    likeness, suspect = "duplicate", patient[twin] != patient
    if suspect.any() and _may_coincide(values):
        return ()
    if not suspect.any() and groups is None and values.shape[1] >= _FEWEST_FEATURES_FOR_NEAR:
        twin, suspect = _near_twins(values, y)
        likeness = "near-identical"
    if not suspect.any():
        return ()
    row = int(suspect.argmax())
    remedy = "pass groups= (--group)" if groups is None else "give them the same group"
    note = (
        f"Found {counted(int(suspect.sum()), f'{likeness} row')}, such as "
        f"{cohort.matrix.sample_name(row)} and {cohort.matrix.sample_name(twin[row])}. "
        "Replicates on both sides of a split make the error look too low: if they come from "
        f"one patient, {remedy}."
    )
    warn(note)
    return (note,)


def _may_coincide(values: np.ndarray) -> bool:
    """Whether the features have so few values, like age and grade, that patients share them all."""
    if values.shape[1] >= _FEWEST_FEATURES_FOR_NEAR:
        return False
    distinct = np.unique(np.nan_to_num(values), axis=0)
    counts = (np.unique(column, return_counts=True)[1] for column in distinct.T)
    chance = np.prod(
        [(own * (own - 1)).sum() / max(len(distinct) * (len(distinct) - 1), 1) for own in counts]
    )
    few_values = max(len(np.unique(column)) for column in distinct.T) <= len(values) / 4
    return bool(few_values or chance * len(values) ** 2 / 2 > 0.05)


def _near_twins(values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sample = np.nan_to_num(values[:, :: -(-values.shape[1] // _MOST_FEATURES_COMPARED)])
    if sample.min() >= 0 and sample.max() > LARGEST_LOG:
        sample = np.log1p(sample)  # or all but the few brightest samples look alike
    sample = sample[:, np.ptp(sample, axis=0) > 0]
    sample = (sample - sample.mean(axis=0)) / np.ptp(sample, axis=0)
    sample /= sample.std(axis=0)
    # einsum, as the threads of a BLAS product would spin on and slow the folds that follow.
    gram = np.einsum("ij,kj->ik", sample, sample) if len(y) < 300 else sample @ sample.T
    distance = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    earlier = np.tri(len(y), k=-1, dtype=bool)
    same_class = distance[earlier & (y[:, None] == y)]
    typical = np.median(same_class) if same_class.size else 0
    # A cohort on a scale of its own is close together too, but there the neighbours are many.
    crowd = min(max(len(y) // 8, _FEWEST_IN_A_CROWD), len(y) - 1)
    around = np.partition(distance, crowd, axis=1)[:, crowd]
    distance[~earlier] = np.inf
    return distance.argmin(axis=1), distance.min(axis=1) < _NEAR * np.minimum(typical, around)
