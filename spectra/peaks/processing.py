"""The work on each spectrum alone, from raw points to a corrected profile and its peaks."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from spectra.peaks.detection import apex_offset, detect_peaks, peak_tops
from spectra.reading.spectrum import Spectrum
from spectra.signal.baselines import estimate_baseline
from spectra.signal.noise import differences_gain, estimate_noise
from spectra.signal.resampling import ArrayKey, resample
from spectra.signal.settings import Settings
from spectra.signal.smoothing import filter_weights, smooth, stabilized
from spectra.signal.widths import PeakWidth
from spectra.signal.windows import sliding_min

_CELL_SIZES = np.geomspace(0.2, 20, 25)


class Peaks(NamedTuple):
    """The peaks of one spectrum, by ascending m/z."""

    mz: np.ndarray
    height: np.ndarray
    area: np.ndarray
    snr: np.ndarray


class Stages(NamedTuple):
    """One spectrum after each stage, before normalisation and alignment. All share `mz`."""

    mz: np.ndarray
    stabilized: np.ndarray
    smoothed: np.ndarray
    baseline: np.ndarray
    corrected: np.ndarray
    noise: np.ndarray
    peaks: Peaks


Profile = tuple[np.ndarray, np.ndarray]  # m/z, and the corrected intensity


class Processed(NamedTuple):
    """What alignment and registration need of a spectrum. Its profile may wait on disk."""

    peak_mz: np.ndarray
    peak_strength: np.ndarray
    noise: float
    profile: Callable[[], Profile]


NOTHING = Processed(np.empty(0), np.empty(0), 0.0, lambda: (np.empty(0), np.empty(0)))


def process_in_stages(spectrum: Spectrum, settings: Settings, peak_width: PeakWidth) -> Stages:
    """Run every stage on a profile, and keep them all."""
    (mz,), curves = _curves([spectrum], settings, peak_width)
    rule = settings.peak_window, settings.snr, settings.prominence
    detection = detect_peaks(curves.corrected[0], curves.noise[0], *rule)
    top = np.flatnonzero(_tops(curves, settings)[0])
    step = _step(mz, top)
    apex = mz[top] + detection.offset[top] * step
    peaks = Peaks(apex, detection.height[top], detection.area[top] * step, detection.snr[top])
    return Stages._make([mz, *(curve[0, : len(mz)] for curve in curves[1:]), peaks])


def process_spectra(
    spectra: Sequence[Spectrum], settings: Settings, peak_width: PeakWidth, centroided: bool
) -> list[Processed]:
    """Process profiles, or take lists of centroids as they are: no window suits those.

    A few at once make NumPy's calls long enough for other threads to run. None affects another.
    """
    if centroided:
        return [_as_listed(one, settings) for one in spectra]
    axes, curves = _curves(spectra, settings, peak_width)
    return list(map(_kept, axes, curves.corrected, curves.noise, _tops(curves, settings)))


def _as_listed(spectrum: Spectrum, settings: Settings) -> Processed:
    real = (spectrum.intensity > 0) & (spectrum.mz > 0)
    mz, height = spectrum.mz[real], spectrum.intensity[real].astype(np.float64)
    height = stabilized(height, settings.stabilize) if settings.stabilize else height
    return Processed(mz, height, np.nan, lambda: (mz, height))


def _kept(mz: np.ndarray, *rows: np.ndarray) -> Processed:
    if len(mz) < 2:
        return NOTHING
    corrected, noise, is_peak = (row[: len(mz)] for row in rows)
    top = np.flatnonzero(is_peak)
    around = (corrected.take(top + k, mode="clip") for k in (-1, 0, 1))
    apex = mz[top] + apex_offset(*around) * _step(mz, top)
    profile = mz, corrected.copy()
    return Processed(apex, corrected[top] / noise[top], float(noise.mean()), lambda: profile)


class _Curves(NamedTuple):
    """A row for each spectrum, padded with 0."""

    length: np.ndarray
    stabilized: np.ndarray
    smoothed: np.ndarray
    baseline: np.ndarray
    corrected: np.ndarray
    noise: np.ndarray


def _curves(
    spectra: Sequence[Spectrum], settings: Settings, peak_width: PeakWidth
) -> tuple[Sequence[np.ndarray], _Curves]:
    axes, values, gains = zip(
        *(_working(one, settings, peak_width) for one in spectra), strict=True
    )
    length, reach = np.array([[len(mz)] for mz in axes]), settings.smooth_window
    # Wider than any window, so that no spectrum can tell how long the others are.
    margin = 1 + max(2 * reach, 4 * settings.peak_window)
    y, gain = np.zeros((2, len(axes), length.max() + margin), np.float32)
    for row, (own, of_noise) in enumerate(zip(values, gains, strict=True)):
        y[row, : len(own)], gain[row, : len(own)] = own, of_noise

    y = smoothed = stabilized(y, settings.stabilize) if settings.stabilize else y
    if settings.smooth:
        smoothed = smooth(y, reach, settings.smooth, length=length)
        if settings.resample:
            # Beside a tall peak a cubic undershoots, and the rebound would pass for a peak.
            np.maximum(smoothed, sliding_min(y, -reach, reach), out=smoothed)
        elif settings.stabilize:
            np.maximum(smoothed, 0, out=smoothed)
    baseline = np.zeros_like(y)
    if settings.baseline:
        window = settings.baseline_window
        baseline = estimate_baseline(smoothed, window, settings.baseline, length=length)
    corrected = smoothed - baseline
    noise = gain * estimate_noise(corrected, settings.noise_window, settings.noise, length=length)
    # In a spectrum without noise, what the baseline leaves behind must not pass for peaks.
    np.maximum(noise, 2e-4 * smoothed.max(axis=1, keepdims=True), out=noise)
    return axes, _Curves(length, y, smoothed, baseline, corrected, noise)


def _tops(curves: _Curves, settings: Settings) -> np.ndarray:
    rule = settings.peak_window, settings.snr, settings.prominence
    is_peak = peak_tops(curves.corrected, curves.noise, *rule)
    # On fewer points than the smoother's window, none of this means anything.
    return is_peak & (curves.length > 2 * settings.smooth_window)


def _working(
    spectrum: Spectrum, settings: Settings, peak_width: PeakWidth
) -> tuple[np.ndarray, np.ndarray, Any]:
    """The axis and intensities to work on, and by how much their noise will read low."""
    is_low = settings.noise == "differences"
    if settings.resample:
        mz, y, cell_size = resample(spectrum, peak_width)
        return mz, y, _gains_along(ArrayKey(cell_size), settings) if is_low else 1
    positive = slice(np.searchsorted(spectrum.mz, 0, side="right"), None)
    gain = _noise_gains(settings)[-1] if is_low else 1
    return spectrum.mz[positive], spectrum.intensity[positive], gain


@lru_cache(maxsize=16)
def _gains_along(cell_size: ArrayKey, settings: Settings) -> np.ndarray:
    return np.interp(cell_size.values, _CELL_SIZES, _noise_gains(settings)).astype(np.float32)


@lru_cache(maxsize=16)
def _noise_gains(settings: Settings) -> np.ndarray:
    reach = settings.smooth_window
    weights = filter_weights(reach, settings.smooth)[reach] if settings.smooth else np.ones(1)
    return differences_gain(weights, _CELL_SIZES)


def _step(mz: np.ndarray, index: np.ndarray) -> np.ndarray:
    return (mz.take(index + 1, mode="clip") - mz.take(index - 1, mode="clip")) / 2
