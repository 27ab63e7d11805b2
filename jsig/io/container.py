"""Signature files: safetensors, with a description in JSON and a checksum in the header."""

import hashlib
from pathlib import Path

import safetensors.numpy

from _plaintext.files import write_whole
from jsig.io.migrations import Arrays, current_format
from jsig.io.writing import require_fit_for_signature


def write_container(path: Path, text: str, arrays: Arrays) -> None:
    require_fit_for_signature(path)
    version = str(current_format())
    header = {"jsig": version, "description": text, "sha256": _checksum(version, text, arrays)}
    write_whole(path, safetensors.numpy.save(arrays, header))


def read_container(path: Path) -> tuple[int, str, Arrays]:
    """The format's version, the description and the arrays, once the file is known to be whole."""
    path.open("rb").close()  # For the usual error, if there is no such file.
    try:
        with safetensors.safe_open(str(path), "numpy") as file:
            header = file.metadata() or {}
            names = file.keys() if "jsig" in header else []
            arrays = {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, TypeError):
        raise ValueError(f"{path} is truncated or damaged, or is not a signature file.") from None
    version, text = header.get("jsig", ""), header.get("description", "")
    if not version.isdecimal():
        raise ValueError(f"{path} is not a signature file.")
    if int(version) > current_format():
        raise ValueError(
            f"{path} has the newer format {version}, and this release reads up to "
            f"{current_format()}. Upgrade jsig."
        )
    if not int(version) or header.get("sha256") != _checksum(version, text, arrays):
        raise ValueError(
            f"{path} was altered or damaged after it was saved: its checksum is wrong."
        )
    return int(version), text, arrays


def _checksum(version: str, text: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(f"{version}\n{text}".encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"\n{name} {array.dtype.name} {list(array.shape)}\n".encode())
        digest.update(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())
    return digest.hexdigest()
