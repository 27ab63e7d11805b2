"""Cells to numbers, however the numbers are spelled."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from jsig.io.delimited import Table

_MISSING_WORDS = ("na", "n/a", "#n/a", "nan", "null", "none", "<na>")
MISSING = frozenset(
    {"", "NaN", "-", "?", "."}
    | {spell(word) for word in _MISSING_WORDS for spell in (str.lower, str.upper, str.title)}
)

_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})
_SPACED = re.compile(r"(?<=\d)[ '\u2019\xa0\u202f\u2009](?=\d{3}(?!\d))")
_NUMBER = re.compile(r"[+-]?(?=[.,]?\d)[\d.,]+([eE][+-]?\d+)?|[+-]?inf(inity)?", re.IGNORECASE)
# A number under each decimal mark, the other mark grouping thousands.
_SPELLINGS = {
    mark: re.compile(rf"[+-]?(([1-9]\d{{0,2}}(\{other}\d{{3}})+|\d*)(\{mark}\d*)?([eE].*)?|[iI].*)")
    for mark, other in (".,", ",.")
}


def parse_numbers(
    table: Table, columns: list[int], required: Collection[int], decimal: str | None
) -> tuple[np.ndarray, list[int]]:
    """The numbers in `columns`, and which columns they came from.

    A column that is mostly text is annotation and is passed over, unless it is `required`.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    parsed = table.parse(usecols=columns, na_values=list(MISSING))
    is_text = np.array([kind.kind not in "iuf" for kind in parsed.dtypes])
    annotation = {
        column
        for column in parsed.columns[is_text]
        if column not in required and _is_annotation(parsed[column])
    }
    kept = [column for column in columns if column not in annotation]
    if len(annotation) == is_text.sum() and decimal != ",":
        return (parsed[kept] if annotation else parsed).to_numpy(float), kept

    cells = table.parse(usecols=kept, dtype=object).fillna("").to_numpy()
    codes, distinct = pd.factorize(cells.ravel())
    texts = [_cleaned(text) for text in distinct]

    def place(index: int) -> str:
        row, column = divmod(int(np.argmax(codes == index)), len(kept))
        return (
            f"{distinct[index]!r} on line {table.line_numbers[row]} of {table.path} "
            f"(row {table.cell(row, 0)!r}, column {table.header[kept[column]]!r})"
        )

    for index, text in enumerate(texts):
        if text not in MISSING and not _NUMBER.fullmatch(text):
            raise ValueError(f"{place(index)} is not a number. Leave a missing value empty or NA.")
    misfit = {
        mark: next(
            (i for i, t in enumerate(texts) if t not in MISSING and not form.fullmatch(t)), None
        )
        for mark, form in _SPELLINGS.items()
    }
    marks = [mark for mark in decimal or ".," if misfit[mark] is None]
    if not marks:
        first = max(misfit[mark] or 0 for mark in decimal or ".,")
        raise ValueError(f"{place(first)} does not use the decimal mark of the other numbers.")
    with_comma = next((index for index, text in enumerate(texts) if "," in text), None)
    if len(marks) > 1 and with_comma is not None:
        raise ValueError(
            f"{place(with_comma)} is ambiguous: the comma may mark decimals or thousands. "
            "Say which with decimal=',' or decimal='.' (--decimal)."
        )
    to_python = str.maketrans({",": None} if marks[0] == "." else {".": None, ",": "."})
    values = np.array([np.nan if t in MISSING else float(t.translate(to_python)) for t in texts])
    return values[codes].reshape(cells.shape), kept


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(_cleaned(text)))


def _cleaned(text: str) -> str:
    return _SPACED.sub("", text.strip().translate(_PLAIN))


def _is_annotation(cells: pd.Series) -> bool:
    present = cells.dropna().head(1000).astype(str)
    return 2 * sum(map(is_number, present)) < len(present)
