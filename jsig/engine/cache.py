"""What one run keeps for the next, on disk. Any fault here is a miss, and so costs only time."""

import contextlib
import hashlib
import json
import os
import zlib
from pathlib import Path
from typing import Any

from _plaintext.files import write_whole

MOST_BYTES = 500_000_000
_SUFFIX = ".jsig-cache"
_WRITABLE_BY_OTHERS = 0o022


def folder() -> Path | None:
    """The cache's folder, or None if it is turned off or there is no home to put it in."""
    parent = os.environ.get("JAX_COMPILATION_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    path = os.path.expanduser(os.environ.get("JSIG_CACHE") or f"{parent or '~/.cache'}/jsig")
    is_off = path.lower() in ("off", "0", "false", "no")
    return None if is_off or path.startswith("~") or "://" in path else Path(path)


def digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()


def read(key: str) -> tuple[Any, bytes] | None:
    """The header and content under a key, if this user wrote them and they are whole."""
    if (root := folder()) is None:
        return None
    path = root / f"{key}{_SUFFIX}"
    try:
        # Entries hold machine code, which must not come from someone else.
        if not _is_private(path.stat()):
            return None
        with path.open("rb") as file:
            stored = file.read() if _is_private(os.fstat(file.fileno())) else b""
    except OSError:
        return None
    checksum, packed = stored[:32], stored[32:]
    if checksum != hashlib.sha256(key.encode() + packed).digest():
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # what was used last is removed last
    header, _, content = zlib.decompress(packed).partition(b"\n")
    return json.loads(header), content


def write(key: str, header: Any, content: bytes = b"") -> None:
    if (root := folder()) is None:
        return
    packed = zlib.compress(json.dumps(header).encode() + b"\n" + content, 1)
    with contextlib.suppress(OSError):
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        _make_room(root, len(packed))
        checksum = hashlib.sha256(key.encode() + packed).digest()
        write_whole(root / f"{key}{_SUFFIX}", checksum + packed, mode=0o600)


def _is_private(status: os.stat_result) -> bool:
    if not hasattr(os, "getuid"):
        return True
    return status.st_uid == os.getuid() and not status.st_mode & _WRITABLE_BY_OTHERS


def _make_room(root: Path, needed: int) -> None:
    """Remove the entries that were used longest ago. Other files in the folder are left alone."""
    entries = []
    for path in root.glob(f"*{_SUFFIX}"):
        with contextlib.suppress(OSError):  # another process may be doing the same
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    for _, size, path in sorted(entries, reverse=True):
        needed += size
        if needed > MOST_BYTES:
            with contextlib.suppress(OSError):
                path.unlink()
