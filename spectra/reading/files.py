"""The bytes of a file, wherever it lies and whether or not it is gzipped."""

import gzip
import io
from pathlib import Path, PurePath
from typing import BinaryIO

from spectra.reading.archives import Member

File = Path | Member
MOST_TEXT_BYTES = 200_000_000


def stem_and_suffix(name: str) -> tuple[str, str]:
    """`a.mzML.gz` is `a` and `.mzml`."""
    unzipped = PurePath(name[:-3] if name.lower().endswith(".gz") else name)
    return unzipped.stem, unzipped.suffix.lower()


def opened(file: File) -> BinaryIO:
    source = file if isinstance(file, Path) else io.BytesIO(file.read_bytes())
    if file.name.lower().endswith(".gz"):
        return gzip.open(source)  # type: ignore[return-value]
    return source.open("rb") if isinstance(source, Path) else source


def text_bytes(file: File) -> bytes:
    with opened(file) as stream:
        content = stream.read(MOST_TEXT_BYTES + 1)
    if len(content) > MOST_TEXT_BYTES:
        raise ValueError(f"it is past the limit of {MOST_TEXT_BYTES / 1e6:g} MB of text")
    return content
