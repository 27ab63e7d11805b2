"""Whether there are enough patients, of every class or with an event, for the resampling ahead."""

import numpy as np

from jsig.core.component import Component
from jsig.core.plans import Folds, Plan
from jsig.text.patients import OVERRULED
from jsig.text.wording import counted, warn
from jsig.verbs.inputs.encoding import Encoded


def require_class_sizes(learner: Component, cohort: Encoded, *, outer: bool) -> None:
    """Each level of resampling holds out at least one patient of a class, and one must remain."""
    inner = resamples(learner)
    needed, sizes = 1 + outer + inner, cohort.patients_per_stratum()
    work = "validate a tuned learner" if outer and inner else "validate" if outer else "tune"
    if not cohort.data.outcome.strata_are_labels:
        if cohort.data.outcome.limiting_counts(sizes)[0] < needed + (outer or inner):
            raise ValueError(
                f"{scarcity(cohort).capitalize()}, too few to {work}.{_grouped(cohort)}"
            )
        return
    small = np.flatnonzero((sizes > 0) & (sizes < needed))
    if len(small):
        raise ValueError(
            f"{cohort.names.stratum(int(small[0]))} has "
            f"{counted(int(sizes[small[0]]), cohort.names.unit)}, too few to {work}: that takes "
            f"at least {needed}. Merge the class with another, or leave it out.{_grouped(cohort)}"
        )
    levels, smallest = outer + _levels(learner), _smallest(sizes)
    if sizes[smallest] <= levels:
        warn(
            f"{cohort.names.stratum(smallest)} has {counted(sizes[smallest], cohort.names.unit)}"
            f", and {levels} levels of folds each hold one out, so the innermost fits never see it."
        )


def _grouped(cohort: Encoded) -> str:
    return "".join(f" {note}" for note in cohort.notes if note.endswith(OVERRULED))


def _smallest(sizes: np.ndarray) -> int:
    """The smallest stratum that has any patients."""
    return int(np.where(sizes > 0, sizes, sizes.sum()).argmin())


def _levels(part: Component) -> int:
    inside = max(map(_levels, part.children()), default=0)
    return inside + any(isinstance(child, Plan) for child in part.children())


def scarcity(cohort: Encoded) -> str:
    return cohort.data.outcome.sizes_in_words(cohort.patients_per_stratum(), cohort.names)


def warn_of_thin_folds(learner: Component, cohort: Encoded, folds: Folds) -> tuple[str, ...]:
    """Say where a training set lacks a class, or has too few of it for the inner folds."""
    train, test = folds.flat()
    sizes = np.array([cohort.patients_per_stratum(rows > 0) for rows in train[test.any(axis=1)]])
    if not cohort.data.outcome.strata_are_labels:
        if (cohort.data.outcome.limiting_counts(sizes) < 1 + resamples(learner)).any():
            raise ValueError(f"A split leaves too little to train on: {scarcity(cohort)}.")
        return ()
    if ((sizes > 0).sum(axis=1) < 2).any():
        raise ValueError("A split leaves only one class to train on; each needs two or more.")
    needed = 1 + resamples(learner)
    thin = ((sizes < needed) & (cohort.patients_per_stratum() > 0)).sum(axis=0)
    notes = tuple(
        f"{cohort.names.stratum(code)} has {('no', 'fewer than 2')[needed - 1]} training "
        f"{cohort.names.unit}s in {thin[code]} of {counted(len(sizes), 'fold')}, "
        "so some fits cannot predict it."
        for code in np.flatnonzero(thin).tolist()
    )
    for note in notes:
        warn(note)
    return notes


def resamples(learner: Component) -> bool:
    return any(isinstance(part, Plan) for part in learner.walk())
