"""Cells to numbers, however the numbers are spelled."""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd

from _plaintext.spelling import cleaned, decimal_mark, doubtful_point, is_number, value_of
from jsig.io.delimited import Table

_MISSING_WORDS = ("na", "n/a", "n.a.", "#na", "#n/a", "nan", "-nan", "null", "none", "<na>")
_OF_TOOLS = ("filtered", "profiled", "no data")  # Spectronaut's and Olink's
MISSING = frozenset(
    {"", "NaN", "-", "--", "?", "."}
    | {
        spell(word)
        for word in (*_MISSING_WORDS, *_OF_TOOLS)
        for spell in (str.lower, str.upper, str.title, str.capitalize)
    }
)
_IN_PLACE_OF_A_NUMBER = re.compile(
    r"[<>]=? ?([\d.,]+|[lu]?lo[dq])|#[\w/]+[!?]|n[./]?[dq]\.?|b[dq]l|blo?q|[lu]?lo[dq]|oor ?[<>]?"
    r"|undetermined|missing|not (detected|found|quantified)|below .*|filtered\W",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{3})+")

_CELLS_AT_ONCE, _THREADS = 200_000, 2


class _Block(NamedTuple):
    """Some rows and columns of a table."""

    table: Table
    rows: range
    columns: Sequence[int]

    def text(self) -> str:
        return "\t".join([self.table.tabbed(row, self.columns) for row in self.rows])

    def place(self, index: int) -> str:
        """The cell at this position in the text, and where it stands."""
        row, column = self.rows[index // len(self.columns)], self.columns[index % len(self.columns)]
        cells = self.table.row(row)
        return (
            f"{cells[column]!r} on line {self.table.line_numbers[row]} of {self.table.path} "
            f"(row {cells[0]!r}, column {self.table.header[column]!r})"
        )


def stands_for_a_number(text: str) -> bool:
    """Such as <LOD or #DIV/0!: no value, but the mark of a column of measurements."""
    return bool(_IN_PLACE_OF_A_NUMBER.fullmatch(text))


def is_word(text: str) -> bool:
    return text not in MISSING and not is_number(text)


def parse_numbers(table: Table, columns: Sequence[int], decimal: str | None = None) -> np.ndarray:
    """The numbers in some columns. Memory beyond the result is that of a few rows."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    mark = decimal or _decimal_mark(table, columns)
    values = np.empty((len(table.rows), len(columns)))

    def fill(block: _Block) -> None:
        text, target = block.text(), values[block.rows.start : block.rows.stop]
        parsed = _plain_numbers(text, mark)
        if parsed is None or len(parsed) != target.size:
            parsed = _spelled_numbers(text, mark, block)
        target[:] = parsed.reshape(target.shape)

    with ThreadPoolExecutor(_THREADS) as threads:  # pandas parses without the interpreter's lock
        list(threads.map(fill, _blocks(table, columns)))
    return values


def decimal_of_whole_numbers(table: Table, columns: Sequence[int]) -> str | None:
    """For what a tool writes whole, such as reads: 1,250 is then more than a thousand."""
    marks, has_bare = set(), False
    for cell in _first_cells(table, columns):
        if cell.isdecimal() and len(cell) <= 3:
            has_bare = True
        elif grouped := _GROUPED.fullmatch(cell):
            marks.add(grouped[1])
        elif is_number(cell):
            return None
    return {".": ",", ",": "."}[marks.pop()] if has_bare and len(marks) == 1 else None


def _first_cells(table: Table, columns: Sequence[int]) -> Iterator[str]:
    rows = range(len(table.rows) if columns else 0)
    cells = (cell.strip() for row in rows for cell in table.tabbed(row, columns).split("\t"))
    return itertools.islice(cells, _CELLS_AT_ONCE)


def _blocks(table: Table, columns: Sequence[int]) -> list[_Block]:
    rows, step = range(len(table.rows)), max(1, _CELLS_AT_ONCE // len(columns))
    return [_Block(table, rows[start : start + step], columns) for start in rows[::step]]


def _decimal_mark(table: Table, columns: Sequence[int]) -> str:
    """A point, unless some number has a comma that cannot group thousands."""
    if table.separator == "," and not any('"' in row for row in table.rows):
        return "."
    if not any("," in row for row in table.rows):
        _require_decimal_points(table, columns)
        return "."
    doubtful, has_decimal_point = None, False
    for block in _blocks(table, columns):
        text = block.text()
        if "," not in text:
            has_decimal_point |= bool(re.search(r"\.\d(\d|\d{3,})?(\t|$)", text))
            continue
        mark, index = decimal_mark(text.split("\t"))
        if mark:
            return mark
        if index is not None and not doubtful:
            doubtful = block.place(index)
    if doubtful and not has_decimal_point:
        raise _ambiguous(doubtful, "comma")
    return "."


def _require_decimal_points(table: Table, columns: Sequence[int]) -> None:
    """Counts as a German spreadsheet shows them. Nearly any other table's first row settles it."""
    if not any("." in row for row in table.rows):
        return
    if (index := doubtful_point(_first_cells(table, columns))) is not None:
        raise _ambiguous(_Block(table, range(len(table.rows)), columns).place(index), "point")


def _ambiguous(place: str, sign: str) -> ValueError:
    return ValueError(
        f"{place} is ambiguous: the {sign} may mark decimals or thousands. "
        "Say which marks decimals with decimal=',' or decimal='.' (--decimal)."
    )


def _plain_numbers(text: str, mark: str) -> np.ndarray | None:
    """The fast path, for numbers as programs write them.

    Each cell is a line to pandas, so that a wide table costs no more than a tall one.
    """
    if "\0" in text or (mark == "," and "." in text):
        return None
    parsed = pd.read_csv(
        io.BytesIO(f"0\t{text}\t".encode()),
        lineterminator="\t",
        sep="\x1f",
        decimal=mark,
        quoting=3,
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=list(MISSING),
        low_memory=False,
    ).to_numpy()
    return parsed if parsed.dtype.kind in "iuf" else None


def _spelled_numbers(text: str, mark: str, block: _Block) -> np.ndarray:
    cells = text.split("\t")
    values: dict[str, float] = {}
    for cell in dict.fromkeys(cells):
        if (value := np.nan if cleaned(cell) in MISSING else value_of(cell, mark)) is not None:
            values[cell] = value
        else:
            place = block.place(cells.index(cell))
            if is_number(cell):
                raise ValueError(f"{place} does not fit the decimal mark {mark!r} of the others.")
            raise ValueError(
                f"{place} is not a number. Leave a missing value empty or NA, and name a column "
                "or row that holds no measurements in annotations= (--annotation)."
            )
    return np.array([values[cell] for cell in cells])
