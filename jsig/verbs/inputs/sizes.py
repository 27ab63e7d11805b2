"""Whether there are enough patients, of every class or with an event, for the resampling ahead."""

import numpy as np

from jsig.core.component import Component
from jsig.core.plans import Folds, Plan
from jsig.results.wording import counted, warn
from jsig.verbs.inputs.cohort import Cohort
from jsig.verbs.inputs.patients import OVERRULED


def require_class_sizes(learner: Component, cohort: Cohort, *, outer: bool) -> None:
    """Each level of resampling holds out at least one patient of a class, and one must remain."""
    inner = resamples(learner)
    needed, sizes = 1 + outer + inner, cohort.patients_per_stratum()
    work = "validate a tuned learner" if outer and inner else "validate" if outer else "tune"
    if not cohort.names.classes:
        if cohort.data.outcome.limiting_counts(sizes)[0] < needed + (outer or inner):
            raise ValueError(
                f"{scarcity(cohort).capitalize()}, too few to {work}.{_grouped(cohort)}"
            )
        return
    small = np.flatnonzero((sizes > 0) & (sizes < needed))
    if len(small):
        raise ValueError(
            f"{cohort.names.stratum(int(small[0]))} has "
            f"{counted(int(sizes[small[0]]), 'patient')}, too few to {work}: that takes at least "
            f"{needed}. Merge the class with another, or leave it out.{_grouped(cohort)}"
        )
    levels, smallest = outer + _levels(learner), _smallest(sizes)
    if sizes[smallest] <= levels:
        warn(
            f"{cohort.names.stratum(smallest)} has {counted(int(sizes[smallest]), 'patient')}, and "
            f"{levels} levels of folds each hold one out, so the innermost fits never see it."
        )


def _grouped(cohort: Cohort) -> str:
    return "".join(f" {note}" for note in cohort.notes if note.endswith(OVERRULED))


def _smallest(sizes: np.ndarray) -> int:
    """The smallest stratum that has any patients."""
    return int(np.where(sizes > 0, sizes, sizes.sum()).argmin())


def _levels(part: Component) -> int:
    inside = max(map(_levels, part.children()), default=0)
    return inside + any(isinstance(child, Plan) for child in part.children())


def scarcity(cohort: Cohort) -> str:
    """What limits the number of folds."""
    sizes = cohort.patients_per_stratum()
    if not cohort.names.classes:
        events = f" with {counted(int(sizes[1]), 'event')}" * (cohort.names.kind == "survival")
        return f"the data have {counted(int(sizes.sum()), 'patient')}{events}"
    smallest = _smallest(sizes)
    stratum = cohort.names.stratum(smallest)
    return f"{stratum[0].lower()}{stratum[1:]} has {counted(int(sizes[smallest]), 'patient')}"


def warn_of_thin_folds(learner: Component, cohort: Cohort, folds: Folds) -> tuple[str, ...]:
    """Say where a training set lacks a class, or has too few of it for the inner folds."""
    train, test = folds.flat()
    sizes = np.array([cohort.patients_per_stratum(rows > 0) for rows in train[test.any(axis=1)]])
    if not cohort.names.classes:
        if (cohort.data.outcome.limiting_counts(sizes) < 1 + resamples(learner)).any():
            lacking = "events" if cohort.names.kind == "survival" else "patients"
            raise ValueError(f"A split leaves too few {lacking} to train on.")
        return ()
    if ((sizes > 0).sum(axis=1) < 2).any():
        raise ValueError("A split leaves only one class to train on; each needs two or more.")
    needed = 1 + resamples(learner)
    thin = ((sizes < needed) & (cohort.patients_per_stratum() > 0)).sum(axis=0)
    notes = tuple(
        f"{cohort.names.stratum(code)} has {('no', 'fewer than 2')[needed - 1]} training "
        f"patients in {thin[code]} of {counted(len(sizes), 'fold')}, "
        "so some fits cannot predict it."
        for code in np.flatnonzero(thin).tolist()
    )
    for note in notes:
        warn(note)
    return notes


def resamples(learner: Component) -> bool:
    return any(isinstance(part, Plan) for part in learner.walk())
