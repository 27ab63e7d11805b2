"""Expression matrices in delimited text, with samples in rows or in columns."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jsig.inputs.matrix import kept_apart, require_size
from jsig.inputs.messages import counted, listed, warn
from jsig.io.delimited import Table, find_name
from jsig.io.joining import as_in_sheet
from jsig.io.numbers import MISSING, is_number, parse_numbers
from jsig.io.sheets import ID_HEADING, as_sheet, sample_ids

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{1,2}}[-/. ]{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d+/\d+/\d+|\d{{4}}-\d\d-\d\d", re.I
)


def read_matrix(
    table: Table,
    sheet: pd.DataFrame | None,
    annotations: Sequence[str],
    samples_in: str | None,
    decimal: str | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The matrix, samples in rows, and those of `annotations` that stand in the table itself."""
    table = _without_empty_margin(table)
    first = table.first_column()
    if (samples_in or _orientation(table, first, sheet, annotations)) == "columns":
        values, samples, features, own = _samples_in_columns(
            table, first, sheet, annotations, decimal
        )
    else:
        values, samples, features, own = _samples_in_rows(table, first, sheet, annotations, decimal)
    if not values.size:
        raise ValueError(f"{table.path} has no numbers.")
    if dates := [name for name in features if _DATE.fullmatch(name)]:
        warn(
            f"Feature ids look like dates: {listed(dates)}. A spreadsheet may have rewritten "
            "gene names such as MARCH1 or SEPT2; they are kept as they stand."
        )
    names = kept_apart(pd.Index(features, name="feature"))
    return pd.DataFrame(values, samples, names, copy=False), own


def _without_empty_margin(table: Table) -> Table:
    """Spreadsheets often leave column A empty."""
    while not table.header[0] and all(row.startswith(table.separator) for row in table.rows):
        rows = [row[1:] for row in table.rows]
        table = Table(table.path, table.separator, table.header[1:], rows, table.line_numbers)
    return table


def _orientation(
    table: Table, first: list[str], sheet: pd.DataFrame | None, annotations: Sequence[str]
) -> str:
    if sheet is None:
        if not annotations:
            return "rows" if table.header[0].casefold().startswith("sample") else "columns"
        if find_name(annotations[0], table.header) is not None:
            return "rows"
        if find_name(annotations[0], first) is not None:
            return "columns"
        text = [
            name for name, cell in zip(table.header, table.row(0), strict=True) if _is_word(cell)
        ]
        raise ValueError(
            f"{table.path} has no column or row {annotations[0]!r}. Its columns of text: "
            f"{listed(text, 30) or 'none'}. If the labels are in a sample sheet, give that too."
        )
    across, down = (len(set(as_in_sheet(ids, sheet)) - {None}) for ids in (table.header[1:], first))
    if across == down == 0:
        raise ValueError(
            f"No sample id of the sheet ({listed(sheet.index, 3)}) is in {table.path}, neither "
            f"across the top ({listed(table.header[1:], 3)}) nor down the side ({listed(first, 3)})."
        )
    if across == down:
        # Numbered genes contain the ids of numbered samples too, and many more.
        if len(first) == len(table.header) - 1:
            raise ValueError(
                f"The sample ids stand both across the top of {table.path} and down its side. "
                "Say which are the samples with samples_in='rows' or 'columns' (--samples-in)."
            )
        return "columns" if len(first) >= len(table.header) else "rows"
    return "columns" if across > down else "rows"


def _is_word(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def _positions(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    return [at for name in dict.fromkeys(wanted) if (at := find_name(name, names)) is not None]


def _numbers(
    table: Table, columns: list[int], required: set[int], decimal: str | None
) -> tuple[np.ndarray, list[int]]:
    values, kept = parse_numbers(table, columns, required, decimal)
    if text := sorted(set(columns) - set(kept)):
        names = listed(table.header[column] for column in text)
        warn(f"Passed over {counted(len(text), 'column')} of text in {table.path}: {names}.")
    unnamed = np.array([not table.header[column] for column in kept], bool)
    if not unnamed.any():
        return values, kept
    if not np.isnan(values[:, unnamed]).all():
        raise ValueError(f"A column of numbers in {table.path} has no heading.")
    return values[:, ~unnamed], [column for column in kept if table.header[column]]


def _samples_in_columns(
    table: Table,
    first: list[str],
    sheet: pd.DataFrame | None,
    annotations: Sequence[str],
    decimal: str | None,
) -> tuple[np.ndarray, pd.Index, list[str], pd.DataFrame]:
    require_size(len(table.header) - 1, len(first))
    notes = {row: table.row(row) for row in _positions(annotations, first)}
    features = [name for row, name in enumerate(first) if row not in notes]
    if "" in features:
        raise ValueError(f"Line {table.line_numbers[first.index('')]} of {table.path} has no id.")
    known = [] if sheet is None else as_in_sheet(table.header, sheet)
    required = {column for column, sample in enumerate(known) if sample is not None}
    columns = list(range(1, len(table.header)))
    values, kept = _numbers(table.without_rows(notes), columns, required, decimal)
    samples = sample_ids([table.header[column] for column in kept], f"the header of {table.path}")
    own = {row: [cells[column] for column in kept] for row, cells in notes.items()}
    return values.T, samples, features, as_sheet(own, first, samples)


def _samples_in_rows(
    table: Table,
    first: list[str],
    sheet: pd.DataFrame | None,
    annotations: Sequence[str],
    decimal: str | None,
) -> tuple[np.ndarray, pd.Index, list[str], pd.DataFrame]:
    require_size(len(first), len(table.header) - 1)
    noted = _positions(annotations, table.header)
    id_column = 0 if sheet is not None else _id_column(table, first, noted)
    rows = range(len(first))
    ids = [str(row + 1) if id_column is None else table.cell(row, id_column) for row in rows]
    samples = sample_ids(ids, str(table.path))
    columns = sorted(set(range(len(table.header))) - {id_column, *noted})
    values, kept = _numbers(table, columns, set(), decimal)
    own = {column: [table.cell(row, column) for row in rows] for column in noted}
    features = [table.header[column] for column in kept]
    return values, samples, features, as_sheet(own, table.header, samples)


def _id_column(table: Table, first: list[str], noted: list[int]) -> int | None:
    """Where the sample ids are, with no sheet to tell. Without any, rows are numbered."""
    named = [c for c, name in enumerate(table.header) if name and ID_HEADING.fullmatch(name)]
    if named or not table.header[0]:
        return min(named or [0])
    if 0 in noted or len(set(first)) < len(first):
        return None
    if all(cell.isdigit() for cell in first):
        warn(f"Took the distinct whole numbers of column {table.header[0]!r} for sample ids.")
        return 0
    return 0 if 2 * sum(map(_is_word, first)) > len(first) else None
