"""What is wrong with a spectrum only beside the others of its cohort."""

import numpy as np
import pandas as pd

from spectra.core.flags import with_flags

_MIN_SPECTRA_FOR_OUTLIERS = 8
_OUTLIER_DEVIATIONS = 5.0


def compared_with_others(values: np.ndarray, quality: pd.DataFrame) -> pd.DataFrame:
    """The quality table, with each row's `correlation` and with flags for outliers."""
    correlation = _correlation_with_median(values, quality["usable"].to_numpy())
    quality.insert(list(quality).index("usable"), "correlation", correlation)
    return with_flags(quality, _outliers(quality))


def _correlation_with_median(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
    # A part at a time, since copies of a large table would be most of the memory.
    columns = np.array_split(values, 1 + values.shape[1] // 64, axis=1)
    typical = np.concatenate([np.median(part[usable], axis=0) for part in columns])
    typical -= typical.mean()
    correlations = []
    for part in np.array_split(values, 1 + len(values) // 1024):
        centred = part - part.mean(axis=1, keepdims=True)
        norms = np.linalg.norm(centred, axis=1) * np.linalg.norm(typical)
        correlations.append(np.einsum("ij,j->i", centred, typical) / np.where(norms > 0, norms, 1))
    return np.concatenate(correlations)


def _outliers(table: pd.DataFrame) -> list[str]:
    """Far from the median in robust deviations, and by a factor of two at least."""
    usable = table["usable"].to_numpy()
    if usable.sum() < _MIN_SPECTRA_FOR_OUTLIERS:
        return [""] * len(table)

    def deviations(values: pd.Series) -> np.ndarray:
        logs = np.log(np.maximum(values.to_numpy(float), 1e-6))
        offsets = logs - np.median(logs[usable])
        spread = max(1.4826 * np.median(np.abs(offsets[usable])), np.log(2) / _OUTLIER_DEVIATIONS)
        return usable * offsets / spread / _OUTLIER_DEVIATIONS

    tests = {
        "unlike the others": deviations(1 - table["correlation"].clip(upper=0.8)) > 1,
        # A baseline that was already removed leaves a sum near 0, whose logarithm means nothing.
        "ion current": (np.abs(deviations(table["ion_current"])) > 1)
        & (table["ion_current"].to_numpy()[usable] > 0).all(),
        "number of peaks": np.abs(deviations(table["peaks"])) > 1,
    }
    reasons = (", ".join(k for k, hit in tests.items() if hit[i]) for i in range(len(table)))
    return [reason and f"outlier: {reason}" for reason in reasons]
