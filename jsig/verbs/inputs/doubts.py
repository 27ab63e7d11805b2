"""Input that can be used, but is probably not what was meant."""

import re
from typing import Any

import numpy as np
import pandas as pd

from _plaintext.spelling import folded
from jsig.results.wording import listed, warn

PATIENT_COLUMN = "jsig.patient_column"
_UNAFFECTED = re.compile(
    r"(healthy|normal|negative|matched|adjacent)?[ _-]?(controls?|ctr?l|hc|normal|healthy"
    r"|neg(ative)?|benign|unaffected|untreated|uninfected|wt|wild[ _-]?type|sham|vehicle|placebo"
    r"|reference|mock|no|none|(non|no|not)[ _-]\w+"
    r"|non(cancer|tumou?r|responder|malignant)\w*)([ _-]tissue)?"
)
_PATIENT = re.compile(
    r"(\w+[ _.-])?(patient|subject|subj|donor|individual|participant|person|animal|mouse|rat|case"
    r"|pat|pt)([ _.-]?(submitter|study|unique))?[ _.-]?(id|no|nr|num|number|code|barcode|name|#)?"
    r"(:ch1)?|usubjid|pid"
)
_FEWEST_PATIENTS = 4
_BLANKS = ("na", "n/a", "#n/a", "nan", "null", "?")


def loosely(label: object) -> str:
    """Without regard to case, spacing, a full stop, or the spelling of a whole number."""
    return re.sub(r"^\+?(-?\d+)[.,]0+$", r"\1", folded(label))


def require_distinct(labels: Any, what: str) -> None:
    if clash := _alike(labels, what):
        raise ValueError(clash)
    if blank := [own for own in labels if str(own).strip().casefold() in _BLANKS]:
        warn(
            f"{what} has {blank[0]!r}, which counts as a class. If it means unknown, leave it out."
        )


def warn_of_alike_ids(ids: Any, what: str) -> None:
    if clash := _alike(ids, what):
        warn(f"{clash} As they stand, each counts on its own.")


def _alike(values: Any, what: str) -> str:
    spellings = pd.Series(list(values), dtype=object)
    if not len(clashing := spellings[spellings.map(loosely).duplicated(keep=False)]):
        return ""
    return (
        f"{what} has values that differ only in letter case, spacing, a full stop or the "
        f"spelling of a number: {listed(clashing)}. Spell them alike, or further apart."
    )


def warn_of_default_positive(classes: tuple[Any, ...]) -> tuple[str, ...]:
    if [bool(_UNAFFECTED.fullmatch(loosely(label))) for label in classes] != [False, True]:
        return ()
    note = (
        f"The positive class is {classes[1]!r}, as the later in sorted order, so sensitivity and "
        f"weights are about it. If {classes[0]!r} is the disease, say so with positive= "
        "(--positive)."
    )
    warn(note)
    return (note,)


def warn_of_constants(cohort: Any) -> tuple[str, ...]:
    values = cohort.matrix.values
    if cohort.names.covariates or (np.fmax.reduce(values) > np.fmin.reduce(values)).any():
        return ()
    warn(note := "No feature varies between the samples, so there is nothing to learn from.")
    return (note,)


def patient_column(sheet: pd.DataFrame) -> str | None:
    """A column that is named like a patient's id, and that some samples share."""
    for name, cells in sheet.items():
        if (
            _PATIENT.fullmatch(loosely(name))
            and _FEWEST_PATIENTS <= cells.nunique() < cells.count()
        ):
            return str(name)
    return None


def warn_of_patients(column: str) -> tuple[str, ...]:
    note = (
        f"The sheet's column {column!r} looks like a patient's id, and some samples share one. "
        "Every sample is now taken for a patient of its own, which makes the result look too "
        f"good: give that column as groups= (--group {column})."
    )
    warn(note)
    return (note,)
