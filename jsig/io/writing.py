"""Writing files: whole or not at all, and with text that stays text."""

import gzip
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from _plaintext.files import write_whole
from jsig.io.text import extension, is_gzipped

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")


def require_writable(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse before the work what would fail, or destroy something, after it."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.is_dir() or not path.parent.is_dir():
            raise ValueError(f"Cannot write {path}: name a file, in a folder that exists.")
        if path.resolve() in taken:
            raise ValueError(f"Cannot write {path}: it is also an input or another output.")
        taken.add(path.resolve())


def table_text(table: pd.DataFrame, separator: str = "\t", digits: int = 8) -> str:
    """The table and its index. Text that a spreadsheet would run gets an apostrophe before it."""
    flat = table.reset_index(allow_duplicates=True)
    for position, kind in enumerate(flat.dtypes):
        if kind.kind not in "biuf":
            flat.isetitem(position, flat.iloc[:, position].astype(object).map(_inert).to_numpy())
    flat.columns = flat.columns.map(_inert)
    return flat.to_csv(sep=separator, index=False, float_format=f"%.{digits}g", lineterminator="\n")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As CSV if the name says so, else as TSV; gzipped if the name ends in .gz."""
    content = table_text(table, "," if extension(path) == ".csv" else "\t").encode()
    write_whole(path, gzip.compress(content) if is_gzipped(path) else content)


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    is_formula = _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell)
    return "'" * bool(is_formula) + cell.replace("\r", " ")
