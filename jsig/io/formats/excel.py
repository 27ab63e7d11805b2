"""Excel workbooks. A worksheet is read as the text that it would be saved as."""

import contextlib
import dataclasses
import datetime
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from _plaintext.spelling import is_number
from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import LINES_INSPECTED, Table, as_line, find_name
from jsig.io.formats.plain import read_table
from jsig.io.formats.tools import reader_for
from jsig.io.text import composed
from jsig.text.wording import listed, warn

EXTENSIONS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
MOST_BYTES = 500_000_000


def read_workbook(request: Request) -> Dataset:
    lines = worksheet_lines(request.path, request.part, _has_numbers)
    if read := reader_for(lines[:LINES_INSPECTED], request.path):
        return read(lines, dataclasses.replace(request, part=None))
    return read_table(Table.find(lines, request.path), request)


def worksheet_lines(
    path: Path, name: str | None, suits: Callable[[Table], bool], first: int | None = None
) -> list[str]:
    """The worksheet named, or else the first whose table `suits`, as tab-separated lines."""
    with _opened(path) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        titles = list(sheets)
        if name is None:
            visible = [title for title in titles if sheets[title].sheet_state == "visible"]
            tables = {title: _head(sheets[title], path) for title in visible}
            found = [title for title, table in tables.items() if table and suits(table)]
            chosen = [*found, *filter(tables.get, tables), *titles][0]
        elif (position := find_name(name, titles)) is not None:
            found, chosen = [], titles[position]
        else:
            found, chosen = [], None
        doubtful: set[tuple[int, int]] = set()
        if chosen is not None:
            unsaved = (None, 0) if _is_uncalculated(path) else (None,)
            lines = _lines(_values(sheets[chosen], first, unsaved, doubtful))
    if chosen is None:
        raise ValueError(f"{path} has no worksheet {name!r}. The choices: {listed(titles, 30)}.")
    if doubtful and first is None:
        _require_no_formula(path, chosen, doubtful)
    if found[1:] and first is None:
        warn(
            f"Read the worksheet {chosen!r} of {path}. To read {listed(found[1:])} instead, "
            "name it with part= (--part)."
        )
    return lines


@contextlib.contextmanager
def _opened(path: Path, *, formulas: bool = False) -> Iterator[Any]:
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings():
        # They are about styles and extensions, which play no part here.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            if size <= MOST_BYTES:
                yield openpyxl.load_workbook(file, read_only=True, data_only=not formulas)
        except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
            raise ValueError(
                f"{path} is damaged, locked with a password, or not an .xlsx workbook ({error}). "
                "Save it as .xlsx or as CSV."
            ) from None
    if size > MOST_BYTES:
        raise ValueError(
            f"{path} unpacks to more than the limit of {MOST_BYTES // 10**6} MB for a workbook. "
            "Save the worksheet as CSV."
        )


def _head(sheet: Any, path: Path) -> Table | None:
    try:
        return Table.find(_lines(_values(sheet, LINES_INSPECTED, (), set())), path, short_rows=True)
    except ValueError:
        return None


def _has_numbers(table: Table) -> bool:
    cells = [cell for row in range(len(table.rows)) for cell in table.row(row)[1:] if cell]
    return 2 * sum(map(is_number, cells)) > len(cells)


def _is_uncalculated(path: Path) -> bool:
    """Programs that cannot calculate save 0 or nothing for a formula, and leave it to Excel."""
    with zipfile.ZipFile(path) as archive:
        books = [name for name in archive.namelist() if name.endswith("workbook.xml")]
        return any(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(name)) for name in books)


def _values(
    sheet: Any, first: int | None, unsaved: tuple[Any, ...], doubtful: set[tuple[int, int]]
) -> Iterator[list[Any]]:
    """Row by row. The cells that may be formulas with no saved value are added to `doubtful`."""
    sheet.reset_dimensions()  # Some programs store a wrong size.
    for cells in itertools.islice(sheet.iter_rows(), first):
        doubtful.update(
            (cell.row, cell.column)
            for cell in cells
            if cell.value in unsaved and cell.data_type == "n" and hasattr(cell, "row")
        )
        yield [cell.value for cell in cells]


def _require_no_formula(path: Path, title: str, doubtful: set[tuple[int, int]]) -> None:
    with _opened(path, formulas=True) as book:
        book[title].reset_dimensions()
        formulas = [
            cell for row in book[title].iter_rows() for cell in row if cell.data_type == "f"
        ]
    if unsaved := [cell.coordinate for cell in formulas if (cell.row, cell.column) in doubtful]:
        raise ValueError(
            f"The worksheet {title!r} of {path} has a formula with no saved value in "
            f"{listed(unsaved)}. Open the workbook in a spreadsheet program and save it again."
        )


def _lines(rows: Iterable[list[Any]]) -> list[str]:
    lines = [composed(as_line(map(_as_text, row))).rstrip("\t") for row in rows]
    tabs = max((line.count("\t") for line in lines), default=0)
    return [line and line + "\t" * (tabs - line.count("\t")) for line in lines]


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value)
