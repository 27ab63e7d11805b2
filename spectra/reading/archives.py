"""Files inside zip and tar archives. Nothing is ever unpacked under a name that they give."""

import lzma
import posixpath
import shutil
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Iterator, KeysView
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MOST_MEMBER_BYTES = 2**30
# Spectra shrink some tenfold. Far more is a file made to fill the disk.
_MOST_EXPANSION = 200


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


class Archive:
    """The plain files of an archive, in any order and from any thread."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._places: dict[str, zipfile.ZipInfo | tuple[int, int]] = {}
        self._damage = ""
        try:
            with _as_value_error():
                (self._open_zip if path.suffix.lower() == ".zip" else self._open_tar)(path)
        except ValueError as error:
            # Remembered, or each of a sheet's thousands of files would try it anew.
            self._damage = str(error)

    def _open_zip(self, path: Path) -> None:
        self._zip = zipfile.ZipFile(path)
        self._places = {_tidy(i.filename): i for i in self._zip.infolist() if not i.is_dir()}
        _require_room(sum(member.file_size for member in self._zip.infolist()), path)

    def _open_tar(self, path: Path) -> None:
        """A compressed tar can only be read from its start, so it is copied out once."""
        self._copy = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._copy.close)
        with tarfile.open(path) as tar:
            for member in tar:
                if member.isfile():
                    _require_room(self._copy.tell() + member.size, path)
                    self._places[_tidy(member.name)] = self._copy.tell(), member.size
                    shutil.copyfileobj(tar.extractfile(member), self._copy)  # type: ignore[arg-type]
                elif member.islnk() and _tidy(member.linkname) in self._places:
                    self._places[_tidy(member.name)] = self._places[_tidy(member.linkname)]
            # tarfile takes a cut between members for the end, and stops short of the checksum.
            tar.fileobj.seek(tar.offset)
            ending = tar.fileobj.read(2**20)
            if not ending or any(ending):
                raise EOFError("its end is missing")

    @property
    def names(self) -> KeysView[str]:
        if self._damage:
            raise ValueError(self._damage)
        return self._places.keys()

    def content(self, name: str) -> bytes:
        place = self._places[name]
        size = place[1] if isinstance(place, tuple) else place.file_size
        if size > MOST_MEMBER_BYTES:
            raise ValueError(f"{name} is past the limit of 1 GiB in an archive; unpack it")
        with self._lock, _as_value_error():
            if isinstance(place, tuple):
                self._copy.seek(place[0])
                return self._copy.read(size)
            with self._zip.open(place) as file:
                return file.read(size + 1)


@dataclass(frozen=True)
class Member:
    """A file or a folder in an archive, with as much of `Path` as the readers use."""

    archive: Archive
    inside: PurePosixPath

    @property
    def name(self) -> str:
        return self.inside.name

    def with_name(self, name: str) -> "Member":
        return Member(self.archive, self.inside.with_name(name))

    def is_file(self) -> bool:
        return str(self.inside) in self.archive.names

    def read_bytes(self) -> bytes:
        return self.archive.content(str(self.inside))

    def below(self) -> list[PurePosixPath]:
        """The files in this folder and under it, relative to it, but for hidden ones."""
        start = f"{self.inside}/" if self.inside.parts else ""
        names = (name[len(start) :] for name in self.archive.names if name.startswith(start))
        paths = map(PurePosixPath, names)
        return sorted(p for p in paths if not any(n.startswith((".", "__MACOSX")) for n in p.parts))


def member_at(path: Path) -> Member | None:
    """What a path such as `plate.zip/A1/fid` names, if it leads to or through an archive."""
    if not any(part.lower().endswith(SUFFIXES) for part in path.parts):
        return None  # the usual case, for which making every parent's path would be slow
    for outer in (path, *path.parents):
        if is_archive(outer):
            status = outer.stat()
            state = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
            with _opening:
                archive = _opened(outer.absolute(), state)
            return Member(archive, PurePosixPath(_tidy(path.relative_to(outer).as_posix())))
    return None


_opening = threading.Lock()


@lru_cache(maxsize=16)
def _opened(path: Path, _state: tuple[int, ...]) -> Archive:
    return Archive(path)


def _require_room(unpacked: int, path: Path) -> None:
    if unpacked > MOST_MEMBER_BYTES and unpacked > _MOST_EXPANSION * path.stat().st_size:
        raise ValueError(f"it grows over {_MOST_EXPANSION} times when unpacked, to over 1 GiB")


def _tidy(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/")


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # a password, or a compression that zipfile lacks
        raise ValueError(f"the archive must be unpacked first ({error})") from None
    except (
        zipfile.BadZipFile,
        tarfile.TarError,
        lzma.LZMAError,
        zlib.error,
        EOFError,
        OSError,
    ) as error:
        cause = str(error).splitlines()[0].rstrip(":") if str(error) else "it ends early"
        raise ValueError(f"the archive is damaged or cannot be unpacked ({cause})") from None
