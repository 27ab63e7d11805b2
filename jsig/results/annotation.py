"""Descriptions of features, carried from a file to signatures and reports.

They ride in `DataFrame.attrs` as JSON text: pandas copies, compares and saves attrs, which a
string allows at no cost, and being hashable it can also ride in a pytree.
"""

import json
from typing import Any

import pandas as pd

_KEY = "jsig.annotation"


def annotate(x: pd.DataFrame, table: pd.DataFrame) -> None:
    """Attach a table, indexed by feature, to a matrix."""
    if (packed := pack(table)) is not None:
        x.attrs[_KEY] = packed


def carried_by(x: Any) -> str | None:
    return x.attrs.get(_KEY) if isinstance(x, pd.DataFrame) else None


def pack(table: pd.DataFrame) -> str | None:
    text = table.astype(object).where(table.notna(), "").astype(str)
    columns = {str(name): cells.tolist() for name, cells in text.items() if (cells != "").any()}
    if not columns:
        return None
    return json.dumps({"features": [str(name) for name in table.index], "columns": columns})


def unpack(packed: str | None, features: pd.Index) -> pd.DataFrame:
    """A row of text for each of `features`, empty where nothing is known."""
    if packed is None:
        return pd.DataFrame(index=features)
    stored = json.loads(packed)
    table = pd.DataFrame(stored["columns"], stored["features"])
    return table.reindex([str(name) for name in features], fill_value="").set_axis(features)


def beside(table: pd.DataFrame, described: pd.DataFrame) -> pd.DataFrame:
    return table.join(described.rename(columns={name: f"{name} (annotation)" for name in table}))
