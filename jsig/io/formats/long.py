"""Long tables, which have a line for each measurement."""

import operator
import re
import sys
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from jsig.io.dataset import Dataset, Notes, Request
from jsig.io.delimited import Table
from jsig.io.formats.metadata import without_summary_rows
from jsig.io.numbers import MISSING, parse_numbers
from jsig.io.packed import is_parquet, parquet_columns
from jsig.io.text import in_nfc
from jsig.text.limits import require_size


def read_long(
    request: Request, head: Table, text: Mapping[str, int], numbers: Mapping[str, int]
) -> pd.DataFrame:
    """Two or more columns of text and some of numbers, under new names, by line number."""
    if is_parquet(request.path):
        return _from_parquet(request, head, text, numbers)
    pick, frames = operator.itemgetter(*text.values()), []
    in_order = sorted(numbers, key=numbers.__getitem__)
    pieces = Table.in_pieces(request.lines(any_number=True), request.path)
    for table in map(without_summary_rows, pieces):
        # Names come back on line after line, so each is held once.
        cells = [tuple(map(sys.intern, pick(table.row(row)))) for row in range(len(table.rows))]
        frame = pd.DataFrame(cells, table.line_numbers, list(text), dtype=object)
        frame[in_order] = parse_numbers(table, sorted(numbers.values()), request.decimal)
        frames.append(frame)
    return pd.concat(frames)


def _from_parquet(
    request: Request, head: Table, text: Mapping[str, int], numbers: Mapping[str, int]
) -> pd.DataFrame:
    """Millions of lines, of which only these columns are unpacked."""
    names = {key: head.header[column] for key, column in {**text, **numbers}.items()}
    stored, columns = parquet_columns(request.path, list(names.values())), {}
    for key in text:
        codes, distinct = stored[names[key]].factorize()
        columns[key] = np.array([*(in_nfc(str(own).strip()) for own in distinct), ""], object)[
            codes
        ]
    frame = pd.DataFrame(columns, pd.RangeIndex(2, len(stored) + 2), dtype=object)
    for key in numbers:
        cells = stored[names[key]]
        try:
            frame[key] = (
                cells.mask(cells.isin(MISSING) if cells.dtype.kind == "O" else cells.isna())
                .astype(float)
                .to_numpy()
            )
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {names[key]!r} of {request.path} has text: {error}."
            ) from None
    return frame


def matches(cells: pd.Series, form: str) -> pd.Series:
    return cells.isin([cell for cell in cells.unique() if re.fullmatch(form, cell, re.IGNORECASE)])


def pivoted(rows: pd.DataFrame, described: Iterable[str], request: Request, remedy: str) -> Dataset:
    """`value` by `sample` and `feature`, both in their order in the file."""
    if rows.empty:
        raise ValueError(f"{request.path} has no measurement that can be used.")
    for key in ("sample", "feature"):
        if (blank := rows[key] == "").any():
            raise ValueError(f"Line {blank.idxmax()} of {request.path} has no {key} id.")
    (down, samples), (across, features) = rows["sample"].factorize(), rows["feature"].factorize()
    require_size(len(samples), len(features))
    values, given = np.full((len(samples), len(features)), np.nan), rows["value"].to_numpy()
    known = ~np.isnan(given)
    values[down[known], across[known]] = given[known]
    if (differs := known & (values[down, across] != given)).any():
        first = rows.iloc[differs.argmax()]
        raise ValueError(
            f"{request.path} has more than one value of {first['feature']!r} for the sample "
            f"{first['sample']!r}, one on line {first.name}. {remedy}"
        )
    notes = notes_on(features, rows, "feature", described)
    return Dataset(values, samples.tolist(), features.tolist(), {}, notes)


def notes_on(ids: Iterable[str], rows: pd.DataFrame, key: str, headings: Iterable[str]) -> Notes:
    """What some columns say of each sample or feature. Where they vary, all that they say."""
    notes = {}
    for heading in headings:
        said = rows.loc[rows[heading] != "", [key, heading]].drop_duplicates()
        joined = said.groupby(key)[heading].agg(lambda cells: "; ".join(sorted(cells)))
        notes[heading] = joined.reindex(list(ids), fill_value="").tolist()
    return notes


def steady(rows: pd.DataFrame, headings: Iterable[str]) -> list[str]:
    """Those that are the same on all lines of a sample. Any other is no label."""
    by_sample = rows.groupby("sample")
    return [heading for heading in headings if by_sample[heading].nunique().max() == 1]
