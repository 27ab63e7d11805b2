"""An AnnData in memory, which is known by its attributes, so that jsig need not import it."""

from typing import Any

import numpy as np
import pandas as pd

from jsig.results.annotation import annotate
from jsig.text.limits import kept_apart, require_size
from jsig.text.patients import patients_in
from jsig.text.wording import listed


def is_anndata(x: Any) -> bool:
    return all(hasattr(type(x), name) for name in ("X", "obs", "var"))


def values_of(data: Any, part: str | None = None) -> tuple[np.ndarray, pd.DataFrame]:
    """`X`, a layer or `raw`, dense; and the columns of text that describe its features."""
    holders = {"X": data} | ({} if data.raw is None else {"raw": data.raw})
    names = [*holders, *filter(None, data.layers)]
    if (part := part or "X") not in names or (part == "X" and data.X is None):
        choices = listed(own for own in names if own != part)
        raise ValueError(f"The AnnData has no matrix {part!r}. The choices for part=: {choices}.")
    var = holders.get(part, data).var
    require_size(len(data.obs), len(var))
    # The slice reads a matrix that is backed by a file.
    values = (holders[part].X if part in holders else data.layers[part])[:]
    text = [name for name, kind in var.dtypes.items() if kind.kind in "OU"]
    dense = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    return dense, var[text].astype(object).fillna("").astype(str)


def as_table(data: Any) -> pd.DataFrame:
    values, described = values_of(data)
    x = pd.DataFrame(values, data.obs.index, kept_apart(described.index), copy=False)
    annotate(x, described.set_axis(x.columns).astype(object))
    x.attrs.update(patients_in(data.obs.astype(object)))
    return x


def in_obs(data: Any, given: Any, *, several: bool = False) -> Any:
    """The column of `obs`, if `given` is a name; or the columns, if it may be several."""
    names = [given] if isinstance(given, str) else given
    is_list = several and isinstance(names, list | tuple) and all(isinstance(n, str) for n in names)
    if not (isinstance(given, str) or is_list):
        return given
    if absent := [name for name in names if name not in data.obs]:
        raise ValueError(f"obs has no column {absent[0]!r}. The choices: {listed(data.obs, 40)}.")
    return data.obs[list(names) if several else given]


def outcome_in_obs(data: Any, given: Any) -> Any:
    """Two names are a time and an event. A column with fractions is a measured value."""
    from jsig.outcomes.observed import MeasuredValues, SurvivalTimes

    is_pair = isinstance(given, tuple | list) and len(given) == 2 != len(data.obs)
    if is_pair and all(isinstance(n, str) for n in given):
        return SurvivalTimes(*(in_obs(data, name) for name in given))
    y = in_obs(data, given)
    is_value = isinstance(given, str) and y.dtype.kind == "f" and (y % 1 > 0).any()
    return MeasuredValues(y) if is_value else y
