"""Finding the table in a text file: its separator, its header and its rows."""

import collections
import csv
import dataclasses
import gzip
import io
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jsig.inputs.messages import listed

MOST_CHARACTERS = 3_000_000_000
_SEPARATORS = ("\t", ";", ",", "|")
_LINES_INSPECTED = 40


def read_lines(path: Path, first: int | None = None) -> list[str]:
    """The lines of a UTF-8 text file, gzipped if its name ends in .gz; or its `first` few."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    lines: list[str] = []
    size, characters = path.stat().st_size, 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            while max(size, characters) <= MOST_CHARACTERS:
                if len(lines) == first or not (line := file.readline(MOST_CHARACTERS + 1)):
                    return lines
                lines.append(line.rstrip("\n"))
                characters += len(line)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as TSV or CSV in UTF-8.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is truncated or is not a gzip file: {error}.") from None
    raise ValueError(f"{path} is past the limit of {MOST_CHARACTERS / 1e9:g} GB of text.")


@dataclasses.dataclass(frozen=True)
class Table:
    """A header, and the rows below it still as text."""

    path: Path
    separator: str
    header: list[str]
    rows: list[str]
    line_numbers: list[int]

    @classmethod
    def read(cls, path: Path, *, short_rows: bool = False) -> "Table":
        return cls.of(read_lines(path), path, short_rows=short_rows)

    @classmethod
    def of(cls, lines: Iterable[str], path: Path, *, short_rows: bool = False) -> "Table":
        """Skip empty rows and titles above the header. `short_rows` may omit last cells."""
        records = _records(lines)
        if len(records) < 2:
            raise ValueError(f"{path} has no table: it needs a header and at least one row.")
        separator, start, header = _layout([text for _, text in records[:_LINES_INSPECTED]], path)
        body = [(n, text) for n, text in records[start + 1 :] if not _is_comment(text, separator)]
        if not body:
            raise ValueError(f"{path} has a header but no rows.")
        rows = []
        for number, text in body:
            width = _width(text, separator)
            if width > len(header) and not any(_cells(text, separator)[len(header) :]):
                text, width = text.rsplit(separator, width - len(header))[0], len(header)
            if width > len(header) or (not short_rows and any(header[width:])):
                raise ValueError(
                    f"Line {number} of {path} has {width} cells, but the header has {len(header)}. "
                    "Is the file cut short, or does a cell hold an unquoted separator?"
                )
            rows.append(text)
        return cls(path, separator, header, rows, [number for number, _ in body])

    def parse(self, **options: Any) -> pd.DataFrame:
        """The cells, with columns numbered from 0."""
        return pd.read_csv(
            io.BytesIO("\n".join(self.rows).encode()),
            sep=self.separator,
            names=range(len(self.header)),
            index_col=False,
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=False,
            **options,
        )

    def text(self) -> pd.DataFrame:
        return self.parse(dtype=object).fillna("").map(str.strip)

    def first_column(self) -> list[str]:
        return [self.cell(row, 0) for row in range(len(self.rows))]

    def cell(self, row: int, column: int) -> str:
        text = self.rows[row]
        if '"' in text or self.separator == " ":
            return [*_cells(text, self.separator), *[""] * (column + 1)][column]
        return [*text.split(self.separator, column + 1), *[""] * (column + 1)][column].strip()

    def row(self, row: int) -> list[str]:
        return [*_cells(self.rows[row], self.separator), *[""] * len(self.header)][
            : len(self.header)
        ]

    def without_rows(self, dropped: Iterable[int]) -> "Table":
        kept = sorted(set(range(len(self.rows))) - set(dropped))
        rows, numbers = [self.rows[i] for i in kept], [self.line_numbers[i] for i in kept]
        return dataclasses.replace(self, rows=rows, line_numbers=numbers)


def find_name(name: str, names: Sequence[str]) -> int | None:
    """Where a name stands, letter case aside unless that tells two apart."""
    for spell in (str, str.casefold):
        found = [i for i, other in enumerate(names) if spell(other) == spell(name.strip())]
        if len(found) > 1:
            raise ValueError(f"More than one column is named {listed(names[i] for i in found)}.")
        if found:
            return found[0]
    return None


def _records(lines: Iterable[str]) -> list[tuple[int, str]]:
    """Numbered rows that hold something. A quoted cell may run over several lines."""
    records: list[tuple[int, str]] = []
    is_open = False
    for number, line in enumerate(lines, 1):
        if is_open:
            records[-1] = (records[-1][0], f"{records[-1][1]} {line}")
            is_open = line.count('"') % 2 == 0
        elif line.strip(' \t,;|"\x1a\xa0'):
            records.append((number, line.strip(" ")))
            is_open = line.count('"') % 2 == 1 and _opens_a_cell(line)
    return records


def _opens_a_cell(line: str) -> bool:
    before = line[: line.rindex('"')].rstrip(" ")
    return not before or before.endswith(_SEPARATORS)


def _cells(text: str, separator: str) -> list[str]:
    if '"' not in text and separator != " ":
        return [cell.strip() for cell in text.split(separator)]
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [text]
    return [cell.strip() for cell in cells]


def _width(text: str, separator: str) -> int:
    if '"' in text or separator == " ":
        return len(_cells(text, separator))
    return text.count(separator) + 1


def _is_comment(text: str, separator: str) -> bool:
    return text.startswith("#") and not any(_cells(text, separator)[1:])


def _layout(head: list[str], path: Path) -> tuple[str, int, list[str]]:
    """The separator that splits the most lines alike, and the first line that fills the width."""

    def agreement(separator: str) -> tuple[int, int]:
        widths = collections.Counter(_width(text, separator) for text in head)
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    separator = max(_SEPARATORS, key=lambda candidate: agreement(candidate)[0])
    if 3 * agreement(separator)[0] < agreement(" ")[0]:
        separator = " "
    width = agreement(separator)[1]
    rows = [_cells(text, separator) for text in head]
    filled = [sum(map(bool, cells)) for cells in rows]
    for start, cells in enumerate(rows[:-1] if width else []):
        below = max(filled[start + 1 :])
        is_remark = cells[0].startswith("#") and filled[start] < below
        if (
            filled[start] + (not cells[0]) >= max(2, min(below - 1, below // 2 + 1))
            and not is_remark
        ):
            # R's write.table gives the column of row names no heading.
            unnamed = len(cells) == width - 1 and below == width
            return separator, start, [""] * unnamed + cells
    raise ValueError(
        f"Found no table in {path}: it needs a header and rows, with two or more columns "
        "separated by tabs, commas or semicolons."
    )
