"""Finding the table in some text: its separator, its header and its rows."""

import dataclasses
import functools
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from _plaintext.cells import SEPARATORS, cell_at, separator_of, split, up_to_last_quote, width_of
from jsig.text.wording import listed, warn

LINES_INSPECTED = 60
_LINES_AT_ONCE = 50_000
_FEWEST_TRIMMED = 3  # one or two short rows are more likely damage
_TYPES = {"STRING", "NUMBER", "BOOLEAN"}

Records = list[tuple[int, str]]


@dataclasses.dataclass(frozen=True)
class Table:
    """A header, and the rows below it still as text."""

    path: Path
    separator: str
    header: list[str]
    rows: list[str]
    line_numbers: list[int]
    above: Sequence[list[str]] = ()  # the cells of the lines before the header

    @classmethod
    def find(
        cls,
        lines: Iterable[str],
        path: Path,
        *,
        short_rows: bool = False,
        if_trimmed: bool = False,
        is_header: Callable[[list[str]], bool] | None = None,
    ) -> "Table":
        """Skip empty rows, and titles above the header. `short_rows` may omit their last cells.

        With `if_trimmed` so may the rows of a file in which no line ends with a separator.
        """
        records = _records(lines)
        if len(records) < 2:
            raise ValueError(f"{path} has no table: it needs a header and at least one row.")
        head = [text for _, text in records[:LINES_INSPECTED]]
        separator, start, header = _layout(head, path, is_header)
        body = [(n, text) for n, text in records[start + 1 :] if not _is_comment(text, separator)]
        # Spreadsheets save a separator for each empty column that was ever used.
        spare = len(list(itertools.takewhile(operator.not_, header[:1:-1])))
        if spare and all(text.endswith(separator * spare) for _, text in body):
            header = header[:-spare]
        if if_trimmed and not any(text.endswith(separator) for _, text in body):
            short = [number for number, text in body if width_of(text, separator) < len(header)]
            if short_rows := len(short) >= _FEWEST_TRIMMED:
                warn(
                    f"Took {len(short):,} short rows of {path} to have lost empty cells at their "
                    f"ends, on line {listed(short)}. If it was cut or edited, export it again."
                )
        table = cls.under(header, body, path, separator, short_rows=short_rows)
        return dataclasses.replace(table, above=[split(text, separator) for text in head[:start]])

    @classmethod
    def peek(cls, lines: Iterable[str], path: Path) -> "Table | None":
        """The top of a table, to recognise it by. If there is none, its reader says why."""
        try:
            return cls.find(itertools.islice(lines, LINES_INSPECTED), path, short_rows=True)
        except ValueError:
            return None

    @classmethod
    def in_pieces(cls, lines: Iterable[str], path: Path) -> Iterator["Table"]:
        """As `find`, for a table too long to hold as text."""
        lines, start = iter(lines), 1
        first = cls.find(itertools.islice(lines, _LINES_AT_ONCE), path)
        yield first
        while more := list(itertools.islice(lines, _LINES_AT_ONCE)):
            start += _LINES_AT_ONCE
            if body := [r for r in _records(more, start) if not _is_comment(r[1], first.separator)]:
                yield cls.under(first.header, body, path, first.separator)

    @classmethod
    def of(cls, records: Records, path: Path) -> "Table":
        """Lines of which the first is the header, as formats with a spec have."""
        separator = separator_in(records[0][1]) if records else "\t"
        header = split(records[0][1], separator) if records else []
        return cls.under(header, records[1:], path, separator)

    @classmethod
    def under(
        cls,
        header: list[str],
        body: Records,
        path: Path,
        separator: str = "\t",
        *,
        short_rows: bool = False,
    ) -> "Table":
        """Rows under a known header. Those that stop short are filled with empty cells."""
        if not body:
            raise ValueError(f"{path} has a header but no rows.")
        rows = []
        for number, text in body:
            width = width_of(text, separator)
            if width > len(header) and not any(split(text, separator)[len(header) :]):
                text, width = text.rsplit(separator, width - len(header))[0], len(header)
            row = text + f'{separator}""' * (len(header) - width)
            # A stray quote may swallow what was added.
            is_whole = width == len(header) or width_of(row, separator) == len(header)
            if not is_whole or (not short_rows and any(header[width:])):
                raise ValueError(
                    f"Line {number} of {path} has {width} cells, but the header has {len(header)}. "
                    "Is the file cut short, or does a cell hold a stray separator or quote?"
                )
            rows.append(row)
        return cls(path, separator, header, rows, [number for number, _ in body])

    def row(self, row: int) -> list[str]:
        return split(self.rows[row], self.separator)

    def first_rows(self, count: int | None = LINES_INSPECTED) -> list[list[str]]:
        return [split(text, self.separator) for text in self.rows[:count]]

    @functools.cached_property
    def headings(self) -> dict[str, int]:
        """The column under each heading, `normalized`."""
        return {normalized(name): column for column, name in enumerate(self.header)}

    def find_columns(self, names: Iterable[str]) -> dict[str, int]:
        """Where those of a tool's headings stand that the table has, in the order of `names`."""
        return {n: at for n in names if (at := self.headings.get(normalized(n))) is not None}

    def has_columns(self, *names: str) -> bool:
        return all(normalized(name) in self.headings for name in names)

    def column(self, column: int) -> list[str]:
        return [cell_at(text, self.separator, column) for text in self.rows]

    def tabbed(self, row: int, columns: Sequence[int]) -> str:
        """Some cells of a row, joined by tabs. A run of unquoted cells is never split up."""
        quoted, rest = up_to_last_quote(self.rows[row], self.separator)
        first, last = columns[0], columns[-1]
        if rest is None or first < len(quoted) or last - first >= len(columns):
            cells = self.row(row)
            return "\t".join([cells[column].replace("\t", " ") for column in columns])
        rest = rest.split(self.separator, first - len(quoted))[-1]
        rest = rest.rsplit(self.separator, len(self.header) - 1 - last)[0]
        return (
            rest
            if self.separator == "\t"
            else rest.replace("\t", " ").replace(self.separator, "\t")
        )

    def with_rows(self, kept: Sequence[int]) -> "Table":
        rows, numbers = [self.rows[i] for i in kept], [self.line_numbers[i] for i in kept]
        return dataclasses.replace(self, rows=rows, line_numbers=numbers)

    def without_rows(self, dropped: Iterable[int]) -> "Table":
        return self.with_rows(sorted(set(range(len(self.rows))) - set(dropped)))


