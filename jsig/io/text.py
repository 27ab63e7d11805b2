"""The lines of a text file."""

import gzip
import itertools
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jsig.text.limits import MOST_FEATURES

MOST_CHARACTERS = 3_000_000_000
MOST_LINES = MOST_FEATURES + 100_000
LONGEST_LINE = 100 * MOST_FEATURES


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def extension(path: Path) -> str:
    """The ending that names the format: `.gct` for `a.GCT.gz`."""
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()


def read_lines(path: Path, first: int | None = None, *, has_free_text: bool = False) -> list[str]:
    """The lines of a UTF-8 text file, gzipped if its name ends in .gz; or its `first` few.

    If it `has_free_text`, which is whatever authors pasted, a stray byte is kept as `\\xb5`.
    """
    return list(itertools.islice(each_line(path, has_free_text=has_free_text), first))


def each_line(
    path: Path, *, any_number: bool = False, has_free_text: bool = False
) -> Iterator[str]:
    """One line at a time. A reader that does not hold them all may take `any_number`."""
    opener: Any = gzip.open if is_gzipped(path) else open
    left = MOST_CHARACTERS if path.stat().st_size <= MOST_CHARACTERS else -1
    errors = "backslashreplace" if has_free_text else "strict"
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors=errors) as file:
            for _ in itertools.count() if any_number else range(MOST_LINES + 1):
                if left < 0 or len(line := file.readline(LONGEST_LINE + 1)) > LONGEST_LINE:
                    break
                if not line:
                    return
                yield in_nfc(line.rstrip("\n"))
                left -= len(line)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as TSV or CSV in UTF-8.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is truncated or is not a gzip file: {error}.") from None
    raise ValueError(
        f"{path} is past the limit of {MOST_CHARACTERS / 1e9:g} GB of text, {MOST_LINES:,} lines "
        f"or {LONGEST_LINE / 1e6:g} MB in one line."
    )


def in_nfc(text: str) -> str:
    """macOS stores an accent apart from its letter; ids must match either way."""
    return unicodedata.normalize("NFC", text)
