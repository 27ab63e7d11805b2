"""Writing a file whole or not at all."""

import contextlib
import errno
import os
import stat
import uuid
from collections.abc import Iterable
from pathlib import Path

# /dev/stdout may lead to a plain file, which the shell holds open.
_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which is written to and never replaced."""
    return (
        path.exists() and not path.is_dir() and (path.parent in _DESCRIPTORS or not path.is_file())
    )


def write_whole(path: Path, content: bytes | Iterable[bytes], mode: int | None = None) -> None:
    """Replace the file in one move, so that a failure leaves the old one as it was.

    A link is followed. Unless `mode` is given, the file keeps its permissions.
    """
    pieces = [content] if isinstance(content, bytes) else content
    try:
        if is_stream(path):
            with open(path, "ab") as stream:
                stream.writelines(pieces)
        else:
            _replace(Path(os.path.realpath(path)), pieces, mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _replace(path: Path, pieces: Iterable[bytes], mode: int | None) -> None:
    old = path.stat() if mode is None and os.path.lexists(path) else None
    if old and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    first_mode = 0o600 if old else mode or 0o666
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, first_mode)) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if old:
            with contextlib.suppress(OSError, AttributeError):  # not our group, or Windows
                os.chown(draft, -1, old.st_gid)
            with contextlib.suppress(OSError):  # a file system without permissions
                draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
