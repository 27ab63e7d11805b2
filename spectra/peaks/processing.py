"""The work on one spectrum, from raw points to a corrected profile and its peaks."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from spectra.peaks.detection import apex_offset, detect_peaks
from spectra.reading.spectrum import Spectrum
from spectra.signal.baselines import estimate_baseline
from spectra.signal.noise import differences_gain, estimate_noise
from spectra.signal.resampling import ArrayKey, resample
from spectra.signal.settings import Settings
from spectra.signal.smoothing import filter_weights, smooth, stabilize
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
    mz, padded = _padded(spectrum, settings, peak_width)
    results = _all_stages(padded, np.int32(len(mz)), settings)
    *curves, found = jax.tree.map(lambda result: np.asarray(result)[: len(mz)], results)
    top = np.flatnonzero(found.is_peak)
    step = _step(mz, top)
    apex = mz[top] + found.offset[top] * step
    peaks = Peaks(apex, found.height[top], found.area[top] * step, found.snr[top])
    return Stages._make([mz, *curves, peaks])


def process_spectrum(
    spectrum: Spectrum, settings: Settings, peak_width: PeakWidth, centroided: bool
) -> Processed:
    """Process a profile, or take a list of centroids as it is: no window suits those."""
    if centroided:
        real = (spectrum.intensity > 0) & (spectrum.mz > 0)
        mz, height = spectrum.mz[real], spectrum.intensity[real].astype(np.float64)
        if settings.stabilize:
            height = np.sqrt(height) if settings.stabilize == "sqrt" else np.log1p(height)
        return Processed(mz, height, np.nan, lambda: (mz, height))
    mz, padded = _padded(spectrum, settings, peak_width)
    if len(mz) < 2:
        return NOTHING
    results = _kept_stages(padded, np.int32(len(mz)), settings)
    corrected, noise, is_peak = (np.asarray(result)[: len(mz)] for result in results)
    top = np.flatnonzero(is_peak)
    # The apex is needed at few points, so it is cheaper here than at all of them in XLA.
    around = (corrected.take(top + k, mode="clip") for k in (-1, 0, 1))
    apex = mz[top] + apex_offset(*around) * _step(mz, top)
    profile = mz, corrected.copy()
    return Processed(apex, corrected[top] / noise[top], float(noise.mean()), lambda: profile)


def _padded(
    spectrum: Spectrum, settings: Settings, peak_width: PeakWidth
) -> tuple[np.ndarray, np.ndarray]:
    """The working axis; and the intensities and noise gains as two rows, padded."""
    if settings.resample:
        mz, y, cell_size = resample(spectrum, peak_width)
    else:
        positive = slice(np.searchsorted(spectrum.mz, 0, side="right"), None)
        mz, y = spectrum.mz[positive], spectrum.intensity[positive]
    size = _padded_size(max(len(y), 2 * settings.smooth_window + 1))
    padded = np.zeros((2, size), np.float32)
    padded[0, : len(y)] = y
    if settings.noise != "differences":
        padded[1] = 1
    elif settings.resample:
        padded[1, : len(y)] = _gains_along(ArrayKey(cell_size), settings)
    else:
        padded[1] = _noise_gains(settings)[-1]
    return mz, padded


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


def _padded_size(length: int) -> int:
    """The next of 1024, 1536, 2048, 3072, ..., so that few lengths need compiling."""
    power = max(1024, 1 << (length - 1).bit_length())
    return power * 3 // 4 if 1024 < length <= power * 3 // 4 else power


@partial(jax.jit, static_argnames="settings")
def _kept_stages(padded: Array, length: Array, settings: Settings) -> tuple[Array, Array, Array]:
    *_, corrected, noise, detection = _all_stages(padded, length, settings)
    return corrected, noise, detection.is_peak


@partial(jax.jit, static_argnames="settings")
def _all_stages(padded: Array, length: Array, settings: Settings) -> tuple[Any, ...]:
    y, gain = padded
    stabilized = smoothed = stabilize(y, settings.stabilize) if settings.stabilize else y
    if settings.smooth:
        smoothed = smooth(stabilized, settings.smooth_window, settings.smooth, length=length)
        if settings.resample:
            # Beside a tall peak a cubic undershoots, and the rebound would pass for a peak.
            reach = settings.smooth_window
            smoothed = jnp.maximum(smoothed, sliding_min(stabilized, -reach, reach))
        if settings.stabilize:
            smoothed = jnp.maximum(smoothed, 0)
    baseline = jnp.zeros_like(y)
    if settings.baseline:
        window = settings.baseline_window
        baseline = estimate_baseline(smoothed, window, settings.baseline, length=length)
    corrected = smoothed - baseline
    noise = gain * estimate_noise(corrected, settings.noise_window, settings.noise, length=length)
    # In a spectrum without noise, what the baseline leaves behind must not pass for peaks.
    noise = jnp.maximum(noise, 2e-4 * smoothed.max())
    detection = detect_peaks(
        corrected, noise, settings.peak_window, settings.snr, settings.prominence, length=length
    )
    # On fewer points than the smoother's window, none of this means anything.
    is_peak = detection.is_peak & (length > 2 * settings.smooth_window)
    return stabilized, smoothed, baseline, corrected, noise, detection._replace(is_peak=is_peak)
