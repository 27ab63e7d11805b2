"""Several sheets as one, so that what is known of a patient reaches that patient's samples."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from jsig.io.delimited import normalized
from jsig.io.joining import as_in_sheet, warn_of
from jsig.text.clinical_columns import folded
from jsig.text.patients import names_patients
from jsig.text.wording import listed, warn


class Sheet(NamedTuple):
    rows: pd.DataFrame
    heading: str  # of its ids
    path: Path


def linked(sheets: Sequence[Sheet]) -> pd.DataFrame:
    """A row for each sample. The sheets may come in any order."""
    first, *others = sorted(
        sheets,
        key=lambda own: (
            "sample" not in own.heading.casefold(),
            names_patients(own.heading),
            not any(map(names_patients, own.rows)),
        ),
    )
    while others:
        links = [
            (at, ids) for at, own in enumerate(others) if (ids := _link(first, own)) is not None
        ]
        if not links:
            own = others[0]
            raise ValueError(
                f"Cannot join {own.path} to {first.path}, which needs a column {own.heading!r} "
                f"with ids such as {listed(own.rows.index, 3)}."
            )
        at, ids = links[0]
        first = first._replace(rows=_joined(first, others.pop(at), ids))
    return first.rows


def _link(first: Sheet, other: Sheet) -> pd.Series | None:
    """For each row of the first sheet, the id of its row in the other."""
    columns: dict[Any, pd.Series] = {None: first.rows.index.to_series(), **dict(first.rows.items())}
    headings = {own: first.heading if own is None else own for own in columns}
    found = {}
    for name, cells in columns.items():
        is_alike = normalized(headings[name]) == normalized(other.heading)
        if is_alike or name is None or names_patients(name):
            ids = pd.Series(
                as_in_sheet(cells.fillna("").tolist(), other.rows), cells.index, object, name
            )
            if ids.notna().any():
                if is_alike:
                    return ids
                found[name] = ids
    of_patients = {name: ids for name, ids in found.items() if name is not None}
    if "sample" in other.heading.casefold() and None in found:
        return found[None]
    if names_patients(other.heading) and not of_patients and other.rows.index.str.isdecimal().all():
        return None  # patients and samples are both numbered from 1
    choices = list(
        (of_patients if names_patients(other.heading) and of_patients else found).values()
    )
    if any(not own.equals(choices[0]) for own in choices):
        names = listed(headings[own.name] for own in choices)
        raise ValueError(
            f"The ids of {other.path} could be those in {names} "
            f"of {first.path}. Give them the heading of the column that is meant."
        )
    return choices[0] if choices else None


def _joined(first: Sheet, other: Sheet, ids: pd.Series) -> pd.DataFrame:
    rows = first.rows.copy()
    if ids.name is None and not names_patients(other.heading):
        rest = other.rows.index.difference(ids.dropna(), sort=False)
        ids = pd.concat([ids, rest.to_series()])
        rows = rows.reindex(ids.index)
    else:
        warn_of("Found no row for", ids.index[ids.isna()], "sample", f"in {other.path}")
    columns, spelled = dict(rows.items()), {name.casefold(): name for name in rows}
    for name, cells in other.rows.reindex(ids.to_numpy()).set_axis(rows.index).items():
        if (same := spelled.get(name.casefold())) is None:
            columns[name] = cells
            continue
        known, new = (own.map(folded) for own in (rows[same], cells))
        if (differs := known.notna() & new.notna() & (known != new)).any():
            apart = [f"{name} ({own.path.name})" for own in (first, other)]
            apart[1] += "#2" * (apart[0] == apart[1])
            columns |= dict(zip(apart, (columns.pop(same), cells), strict=True))
            warn(
                f"The sheets disagree on {name!r} for {listed(rows.index[differs], 3)}. Both "
                f"columns are kept, as {listed(apart)}."
            )
        else:
            columns[same] = rows[same].mask(known.isna() & cells.notna(), cells)
    return pd.DataFrame(columns, rows.index.rename("sample"), dtype=object)
