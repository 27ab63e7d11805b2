"""Excel workbooks. A worksheet is read as the text that it would be saved as."""

import contextlib
import datetime
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from _plaintext.spelling import is_number
from jsig.io.delimited import LINES_INSPECTED, Table, as_line, find_name
from jsig.io.text import in_nfc
from jsig.text.wording import listed, warn

# Not .xls, which is what Spectronaut and others call their tab-separated text.
EXTENSIONS = (".xlsx", ".xlsm", ".xlsb", ".ods")
MOST_BYTES = 500_000_000


def worksheet_lines(
    path: Path, name: str | None, suits: Callable[[Table], bool], first: int | None = None
) -> list[str]:
    """The worksheet named, or else the first whose table `suits`, as tab-separated lines."""
    with _opened(path) as book:
        sheets = {sheet.title: sheet for sheet in book.worksheets}
        titles = list(sheets)
        if name is None:
            visible = [title for title in titles if sheets[title].sheet_state == "visible"]
            heads = {title: _head(sheets[title], path) for title in visible}
            found = [title for title, head in heads.items() if head and suits(head)]
            found = found or [[*filter(heads.get, heads), *titles][0]]
        else:
            found = [] if (position := find_name(name, titles)) is None else [titles[position]]
        if found:
            unsaved = (None, 0) if _is_uncalculated(path) else (None,)
            lines, doubtful = _lines(sheets[found[0]], first, unsaved)
    if not found:
        raise ValueError(f"{path} has no worksheet {name!r}. The choices: {listed(titles, 30)}.")
    if doubtful and first is None:
        _require_no_formula(path, found[0], doubtful)
    if found[1:] and first is None:
        warn(
            f"Read the worksheet {found[0]!r} of {path}. To read {listed(found[1:])} instead, "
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
        return Table.peek(_lines(sheet, LINES_INSPECTED)[0], path)
    except ValueError:  # A damaged worksheet need not be the one that is wanted.
        return None


def has_numbers(table: Table) -> bool:
    cells = [cell for row in table.first_rows() for cell in row[1:] if cell]
    return 2 * sum(map(is_number, cells)) > len(cells)


def _is_uncalculated(path: Path) -> bool:
    """Programs that cannot calculate save 0 or nothing for a formula, and leave it to Excel."""
    with zipfile.ZipFile(path) as archive:
        books = [name for name in archive.namelist() if name.endswith("workbook.xml")]
        return any(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(name)) for name in books)


def _lines(
    sheet: Any, first: int | None, unsaved: tuple[Any, ...] = ()
) -> tuple[list[str], set[tuple[int, int]]]:
    """The rows as lines, and the places of the cells that may be formulas with no saved value."""
    lines: list[str] = []
    doubtful: set[tuple[int, int]] = set()
    sheet.reset_dimensions()  # Some programs store a wrong size.
    for cells in itertools.islice(sheet.iter_rows(), first):
        lines.append(in_nfc(as_line(_as_text(cell.value) for cell in cells)).rstrip("\t"))
        doubtful.update(
            (cell.row, cell.column)
            for cell in cells
            if cell.value in unsaved and cell.data_type == "n" and hasattr(cell, "row")
        )
    tabs = max((line.count("\t") for line in lines), default=0)
    return [line and line + "\t" * (tabs - line.count("\t")) for line in lines], doubtful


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


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value)
