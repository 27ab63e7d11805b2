"""Writing files: whole or not at all, and with text that stays text."""

import gzip
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from _plaintext.files import is_stream, write_whole
from jsig.io.formats import cbioportal, folder
from jsig.io.packed import is_gzipped
from jsig.io.sheets import lists_files, read_samples, spectrum_files
from jsig.io.text import extension

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")
# Endings that promise a format which jsig never writes.
_FOREIGN = re.compile(
    r"\.(xls[xmb]?|ods|parquet|feather|h5(ad)?|gct|res|cls|arff|soft|adat|rds|rdata|mzx?ml"
    r"|pdf|png|svg|docx|zip|bz2|xz|zst)"
)
_TABLES, _PAGES = (".tsv", ".csv", ".tab"), (".html", ".htm")
_CELLS_A_PIECE = 50_000


def require_writable(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse before the work what would fail, or destroy something, after it.

    An input also stands for the files behind it: those of a folder, a pattern or a sheet.
    """
    given, taken = list(filter(None, inputs)), set()
    for path in filter(None, outputs):
        if is_stream(path):
            continue
        target = Path(os.path.realpath(path))
        if path.is_dir() or not target.parent.is_dir():
            raise ValueError(f"Cannot write {path}: name a file, in a folder that exists.")
        if target in taken or (path.exists() and any(_is_read(target, own) for own in given)):
            raise ValueError(f"Cannot write {path}: it is also an input or another output.")
        if path.exists() and not os.access(path, os.W_OK):
            raise ValueError(f"Cannot write {path}: it is read-only.")
        _require_own_format(path)
        taken.add(target)


def require_outputs(
    inputs: Iterable[Any],
    *,
    report: Path | None = None,
    signature: Path | None = None,
    figures: Path | None = None,
    tables: Sequence[Path | None] = (),
) -> None:
    """`require_writable`, and that each name suits what is to be written."""
    require_writable([report, signature, *tables], inputs)
    if figures and not (figures.is_dir() or (figures.parent.is_dir() and not figures.exists())):
        raise ValueError(f"Cannot write into {figures}: name a folder, in one that exists.")
    require_fit_for_page(report)
    require_fit_for_signature(signature)
    for table in tables:
        require_fit_for_table(table)


def _is_read(target: Path, given: Path) -> bool:
    behind = [given]
    if cbioportal.is_study(given):
        behind = cbioportal.data_files(given)
    elif folder.names_many(given):
        behind = folder.count_files(given)
    elif given.is_file() and lists_files(given):
        behind += spectrum_files(read_samples(given), given.parent).values()
    # A listed path may be a folder of one spectrum, or lie inside an archive.
    holders = (next(filter(Path.exists, itertools.chain([path], path.parents))) for path in behind)
    return any(
        target.samefile(own) or (own == path and own.is_dir() and own.resolve() in target.parents)
        for path, own in zip(behind, holders, strict=True)
    )


def _require_own_format(path: Path, others: Collection[str] = ()) -> None:
    for ending in (extension(path), path.suffix.lower()):
        if _FOREIGN.fullmatch(ending) or ending in others:
            raise ValueError(
                f"Cannot write {path}: it would not be the {ending} file that its name says. "
                "Tables end in .tsv or .csv, signatures in .jsig, and reports in .html."
            )


def require_fit_for_table(path: Path | None) -> None:
    if path:
        _require_own_format(path, (*_PAGES, ".jsig", ".json"))


def require_fit_for_page(path: Path | None) -> None:
    if path:
        _require_own_format(path, (*_TABLES, ".jsig", ".json", ".gz"))


def require_fit_for_signature(path: Path | None) -> None:
    """A slip of the hand must not put a signature in the place of some data."""
    if path is None:
        return
    _require_own_format(path, (*_TABLES, *_PAGES, ".gz"))
    if is_stream(path) or not path.is_file() or path.suffix.lower() == ".jsig":
        return
    with path.open("rb") as file:
        start = file.read(32)
    if start and b'{"__metadata__"' not in start:
        raise ValueError(
            f"Cannot write {path}: it exists and is not a signature. Remove it, or choose another "
            "name."
        )


def table_text(table: pd.DataFrame, separator: str = "\t", digits: int = 8) -> str:
    """The table and its index. Text that a spreadsheet would run gets an apostrophe before it."""
    flat = table.reset_index(allow_duplicates=True)
    for position, kind in enumerate(flat.dtypes):
        if kind.kind not in "biuf":
            flat.isetitem(position, flat.iloc[:, position].astype(object).map(_inert).to_numpy())
    flat.columns = flat.columns.map(_inert)
    return flat.to_csv(sep=separator, index=False, float_format=f"%.{digits}g", lineterminator="\n")


def write_table(table: pd.DataFrame, path: Path, digits: int = 8) -> None:
    """As CSV if the name says so, else as TSV; gzipped if the name ends in .gz."""
    require_fit_for_table(path)
    pieces = map(str.encode, _pieces(table, "," if extension(path) == ".csv" else "\t", digits))
    write_whole(path, map(gzip.compress, pieces) if is_gzipped(path) else pieces)


def _pieces(table: pd.DataFrame, separator: str, digits: int) -> Iterator[str]:
    """`table_text`. A large matrix comes a part at a time, and several times faster."""
    is_matrix = table.size >= _CELLS_A_PIECE and all(
        kind in ("float32", "float64") for kind in table.dtypes
    )
    names = table_text(table.iloc[:, :0], separator).split("\n")[1:-1] if is_matrix else []
    if not names or len(names) != len(table) or pd.isna(table.to_numpy().min()):
        yield table_text(table, separator, digits)
        return
    yield table_text(table.iloc[:0], separator)
    line, values = "%s" + f"{separator}%.{digits}g" * table.shape[1] + "\n", table.to_numpy()
    step = 1 + _CELLS_A_PIECE // table.shape[1]
    for start in range(0, len(table), step):
        rows = zip(names[start : start + step], values[start : start + step].tolist(), strict=True)
        yield "".join(line % (name, *row) for name, row in rows)


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    is_formula = _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell)
    return "'" * bool(is_formula) + cell.replace("\r", " ")