def numbered(lines: Iterable[str]) -> Records:
    """The lines that hold something, with their numbers."""
    return [(number, line) for number, line in enumerate(lines, 1) if _holds_something(line)]


def separator_in(header: str) -> str:
    """The tab that a format prescribes, unless a spreadsheet has saved the file as CSV."""
    return "\t" if "\t" in header else max(";,", key=lambda own: width_of(header, own))


def as_line(cells: Iterable[str]) -> str:
    """Cells as a tab-separated line that `split` takes apart again."""
    flat = (" ".join(cell.split()) for cell in cells)
    return "\t".join('"' + cell.replace('"', '""') + '"' if '"' in cell else cell for cell in flat)


def normalized(heading: str) -> str:
    """Without case and separators, which spreadsheets and R rewrite."""
    return re.sub(r"[\s_.-]", "", heading.casefold())


def find_name(name: str, names: Sequence[str]) -> int | None:
    """Where a name stands, letter case aside unless that tells two apart."""
    for spell in (str, str.casefold):
        wanted = spell(name.strip())
        found = [i for i, other in enumerate(names) if spell(other) == wanted]
        if len(found) > 1:
            raise ValueError(f"More than one column is named {listed(names[i] for i in found)}.")
        if found:
            return found[0]
    return None


def _records(lines: Iterable[str], start: int = 1) -> Records:
    """Numbered rows that hold something. A quoted cell may run over several lines."""
    records: Records = []
    is_open = False
    for number, line in enumerate(lines, start):
        if is_open and not _are_whole_rows(records, line):
            records[-1] = (records[-1][0], f"{records[-1][1]} {line}")
            is_open = line.count('"') % 2 == 0
        elif _holds_something(line):
            records.append((number, line.strip(" ")))
            is_open = '"' in line and line.count('"') % 2 == 1 and _opens_a_cell(line)
        if is_open and number - records[-1][0] > LINES_INSPECTED:
            raise ValueError(f"Line {records[-1][0]} opens a quote that is never closed.")
    return records


def _holds_something(line: str) -> bool:
    return bool(line.lstrip(' \t,;|"-\x1a\xa0')) and not line.startswith("```")


def _are_whole_rows(records: Records, line: str) -> bool:
    """Two full rows of tabs are not one row, whatever stray quote the first has."""
    tabs = [text.count("\t") for _, text in records[-2:]]
    return 0 < line.count("\t") == tabs[-1] == max(tabs)


def _opens_a_cell(line: str) -> bool:
    before = line[: line.rindex('"')].rstrip(" ")
    return not before or before.endswith(SEPARATORS)


def _is_comment(text: str, separator: str) -> bool:
    return text.startswith("#") and not any(split(text, separator)[1:])


def _attribute_lines(rows: list[list[str]]) -> int:
    """The lines up to the end of cBioPortal's, which say what each column holds."""
    for start, cells in enumerate(rows):
        types = [cell.lstrip("#").upper() in _TYPES for cell in cells if cell]
        if cells[0].startswith("#") and 2 * sum(types) > len(types):
            return start + len(
                list(itertools.takewhile(lambda own: own[0][:1] == "#", rows[start:]))
            )
    return 0


def _layout(
    head: list[str], path: Path, is_header: Callable[[list[str]], bool] | None
) -> tuple[str, int, list[str]]:
    """The separator that splits the most lines alike, and the first line that fills the width."""
    separator, width = separator_of(head)
    rows = [split(text, separator) for text in head]
    filled = [sum(map(bool, cells)) for cells in rows]
    for start, cells in list(enumerate(rows[:-1] if width else []))[_attribute_lines(rows) :]:
        below = max(filled[start + 1 :])
        is_remark = cells[0].startswith("#") and filled[start] < below
        fills = filled[start] + (not cells[0]) >= max(2, min(below - 1, below // 2 + 1))
        if is_header(cells) if is_header else fills and not is_remark:
            # R's write.table gives the column of row names no heading.
            unnamed = len(cells) == width - 1 and any(len(row) == width and row[-1] for row in rows)
            return separator, start, [""] * unnamed + cells
    raise ValueError(
        f"Found no table in {path}: it needs a header and rows, with two or more columns "
        "separated by tabs, commas or semicolons."
    )
