"""The rows and columns of a table that hold no measurements: summaries, text and statistics."""

import itertools
from collections.abc import Collection, Sequence

from _plaintext.spelling import is_number
from jsig.io.delimited import Table
from jsig.io.formats import headings
from jsig.io.joining import warn_of
from jsig.io.numbers import MISSING, stands_for_a_number
from jsig.text.wording import counted, listed, warn

_CELLS_SAMPLED, _FEWEST_ROWS_SAMPLED = 20_000, 5


def without_summary_rows(table: Table) -> Table:
    names = (table.row(row)[0] for row in range(len(table.rows) - 1, 0, -1))
    if not (found := list(itertools.takewhile(headings.SUMMARY.fullmatch, names))[::-1]):
        return table
    rows = "rows" if found[1:] else "row"
    warn(f"Left out the {rows} {listed(found)} at the foot of {table.path}, as a summary.")
    return table.without_rows(range(len(table.rows) - len(found), len(table.rows)))


def columns_of_text(table: Table) -> set[int]:
    """Columns with more words than numbers, judged by rows from all over the table."""
    count = max(_FEWEST_ROWS_SAMPLED, _CELLS_SAMPLED // len(table.header))
    rows = range(len(table.rows))[:: max(1, len(table.rows) // count)]
    text = set()
    for column, cells in enumerate(zip(*map(table.row, rows), strict=True)):
        present = [cell for cell in cells if cell not in MISSING]
        if not present and len(rows) < len(table.rows) and _is_near_an_edge(column, table):
            present = [cell for cell in table.column(column) if cell not in MISSING]
        if _is_text(present):
            text.add(column)
    return text


def _is_text(cells: Sequence[str]) -> bool:
    words = [cell for cell in cells if not is_number(cell) and not stands_for_a_number(cell)]
    # One word, again and again among measurements, stands for a missing value.
    is_a_gap = len(set(words)) == 1 and any(map(is_fractional, cells))
    return 2 * len(words) > len(cells) and not is_a_gap


def _is_near_an_edge(column: int, table: Table) -> bool:
    """Where a sparse column of remarks may be. Reading a whole column takes a pass."""
    return min(column, len(table.header) - 1 - column) < 10


def is_fractional(cell: str) -> bool:
    return is_number(cell) and not cell.isdecimal()


def say_what_is_text(names: Sequence[str], noun: str, of: str, table: Table) -> None:
    warn_of("Took", names, noun, f"of text in {table.path} for notes on the {of}, not for values")


def statistics(table: Table, settled: Collection[int]) -> list[int]:
    """The columns of p-values and the like, which would pass for samples."""
    found = [c for c in headings.statistics_in(table.header) if c not in settled]
    if found:
        names = dict.fromkeys(table.header[column] for column in found)
        warn(
            f"Left out {counted(len(found), 'column')} of statistics in {table.path}, to judge by "
            f"the name: {listed(names, 9)}. If one is a sample, list it in a sample sheet."
        )
    return found
