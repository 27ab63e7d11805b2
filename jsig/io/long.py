"""Long tables, which have a line for each measurement."""

import operator
import sys
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from jsig.io.dataset import Dataset, Notes, Request
from jsig.io.delimited import Table
from jsig.io.numbers import parse_numbers
from jsig.text.limits import require_size


def read_long(
    pieces: Iterable[Table], text: Mapping[str, int], numbers: Mapping[str, int], request: Request
) -> pd.DataFrame:
    """Two or more columns of text and some of numbers, under new names, by line number."""
    pick, frames = operator.itemgetter(*text.values()), []
    in_order = sorted(numbers, key=numbers.__getitem__)
    for table in pieces:
        # Names come back on line after line, so each is held once.
        cells = [tuple(map(sys.intern, pick(table.row(row)))) for row in range(len(table.rows))]
        frame = pd.DataFrame(cells, table.line_numbers, list(text), dtype=object)
        frame[in_order] = parse_numbers(table, sorted(numbers.values()), request.decimal)
        frames.append(frame)
    return pd.concat(frames)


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
