"""Files to spectra."""

import os
import zlib
from pathlib import Path

from spectra.reading.bruker import read_bruker
from spectra.reading.ciphergen import is_ciphergen, read_ciphergen
from spectra.reading.openms import read_openms
from spectra.reading.spectrum import Spectrum
from spectra.reading.text import read_text

_OPENMS_SUFFIXES = (".mzml", ".mzxml", ".mzdata", ".xml")
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".tab", ".dat", ".asc", ".xy", ".prn")


def read(path: str | os.PathLike[str]) -> list[Spectrum]:
    """Read every spectrum of a file, or of a Bruker flex folder.

    Args:
        path: mzML, mzXML, mzData or two-column text (each may be gzipped), Ciphergen XML,
            a Bruker `fid`, or a folder with any number of `fid` files somewhere below it.

    Returns:
        The spectra in the order of the file, with every point as stored. Each is named after
        the file; several in one file are numbered `name#1`, `name#2`, and so on.

    Raises:
        FileNotFoundError: there is no such file.
        ValueError: it cannot be read; the message names the file and the cause.
    """
    path = Path(path)
    if not path.exists():
        raise FileNotFoundError(f"cannot read {path}: there is no such file")
    try:
        return _read_by_kind(path)
    except (ValueError, EOFError, OSError, zlib.error) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def _read_by_kind(path: Path) -> list[Spectrum]:
    if path.is_dir():
        fids = sorted(path.rglob("fid"))
        if not fids:
            raise ValueError("it is a folder with no Bruker 'fid' file below it")
        return [read_bruker(fid) for fid in fids]
    if path.stat().st_size == 0:
        raise ValueError("the file is empty")
    if path.name == "fid":
        return [read_bruker(path)]
    unzipped = Path(path.stem if path.suffix.lower() == ".gz" else path.name)
    name, suffix = unzipped.stem, unzipped.suffix.lower()
    if suffix in _TEXT_SUFFIXES:
        return [read_text(path, name)]
    if suffix == ".xml" and is_ciphergen(path):
        return [read_ciphergen(path, name)]
    if suffix in _OPENMS_SUFFIXES:
        return read_openms(path, name)
    raise ValueError(
        "its name matches no known format (mzML, mzXML, mzData, Bruker fid, Ciphergen XML, "
        "or text such as .txt and .csv); convert vendor files to mzML"
    )
