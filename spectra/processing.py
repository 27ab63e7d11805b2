"""The work on one spectrum, from raw points to a corrected profile and its peaks."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from spectra.baselines import estimate_baseline
from spectra.noise import differences_gain, estimate_noise
from spectra.peaks import detect_peaks
from spectra.resampling import resample
from spectra.settings import Settings
from spectra.smoothing import filter_weights, smooth, stabilize
from spectra.spectrum import Spectrum
from spectra.widths import PeakWidth
from spectra.windows import sliding_min


class Peaks(NamedTuple):
    """The peaks of one spectrum, by ascending m/z. Centroids have no area or noise: NaN."""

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


class Processed(NamedTuple):
    """What is kept of a spectrum: all that alignment and both passes of registration need."""

    mz: np.ndarray
    corrected: np.ndarray
    peaks: Peaks
    noise: float


NO_PEAKS = Peaks(*np.empty((4, 0)))
NOTHING = Processed(np.empty(0), np.empty(0), NO_PEAKS, 0.0)


def process_profile(spectrum: Spectrum, settings: Settings, peak_width: PeakWidth) -> Stages:
    """Run every stage. The result depends on no other spectrum."""
    if settings.resample:
        spectrum = resample(spectrum, peak_width)
    mz, length = spectrum.mz, len(spectrum)
    padded = np.zeros(_padded_size(length + 2 * settings.smooth_window), np.float32)
    padded[:length] = spectrum.intensity
    results = [np.asarray(r)[:length] for r in _run(padded, np.int32(length), settings)]
    stabilized, smoothed, baseline, corrected, noise, is_peak, offset, height, area, snr = results
    top = (
        np.flatnonzero(is_peak & (mz > 0)) if length > 2 * settings.smooth_window else np.arange(0)
    )
    step = (mz[np.minimum(top + 1, length - 1)] - mz[np.maximum(top - 1, 0)]) / 2
    peaks = Peaks(mz[top] + offset[top] * step, height[top], area[top] * step, snr[top])
    return Stages(mz, stabilized, smoothed, baseline, corrected, noise, peaks)


def process_for_keeping(
    spectrum: Spectrum, settings: Settings, peak_width: PeakWidth, centroided: bool
) -> Processed:
    """Process a profile, or take a list of centroids as it is: no window suits those."""
    if centroided:
        real = (spectrum.intensity > 0) & (spectrum.mz > 0)
        mz, height = spectrum.mz[real], spectrum.intensity[real].astype(np.float64)
        if settings.stabilize:
            height = np.sqrt(height) if settings.stabilize == "sqrt" else np.log1p(height)
        unknown = np.broadcast_to(np.nan, mz.shape)
        return Processed(mz, height, Peaks(mz, height, unknown, unknown), np.nan)
    stages = process_profile(spectrum, settings, peak_width)
    if len(stages.mz) < 2:
        return NOTHING
    return Processed(stages.mz, stages.corrected.copy(), stages.peaks, float(stages.noise.mean()))


def _padded_size(length: int) -> int:
    """The next of 1024, 1536, 2048, 3072, ..., so that few lengths need compiling."""
    power = max(1024, 1 << (length - 1).bit_length())
    return power * 3 // 4 if 1024 < length <= power * 3 // 4 else power


@partial(jax.jit, static_argnames="settings")
def _run(y: Array, length: Array, settings: Settings) -> tuple[Array, ...]:
    stabilized = smoothed = stabilize(y, settings.stabilize) if settings.stabilize else y
    gain = 1.0
    if settings.smooth:
        smoothed = smooth(stabilized, settings.smooth_window, settings.smooth, length=length)
        if settings.resample:
            # Beside a tall peak a cubic undershoots, and the rebound would pass for a peak.
            reach = settings.smooth_window
            smoothed = jnp.maximum(smoothed, sliding_min(stabilized, -reach, reach))
        if settings.stabilize:
            smoothed = jnp.maximum(smoothed, 0)
        if settings.noise == "differences":
            weights = filter_weights(settings.smooth_window, settings.smooth)
            gain = differences_gain(weights[settings.smooth_window])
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
    return stabilized, smoothed, baseline, corrected, noise, *detection
