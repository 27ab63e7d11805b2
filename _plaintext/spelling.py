"""Numbers as people spell them."""

import re
from collections.abc import Iterable

_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})
_SPACED = re.compile(r"(?<=\d)[ '\u2019\xa0\u202f\u2009](?=\d{3}(?!\d))")
_NUMBER = re.compile(r"[+-]?(?=[.,]?\d)[\d.,]+([eE][+-]?\d+)?|[+-]?inf(inity)?", re.IGNORECASE)
# A number under each decimal mark, the other mark grouping thousands.
_SPELLINGS = {
    mark: re.compile(rf"[+-]?(([1-9]\d{{0,2}}(\{other}\d{{3}})+|\d*)(\{mark}\d*)?([eE].*)?|[iI].*)")
    for mark, other in (".,", ",.")
}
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


def value_of(cell: str, mark: str) -> float | None:
    """None unless the cell is a number under this decimal mark."""
    cell = cleaned(cell)
    is_valid = _NUMBER.fullmatch(cell) and _SPELLINGS[mark].fullmatch(cell)
    return float(cell.translate(_TO_PYTHON[mark])) if is_valid else None


def cleaned(text: str) -> str:
    return _SPACED.sub("", text.strip().translate(_PLAIN))
