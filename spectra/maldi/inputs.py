"""All that may be given as spectra, as one list."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spectra.reading import files_at, name_of, read
from spectra.reading.spectrum import Spectrum, without_repeats

# One spectrum or many; each a Spectrum, a path, or an (mz, intensity) pair of arrays.
# A dict or a Series names them by its keys.
Spectra = Any


def name_spectra(spectra: Spectra, skip_unreadable: bool) -> list[tuple[str, Spectrum | Path]]:
    """Each under the name that its container gives it, or else under its own."""
    if isinstance(spectra, str | os.PathLike):
        spectra = _behind(Path(spectra), skip_unreadable)
    elif isinstance(spectra, Spectrum) or _is_array_pair(spectra):
        spectra = [spectra]
    named = isinstance(spectra, Mapping | pd.Series)
    pairs: list[tuple[str, Spectrum | Path]] = []
    for key, item in spectra.items() if named else ((None, item) for item in spectra):
        # `read` gives a list, even of one spectrum.
        parts = item if isinstance(item, list) and not _is_array_pair(item) else [item]
        if named and len(parts) != 1:
            raise ValueError(
                f"sample {key!r} has {len(parts)} spectra, and needs one; if it is an LC-MS run, "
                "it needs a map made with spectra.RunSettings"
            )
        for own in map(_as_item, parts):
            name = str(key) if named else name_of(own) if isinstance(own, Path) else own.name
            pairs.append((name or f"spectrum_{len(pairs) + 1}", own))
    if not pairs:
        raise ValueError("no spectra were given")
    return pairs


def _behind(path: Path, skip_unreadable: bool) -> Any:
    """The files of a folder or an archive, to be read one by one; or the scans of one file."""
    try:
        files = files_at(path)
        return dict(files) if len(files) > 1 else _mass_spectra(path)
    except (ValueError, OSError):
        if not skip_unreadable:
            raise
        return [path]


def _mass_spectra(path: str | os.PathLike[str]) -> list[Spectrum]:
    return [one for one in read(path) if one.ms_level]


def _is_array_pair(item: Any) -> bool:
    if not isinstance(item, tuple | list | np.ndarray) or len(item) != 2:
        return False
    return all(
        getattr(part, "ndim", None) == 1
        or (isinstance(part, list | tuple) and all(isinstance(v, int | float) for v in part[:1]))
        for part in item
    )


def _as_item(item: Any) -> Any:
    if isinstance(item, str | os.PathLike):
        return Path(item)
    if isinstance(item, Spectrum):
        return without_repeats(item)
    if _is_array_pair(item):
        return without_repeats(Spectrum(*item))
    if hasattr(item, "mz") and hasattr(item, "intensity"):
        return without_repeats(Spectrum(item.mz, item.intensity))
    raise ValueError(
        f"expected a Spectrum, a path or an (mz, intensity) pair, got {type(item).__name__}"
    )


def read_one(path: Path) -> Spectrum:
    found = _mass_spectra(path)
    if len(found) == 1:
        return without_repeats(found[0])
    if not found:
        raise ValueError(f"{path} holds no spectrum (perhaps only chromatograms or UV scans)")
    raise ValueError(
        f"{path} holds {len(found)} spectra, where one sample needs one; if it is an LC-MS run, "
        "it needs a map made with spectra.RunSettings"
    )
