"""Feature maps on disk: one safetensors file, with JSON in its header. No code is stored."""

import json
import os
from pathlib import Path
from typing import Any, Protocol

import safetensors.numpy

from _plaintext.files import write_whole

_HEADER_KEY = "spectra.feature_map"


class Storable(Protocol):
    def to_arrays(self) -> tuple[dict[str, Any], dict[str, Any]]: ...


def save(feature_map: Storable, path: str | os.PathLike[str]) -> None:
    """Write the map. The file appears whole or not at all."""
    arrays, description = feature_map.to_arrays()
    content = safetensors.numpy.save(arrays, {_HEADER_KEY: json.dumps(description)})
    write_whole(Path(path), content)


def read_arrays(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Any]:
    """The arrays and the description that `save` wrote."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"cannot read {path}: there is no such file")
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            description = json.loads((file.metadata() or {})[_HEADER_KEY])
        arrays = safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, KeyError, json.JSONDecodeError):
        raise ValueError(f"{path} is not a feature map, or it is damaged") from None
    return arrays, description
