"""Numbers as people spell them."""

import re
import unicodedata
from collections.abc import Iterable

_FULL_WIDTH = {ord(plain) + 0xFEE0: plain for plain in "0123456789+-.,"}
_PLAIN = {ord("\N{MINUS SIGN}"): "-", ord("\N{EN DASH}"): "-", **_FULL_WIDTH}
_SPACED = re.compile(r"(?<=\d)[ '\u2019\xa0\u202f\u2009](?=\d{3}(?!\d))")
_NUMBER = re.compile(r"[+-]?(?=[.,]?\d)[\d.,]+([eE][+-]?\d+)?|[+-]?inf(inity)?", re.IGNORECASE)
# A number under each decimal mark, the other mark grouping thousands.
_SPELLINGS = {
    mark: re.compile(rf"[+-]?(([1-9]\d{{0,2}}(\{other}\d{{3}})+|\d*)(\{mark}\d*)?([eE].*)?|[iI].*)")
    for mark, other in (".,", ",.")
}
_GROUPED_BY_POINTS = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_TO_PYTHON = {".": str.maketrans("", "", ","), ",": str.maketrans(",", ".", ".")}


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(cleaned(text)))


def decimal_mark(cells: Iterable[str]) -> tuple[str | None, int | None]:
    """The mark, if some number allows only one; else the first cell whose comma is in doubt."""
    doubtful = None
    for index, cell in enumerate(map(cleaned, cells)):
        marks = [mark for mark, form in _SPELLINGS.items() if form.fullmatch(cell)]
        if len(marks) == 1 and is_number(cell):
            return marks[0], None
        if len(marks) == 2 and "," in cell and doubtful is None:
            doubtful = index
    return None, doubtful


def doubtful_point(cells: Iterable[str]) -> int | None:
    """The first cell such as 1.250, if the numbers may be whole ones grouped by points.

    The signs are a 340 among them, or both 40 and 1.250: three decimals would make it 40.000.
    """
    first, largest, is_padded = None, 0, False
    for index, cell in enumerate(cells):
        if _GROUPED_BY_POINTS.fullmatch(cell):
            first = index if first is None else first
            is_padded |= cell.endswith("0")
        elif cell.isdecimal() and len(cell) <= 3:
            largest = max(largest, int(cell))
        elif is_number(cell):
            return None
    return first if largest >= 100 or (largest and is_padded) else None


def value_of(cell: str, mark: str) -> float | None:
    """None unless the cell is a number under this decimal mark."""
    cell = cleaned(cell)
    is_valid = _NUMBER.fullmatch(cell) and _SPELLINGS[mark].fullmatch(cell)
    return float(cell.translate(_TO_PYTHON[mark])) if is_valid else None


def cleaned(text: str) -> str:
    return _SPACED.sub("", text.strip().translate(_PLAIN))


def folded(value: object) -> str:
    """A word without the case, spacing and full stop that people type differently."""
    return " ".join(unicodedata.normalize("NFKC", str(value)).casefold().rstrip(".").split())
