"""Feature maps on disk: one safetensors file, with JSON in its header. No code is stored."""

import json
import os
from pathlib import Path
from typing import Any

import safetensors.numpy

from _plaintext.files import write_whole
from spectra.core.maps import Map
from spectra.features.kinds import map_from_arrays

_HEADER_KEY = "spectra.feature_map"


def save(feature_map: Map, path: str | os.PathLike[str]) -> None:
    """Write the map. The file appears whole or not at all."""
    arrays, description = feature_map.to_arrays()
    content = safetensors.numpy.save(arrays, {_HEADER_KEY: json.dumps(description)})
    write_whole(Path(path), content)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a `FeatureMap` or a `RunMap` that `save` wrote, in this release or an earlier one."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"cannot read {path}: there is no such file")
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            description = json.loads((file.metadata() or {})[_HEADER_KEY])
        arrays = safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, KeyError, json.JSONDecodeError):
        raise ValueError(f"{path} is not a feature map, or it is damaged") from None
    return map_from_arrays(arrays, description)
