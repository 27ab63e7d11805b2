"""The names of ions, and which ions of different maps are the same."""

from collections.abc import Sequence

import numpy as np

from spectra.lcms.detection import best_of_each
from spectra.lcms.register import cluster

_SIGNS = {1: "+", -1: "-", 0: ""}


def names_of(ions: np.ndarray) -> list[str]:
    each = ions[["mz", "polarity", "time"]].tolist()
    return [f"{mz:.4f}{_SIGNS[polarity]}@{time:.1f}" for mz, polarity, time in each]


def named_ion(name: str) -> tuple[float, int, float]:
    """The m/z, polarity and time in one of `names_of`."""
    ion, _, time = name.partition("@")
    polarity = next(own for own, sign in _SIGNS.items() if ion.endswith(sign))
    return float(ion.removesuffix(_SIGNS[polarity])), polarity, float(time)


def first_of_each(parts: Sequence[np.ndarray], ppm: float, jitter: float) -> np.ndarray:
    """For the aligned ions of several maps, end to end, where the same ion first stands."""
    pooled, sizes = np.concatenate(parts), [len(part) for part in parts]
    ion = cluster(pooled, ppm, jitter)
    _, earliest, ion = np.unique(ion, return_index=True, return_inverse=True)
    # Two columns of one map are never one feature: the nearer takes the common name.
    owner = np.repeat(np.arange(len(parts)), sizes) * len(pooled) + ion
    nearest = best_of_each(owner, np.abs(pooled["time"] - pooled["time"][earliest[ion]]))
    first = np.arange(len(pooled))
    first[nearest] = earliest[ion[nearest]]
    return first
