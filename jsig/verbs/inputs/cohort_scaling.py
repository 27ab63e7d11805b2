"""Cohorts from different platforms, on one scale."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy

from jsig.results.profile import are_counts
from jsig.text.wording import Decision, counted, listed

FEWEST_TO_SCALE = 10
SCALED_BY_COHORT = "jsig.scaled_by_cohort"
_RANKS = "by cohort"
_SCALED = Decision(
    "Each cohort was put on one scale, without the outcomes: a value became the normal score of "
    "its rank among that cohort's samples."
)


class _Origin(str):
    """In `attrs`, which pandas copies and saves as text: how a table was scaled, and from what."""

    table: pd.DataFrame

    def __deepcopy__(self, memo: Any) -> "_Origin":
        return self


def before_scaling(x: Any) -> pd.DataFrame | None:
    """What fingerprints are taken of, since ranks change with who else is in the cohort."""
    table = getattr(getattr(x, "attrs", {}).get(SCALED_BY_COHORT), "table", None)
    if table is None or not table.index.is_unique or not x.index.isin(table.index).all():
        return None
    if table.columns.equals(x.columns):
        return table.loc[x.index]
    is_part = table.columns.is_unique and x.columns.isin(table.columns).all()
    return table.loc[x.index, x.columns] if is_part else None


def is_scaled(x: Any) -> bool:
    return bool(getattr(x, "attrs", {}).get(SCALED_BY_COHORT))


def how_scaled(x: Any) -> str:
    return str(x.attrs[SCALED_BY_COHORT])


def as_code(how: str) -> str:
    """From `how_scaled`, or from what a signature remembers of it."""
    return how if "(" in how else "scale_cohorts()"


def on_scaling(x: Any) -> list[str]:
    if not is_scaled(x) or "(" not in how_scaled(x):
        return [_SCALED] * is_scaled(x)
    return [Decision(f"Values were taken after {how_scaled(x)}, as the signature asks.")]


def marked(values: np.ndarray, x: pd.DataFrame, how: str) -> pd.DataFrame:
    """`x` with these values, and the memory of its own."""
    scaled = pd.DataFrame(values, x.index, x.columns, copy=False)
    origin, earlier = _Origin(how), before_scaling(x)
    origin.table = x if earlier is None else earlier
    scaled.attrs = {**x.attrs, SCALED_BY_COHORT: origin}
    return scaled


def scale_cohorts(x: pd.DataFrame, cohort: Any = None) -> pd.DataFrame:
    """Put each cohort's features on one scale: a value becomes the normal score of its rank.

    Ranks are taken within the cohort, so logs, log ratios and raw intensities come out alike. Raw
    counts are first divided by their library's size, so give all genes. No outcome is read.
    But a patient's values now depend on the others of their cohort: a new cohort
    is scaled in the same way, needs 10 samples, and should have a like mix of patients. For one
    patient alone, use a recipe such as "gene-pairs" on unscaled values.

    Args:
        x: Samples in rows. Missing values stay missing.
        cohort: The cohort of each sample, joined by id if a Series. By default all are one.
    """
    if not isinstance(x, pd.DataFrame):
        raise TypeError(f"scale_cohorts takes a DataFrame, not {type(x).__name__}.")
    return marked(in_each_cohort(normal_scores, x, cohort), x, _RANKS)


def normal_scores(own: pd.DataFrame) -> Any:
    if are_counts(own.to_numpy()):
        own = own.div(own.sum(axis=1).clip(lower=1), axis=0)
    return scipy.special.ndtri(((own.rank() - 0.5) / own.count()).to_numpy())


def in_each_cohort(
    scale: Callable[[pd.DataFrame], Any], x: pd.DataFrame, cohort: Any
) -> np.ndarray:
    if not isinstance(cohort, pd.Series):
        cohort = pd.Series("all" if cohort is None else cohort, x.index)
    if (unknown := cohort.reindex(x.index).isna()).any():
        raise ValueError(f"The cohort is unknown for {listed(x.index[unknown])}.")
    codes, names = pd.factorize(cohort.reindex(x.index))
    values = x.to_numpy(float, copy=True)
    for code, name in enumerate(names):
        rows = np.flatnonzero(codes == code)
        if len(rows) < FEWEST_TO_SCALE:
            which = f"Cohort {name!r}" if len(names) > 1 else "The cohort"
            raise ValueError(
                f"{which} has {counted(len(rows), 'sample')}, and scaling it on its own "
                f"takes {FEWEST_TO_SCALE}. The recipes gene-pairs and rank-lasso need no scaling."
            )
        values[rows] = scale(pd.DataFrame(values[rows]))
    return values
