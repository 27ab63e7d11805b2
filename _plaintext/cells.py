"""Lines of text to cells."""

import collections
import csv
from collections.abc import Sequence

from _plaintext.spelling import is_number

SEPARATORS = ("\t", ";", ",", "|")


def separator_of(lines: Sequence[str]) -> tuple[str, int]:
    """The separator that splits the most lines alike, and into how many cells. " " is any run.

    One that leaves every line beginning with two numbers goes first, as commas may mark decimals.
    """

    def agreement(separator: str) -> tuple[int, int]:
        widths = collections.Counter(width_of(text, separator) for text in lines)
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    def gives_numbers(separator: str) -> bool:
        starts = (list(filter(None, split(text, separator)))[:2] for text in lines)
        # Between commas, "1,5 123" is more likely two numbers than 1 and 5123.
        return all(
            sum(is_number(cell) and not (separator == "," and " " in cell) for cell in cells) == 2
            for cells in starts
        )

    separator = max(SEPARATORS, key=lambda own: agreement(own)[0])
    count = agreement(separator)[0]
    if 2 * count < len(lines) and 3 * count < agreement(" ")[0]:
        separator = " "
    separator = next(filter(gives_numbers, ("\t", ";", "|", ",", " ")), separator)
    return separator, agreement(separator)[1]


def split(text: str, separator: str) -> list[str]:
    quoted, rest = up_to_last_quote(text, separator)
    return quoted if rest is None else quoted + [cell.strip() for cell in rest.split(separator)]


def cell_at(text: str, separator: str, column: int) -> str:
    quoted, rest = up_to_last_quote(text, separator)
    if rest is None or column < len(quoted):
        return quoted[column]
    column -= len(quoted)
    return rest.split(separator, column + 1)[column].strip()


def width_of(text: str, separator: str) -> int:
    quoted, rest = up_to_last_quote(text, separator)
    return len(quoted) + (0 if rest is None else rest.count(separator) + 1)


def up_to_last_quote(text: str, separator: str) -> tuple[list[str], str | None]:
    """The cells that need a CSV parser, and the plain text after them, if there is any."""
    if '"' not in text and separator != " ":
        return [], text
    end = -1 if separator == " " else text.find(separator, text.rindex('"'))
    head, rest = (text, None) if end < 0 else (text[:end], text[end + 1 :])
    try:
        cells = next(csv.reader([head], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cells = [head]
    if head.count('"') % 2 and separator in cells[-1]:
        # A stray quote has swallowed the cells after it.
        cells = [cell.strip('"') for cell in head.split(separator)]
    return [cell.strip() for cell in cells], rest
