"""Input that can be used, but is probably not what was meant."""

import re
from typing import Any

import numpy as np
import pandas as pd

from _plaintext.spelling import folded
from jsig.results.wording import listed, warn


def loosely(label: object) -> str:
    """Without regard to case, spacing, a full stop, or the spelling of a whole number."""
    return re.sub(r"^\+?(-?\d+)[.,]0+$", r"\1", folded(label))


def require_distinct(labels: Any, what: str) -> None:
    if clash := _alike(labels, what):
        raise ValueError(clash)


def _alike(values: Any, what: str) -> str:
    spellings = pd.Series(list(values), dtype=object)
    if not len(clashing := spellings[spellings.map(loosely).duplicated(keep=False)]):
        return ""
    return (
        f"{what} has values that differ only in letter case, spacing, a full stop or the "
        f"spelling of a number: {listed(clashing)}. Spell them alike, or further apart."
    )


def warn_of_constants(cohort: Any) -> tuple[str, ...]:
    values = cohort.matrix.values
    if cohort.names.covariates or (np.fmax.reduce(values) > np.fmin.reduce(values)).any():
        return ()
    warn(note := "No feature varies between the samples, so there is nothing to learn from.")
    return (note,)
