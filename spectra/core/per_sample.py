"""A column that users give beside their spectra or runs."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from spectra.reading.spectrum import listing


def per_sample(values: Any, names: pd.Index, what: str) -> pd.Series:
    """A value for each name, from a list in their order or from a dict or a Series."""
    if isinstance(values, Mapping | pd.Series):
        column = pd.Series(values).rename(index=str).reindex(names)
    elif len(values := list(values)) == len(names):
        column = pd.Series(values, names)
    else:
        raise ValueError(f"{what} has {len(values)} entries for {len(names)} rows")
    if (missing := column.isna() | (column == "")).any():
        raise ValueError(f"no {what} is given for {listing(names[missing])}")
    return column
