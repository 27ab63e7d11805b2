"""Files to spectra."""

import hashlib
import os
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spectra.reading.andi import read_andi
from spectra.reading.archives import Member, is_archive, member_at
from spectra.reading.biotyper import isolate_in, isolate_in_run, named_by
from spectra.reading.bruker import acquisition_name, parameter_file, read_bruker
from spectra.reading.ciphergen import is_ciphergen, read_ciphergen
from spectra.reading.files import File, stem_and_suffix
from spectra.reading.spectrum import Spectrum
from spectra.reading.text import read_text
from spectra.reading.xml_formats import read_xml

_XML_SUFFIXES = (".mzml", ".mzxml", ".mzdata")
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".tab", ".dat", ".asc", ".xy", ".prn")


def read(path: str | os.PathLike[str]) -> list[Spectrum]:
    """Read every spectrum of a file, of a Bruker flex folder, or of an archive.

    Args:
        path: mzML, mzXML, mzData, netCDF, Ciphergen XML or two-column text (each may be gzipped),
            a Bruker `fid`, or a folder with any number of `fid` files somewhere below it.
            It may be a zip or tar archive, or lead through one: `plate.zip/A1/1/1SLin/fid`.

    Returns:
        The spectra in the order of the file, with every point as stored. Each is named after
        the file; several in one file are numbered `name#1`, `name#2`, and so on. In a
        Biotyper project, a name starts with the isolate's.

    Raises:
        FileNotFoundError: there is no such file.
        ValueError: it cannot be read; the message names the file and the cause.
    """
    return [one for name, own in files_at(Path(path)) for one in _read_file(own, name)]


def read_survey(path: str | os.PathLike[str]) -> list[Spectrum]:
    """As `read`, but scans other than MS1 may have only their name and `ms_level`."""
    return [one for name, own in files_at(Path(path)) for one in _read_file(own, name, True)]


def files_at(path: Path) -> list[tuple[str, Path]]:
    """The name and path of each file of spectra that `read` would read; none is read yet."""
    with _naming(path):
        if path.is_dir():
            found = sorted(fid for fid in path.rglob("fid") if fid.is_file())
            if not found:
                raise ValueError("it is a folder with no Bruker 'fid' file below it")
        elif isinstance(member := _locate(path), Member) and not member.is_file():
            found = _spectra_below(path, member)
        else:
            return [(name_of(path), path)]
    names = [name_of(own) for own in found]
    times = Counter(names)
    return [
        (name if times[name] == 1 else _long_name(own, path), own)
        for name, own in zip(names, found, strict=True)
    ]


def name_of(path: Path) -> str:
    if path.name != "fid":
        return stem_and_suffix(path.name)[0]
    return named_by(_isolate_of(path), acquisition_name(path))


def content_digest(path: Path) -> bytes:
    """Changes with any byte that `read` would read, and with the format that the name implies."""
    digest = hashlib.sha256()
    for _, own in files_at(path):
        with _naming(own):
            file = _locate(own)
            for part in (file, parameter_file(file)) if own.name == "fid" else (file,):
                digest.update(hashlib.sha256(part.read_bytes()).digest())
            digest.update(own.name.removeprefix(name_of(own)).encode(errors="replace"))
    return digest.digest()


def _long_name(path: Path, root: Path) -> str:
    return named_by(_isolate_of(path), path.relative_to(root).as_posix())


def _isolate_of(path: Path) -> str:
    """By the `info` of a Biotyper sample's folder, which holds `spot/run/mode/fid`; or by the
    `runInfo.json` beside that folder."""
    if path.name != "fid" or len(folders := path.absolute().parents) < 5:
        return ""
    with suppress(ValueError, OSError, RecursionError):
        if (info := _locate(folders[3] / "info")).is_file() and (isolate := isolate_in(info)):
            return isolate
    with suppress(ValueError, OSError, RecursionError):
        if (info := _locate(folders[4] / "runInfo.json")).is_file():
            return isolate_in_run(info, folders[3].name)
    return ""


def _locate(path: Path) -> File:
    if path.exists() and not is_archive(path):
        return path
    if (member := member_at(path)) is None:
        raise FileNotFoundError
    return member


def _spectra_below(path: Path, folder: Member) -> list[Path]:
    """Bruker's folders hold XML and text of other kinds, as archives of mzML hold sheets."""
    below = folder.below()
    if folder.inside.parts and not below:
        raise FileNotFoundError
    kinds = [[own for own in below if own.name == "fid"]] + [
        [own for own in below if stem_and_suffix(own.name)[1] in suffixes]
        for suffixes in ((*_XML_SUFFIXES, ".cdf"), (*_TEXT_SUFFIXES, ".xml"))
    ]
    if not any(kinds):
        raise ValueError("it holds no file of a known format")
    return [path / own for own in kinds[0] + kinds[1] or kinds[2]]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(f"cannot read {path}: there is no such file") from None
    except (ValueError, EOFError, OSError, zlib.error) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def _read_file(path: Path, name: str, survey_only: bool = False) -> list[Spectrum]:
    with _naming(path):
        file, suffix = _locate(path), stem_and_suffix(path.name)[1]
        if isinstance(file, Path) and file.stat().st_size == 0:
            raise ValueError("the file is empty")
        if path.name == "fid":
            return [read_bruker(file, name)]
        if suffix in _TEXT_SUFFIXES:
            return [read_text(file, name)]
        if suffix == ".cdf":
            return read_andi(file, name)
        if suffix == ".xml" and is_ciphergen(file):
            return [read_ciphergen(file, name)]
        if suffix in (*_XML_SUFFIXES, ".xml"):
            return read_xml(file, name, survey_only)
        raise ValueError(
            "its name matches no known format (mzML, mzXML, mzData, netCDF, Bruker fid, "
            "Ciphergen XML, or text such as .txt and .csv); convert vendor files to mzML"
        )
