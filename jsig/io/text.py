"""The lines of a text file."""

import io
import itertools
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from jsig.io.packed import is_gzipped, is_parquet, opened, parquet_lines
from jsig.text.limits import MOST_FEATURES

MOST_CHARACTERS = 3_000_000_000
MOST_LINES = MOST_FEATURES + 100_000
LONGEST_LINE = 100 * MOST_FEATURES


def extension(path: Path) -> str:
    """The ending that names the format: `.gct` for `a.GCT.gz`."""
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()


def read_lines(path: Path, first: int | None = None, *, has_free_text: bool = False) -> list[str]:
    """The lines of a UTF-8 text file, or of a packed table; or the `first` few.

    If it `has_free_text`, which is whatever authors pasted, a stray byte is kept as `\\xb5`.
    """
    return list(itertools.islice(each_line(path, has_free_text=has_free_text), first))


def each_line(
    path: Path, *, any_number: bool = False, has_free_text: bool = False
) -> Iterator[str]:
    """One line at a time. A reader that does not hold them all may take `any_number`."""
    left = MOST_CHARACTERS if path.stat().st_size <= MOST_CHARACTERS else -1
    lines = parquet_lines(path) if is_parquet(path) else _decoded(path, has_free_text)
    for _ in itertools.count() if any_number else range(MOST_LINES + 1):
        if (line := next(lines, None)) is None:
            return
        if (left := left - len(line)) < 0 or len(line) > LONGEST_LINE:
            break
        yield in_nfc(line.rstrip("\n"))
    raise ValueError(
        f"{path} is past the limit of {MOST_CHARACTERS / 1e9:g} GB of text, {MOST_LINES:,} lines "
        f"or {LONGEST_LINE / 1e6:g} MB in one line."
    )


def _decoded(path: Path, has_free_text: bool) -> Iterator[str]:
    errors = "backslashreplace" if has_free_text else "strict"
    try:
        with opened(path) as file, io.TextIOWrapper(file, "utf-8-sig", errors) as text:
            yield from iter(lambda: text.readline(LONGEST_LINE + 1), "")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as TSV or CSV in UTF-8.") from None


def in_nfc(text: str) -> str:
    """macOS stores an accent apart from its letter; ids must match either way."""
    return unicodedata.normalize("NFC", text)
