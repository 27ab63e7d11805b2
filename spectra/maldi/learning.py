"""Learning a feature map from training spectra."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spectra.core.flags import too_few_landmarks
from spectra.core.maps import Learned
from spectra.maldi.feature_map import FeatureMap
from spectra.maldi.prepared import PreparedSpectra
from spectra.maldi.quality_limits import for_quality_control, learn_limits
from spectra.maldi.screening import Summary, count_peaks, coverage, failure
from spectra.peaks.alignment import fit_warps
from spectra.peaks.landmarks import find_landmarks, strongest
from spectra.peaks.registration import bin_centres, register_peaks
from spectra.signal.settings import Settings
from spectra.signal.widths import PeakWidth, fit_peak_width

_SPECTRA_FOR_WIDTHS = 24
_CENTROID_RESOLUTION = 500.0


def learn_feature_map(prepared: PreparedSpectra, rows: Sequence[int]) -> Learned:
    """The peak widths, the m/z range, the landmarks and the peak register of these rows."""
    settings = prepared.settings
    centroided, defects = _screen(prepared, rows)
    rows = [row for row in rows if row not in defects]
    mz_range = _common_range([prepared.summaries[row] for row in rows], centroided, settings)
    peak_width = _learn_peak_width(prepared, rows, mz_range, centroided)

    processed = prepared.processed(rows, settings, peak_width, centroided)
    counts = [count_peaks(one, settings.snr) for one in processed]
    typical: Any = tuple(np.median(counts, axis=0).tolist())
    failures = [failure(count, typical) for count in counts]
    defects |= {row: reason for row, reason in zip(rows, failures, strict=True) if reason}
    rows = [row for row in rows if row not in defects]
    processed = [one for one, reason in zip(processed, failures, strict=True) if not reason]

    qc_settings = for_quality_control(settings)
    strong = [strongest(one, qc_settings) for one in processed]
    landmarks = shared = find_landmarks(strong, mz_range, peak_width, qc_settings)
    warps = fit_warps(strong, shared, mz_range, peak_width, qc_settings)
    own = np.empty(0) if qc_settings == settings else shared
    summaries = [prepared.summaries[row] for row in rows]
    limits = learn_limits(summaries, warps, own, mz_range, peak_width)
    if qc_settings != settings:
        landmarks = np.array(settings.calibrants or () if settings.warp else ())
        strong = [strongest(one, settings) for one in processed]
        warps = fit_warps(strong, landmarks, mz_range, peak_width, settings)

    if settings.bin_width:
        origin = mz_range[0] if settings.binning == "points" else 0
        mz = bin_centres(mz_range, settings.bin_width, origin)
        frequency = np.ones(len(mz))
    else:
        aligned = [warp(one.peak_mz) for warp, one in zip(warps, processed, strict=True)]
        mz, frequency = register_peaks(aligned, mz_range, peak_width, settings.min_frequency)
    if not len(mz):
        raise ValueError(
            f"the training spectra share no peak in their common range, m/z {mz_range[0]:g} to "
            f"{mz_range[1]:g}; lower snr or min_frequency, or use bin_width"
        )
    fields = (mz, frequency, landmarks, mz_range, peak_width, centroided, typical, settings)
    notes = [
        "" if settings.mz_range else _lost_range(prepared, sorted(rows), *mz_range),
        too_few_landmarks(len(landmarks), "spectra") if settings.warp else "",
    ]
    return Learned(FeatureMap(*fields, limits), defects, dict(zip(rows, warps, strict=True)), notes)


def _lost_range(prepared: PreparedSpectra, rows: Sequence[int], low: float, high: float) -> str:
    """Says so if over 2% of the axis was given up."""
    summaries = prepared.summaries
    widest = min(summaries[row].low for row in rows), max(summaries[row].high for row in rows)
    if high - low >= 0.98 * (widest[1] - widest[0]):
        return ""
    shortest = min(rows, key=lambda row: coverage(summaries[row], widest))
    return (
        f"the spectra cover different ranges, so only their common range is used: m/z {low:g} to "
        f"{high:g}, out of {widest[0]:g} to {widest[1]:g} "
        f"(the shortest is {prepared.names[shortest]})"
    )


def _screen(prepared: PreparedSpectra, rows: Sequence[int]) -> tuple[bool, dict[int, str]]:
    """Whether most spectra are centroided, and those that do not fit in with the majority."""
    summaries = [prepared.summaries[row] for row in rows]
    profiles = [s for s in summaries if not s.centroided and not s.flat]
    centroids = [s for s in summaries if s.centroided]
    # A few stray points beside real profiles are a broken file, not a list of peaks.
    centroided = sum(not s.flat for s in centroids) > len(profiles) if profiles else bool(centroids)
    low, high = np.median([(s.low, s.high) for s in profiles or summaries], axis=0)
    defects = {n: own for n in rows if (own := prepared.defect(n, centroided, (low, high)))}
    if all(row in defects for row in rows):
        raise prepared.none_usable(defects)
    return centroided, defects


def _common_range(
    summaries: Sequence[Summary], centroided: bool, settings: Settings
) -> tuple[float, float]:
    if settings.mz_range and settings.binning == "points":
        return settings.mz_range
    lows, highs = [s.low for s in summaries], [s.high for s in summaries]
    if centroided:  # a list of peaks does not tell how far the instrument looked
        low, high = min(lows) * (1 - settings.max_shift), max(highs) * (1 + settings.max_shift)
    else:
        low, high = max(lows), min(highs)
    wanted = settings.mz_range or (low, high)
    if max(low, wanted[0]) >= min(high, wanted[1]):
        asked = f" within mz_range={settings.mz_range}" if settings.mz_range else ""
        raise ValueError(
            f"the spectra have no m/z range in common{asked}: "
            f"one starts at {low:g} and one ends at {high:g}"
        )
    return max(low, wanted[0]), min(high, wanted[1])


def _learn_peak_width(
    prepared: PreparedSpectra, rows: Sequence[int], mz_range: tuple[float, float], centroided: bool
) -> PeakWidth:
    if (resolution := prepared.settings.resolution) or centroided:
        return PeakWidth(1 / (resolution or _CENTROID_RESOLUTION), 1.0)
    distinct = {prepared.fingerprints[row]: row for row in rows}
    measured = np.concatenate(
        [prepared.widths(row) for row in list(distinct.values())[:_SPECTRA_FOR_WIDTHS]]
    )
    inside = measured[(measured[:, 0] >= mz_range[0]) & (measured[:, 0] <= mz_range[1])]
    if len(measured):
        return fit_peak_width(inside if len(inside) else measured)
    # No peak is clear enough to measure; faint ones may still be found at a usual sampling.
    mz = prepared.spectrum(rows[0]).mz
    step = float(np.median(np.diff(mz)))
    return PeakWidth(6 * step / float(np.median(mz[mz > 0])) ** 0.5, 0.5)
