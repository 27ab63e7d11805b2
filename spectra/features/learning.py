"""Learning a feature map from training spectra."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spectra.features.cohort import Cohort, Folder
from spectra.features.feature_map import FeatureMap
from spectra.features.inputs import Spectra
from spectra.features.screening import count_peaks, coverage, failure, raw_defect, warn_about
from spectra.features.summary import Summary
from spectra.features.usual import for_judging, learn_usual
from spectra.peaks.alignment import Warp, fit_warps
from spectra.peaks.landmarks import find_landmarks, strongest
from spectra.peaks.registration import bin_centres, register_peaks
from spectra.reading.spectrum import SpectraWarning, listing
from spectra.signal.settings import MIN_MATCHES, Settings, or_default
from spectra.signal.widths import PeakWidth, fit_peak_width

_SPECTRA_FOR_WIDTHS = 24
_CENTROID_RESOLUTION = 500.0


def fit(
    spectra: Spectra,
    settings: Settings | None = None,
    *,
    cache: Folder = None,
    skip_unreadable: bool = False,
) -> FeatureMap:
    """Learn the peak widths, the m/z range, the landmarks and the peak register.

    Labels play no part, and neither does the order of the spectra. Empty and failed spectra
    are left out, with a `SpectraWarning` that names them.

    Args:
        spectra: the training spectra: a list of `Spectrum`, of paths to files of one spectrum,
            or of (mz, intensity) pairs. A dict or a Series of these also names them.
        settings: the defaults need no tuning to the instrument.
        cache: a folder in which to keep each spectrum's processed form for later calls.
        skip_unreadable: leave out the files that cannot be read, and name them in the warning.
    """
    cohort = Cohort(spectra, False, cache, skip_unreadable)
    feature_map, defects, _ = learn(cohort, range(len(cohort)), or_default(settings))
    warn_about(((cohort.names[row], defects[row]) for row in sorted(defects)), "left out")
    warn_about_map(feature_map, cohort, [row for row in range(len(cohort)) if row not in defects])
    return feature_map


class Learned(NamedTuple):
    feature_map: FeatureMap
    defects: dict[int, str]  # of the rows that were left out
    warps: dict[int, Warp]  # of the others


def learn(cohort: Cohort, rows: Sequence[int], settings: Settings) -> Learned:
    # Sorting by content makes the order irrelevant, and any head of the list a fair sample.
    rows = sorted(rows, key=lambda row: cohort.summaries[row].fingerprint)
    centroided, defects = _screen(cohort, rows)
    rows = [row for row in rows if row not in defects]
    mz_range = _common_range([cohort.summaries[row] for row in rows], centroided, settings)
    peak_width = _learn_peak_width(cohort, rows, mz_range, centroided, settings)

    processed = cohort.processed(rows, settings, peak_width, centroided)
    counts = [count_peaks(one, settings.snr) for one in processed]
    typical: Any = tuple(np.median(counts, axis=0).tolist())
    failures = [failure(count, typical) for count in counts]
    defects |= {row: reason for row, reason in zip(rows, failures, strict=True) if reason}
    rows = [row for row in rows if row not in defects]
    processed = [one for one, reason in zip(processed, failures, strict=True) if not reason]

    judging = for_judging(settings)
    strong = [strongest(one, judging) for one in processed]
    landmarks = shared = find_landmarks(strong, mz_range, peak_width, judging)
    warps = fit_warps(strong, shared, mz_range, peak_width, judging)
    own = np.empty(0) if judging == settings else shared
    usual = learn_usual([cohort.summaries[row] for row in rows], warps, own, mz_range, peak_width)
    if judging != settings:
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
    learned = (mz, frequency, landmarks, mz_range, peak_width, centroided, typical, settings)
    return Learned(FeatureMap(*learned, usual), defects, dict(zip(rows, warps, strict=True)))


def warn_about_map(feature_map: FeatureMap, cohort: Cohort, rows: Sequence[int]) -> None:
    """Say so if part of the axis was given up, or if there is nothing to align to."""
    low, high = feature_map.mz_range
    widest = (
        min(cohort.summaries[row].low for row in rows),
        max(cohort.summaries[row].high for row in rows),
    )
    settings = feature_map.settings
    if not settings.mz_range and high - low < 0.98 * (widest[1] - widest[0]):
        shortest = min(rows, key=lambda row: coverage(cohort.summaries[row], widest))
        warnings.warn(
            f"the spectra cover different ranges, so only their common range is used: m/z "
            f"{low:g} to {high:g}, out of {widest[0]:g} to {widest[1]:g} "
            f"(the shortest is {cohort.names[shortest]})",
            SpectraWarning,
            stacklevel=3,
        )
    if settings.warp and len(feature_map.landmarks) < MIN_MATCHES:
        warnings.warn(
            f"spectra will not be aligned: {len(feature_map.landmarks)} landmarks were found, "
            f"and {MIN_MATCHES} are needed",
            SpectraWarning,
            stacklevel=3,
        )


def _screen(cohort: Cohort, rows: Sequence[int]) -> tuple[bool, dict[int, str]]:
    """Whether most spectra are centroided, and those that do not fit in with the majority."""
    summaries = [cohort.summaries[row] for row in rows]
    profiles = [s for s in summaries if not s.centroided and not s.flat]
    centroids = [s for s in summaries if s.centroided]
    # A few stray points beside real profiles are a broken file, not a list of peaks.
    centroided = sum(not s.flat for s in centroids) > len(profiles) if profiles else bool(centroids)
    low, high = np.median([(s.low, s.high) for s in profiles or summaries], axis=0)
    reasons = [raw_defect(summary, centroided, (low, high)) for summary in summaries]
    defects = {row: reason for row, reason in zip(rows, reasons, strict=True) if reason}
    if all(reasons):
        notes = listing(f"{cohort.names[row]} ({defects[row]})" for row in sorted(defects))
        raise ValueError(f"none of the spectra can be used: {notes}")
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
    cohort: Cohort,
    rows: Sequence[int],
    mz_range: tuple[float, float],
    centroided: bool,
    settings: Settings,
) -> PeakWidth:
    if settings.resolution or centroided:
        return PeakWidth(1 / (settings.resolution or _CENTROID_RESOLUTION), 1.0)
    distinct = {cohort.summaries[row].fingerprint: row for row in rows}
    measured = np.concatenate(
        [cohort.widths(row) for row in list(distinct.values())[:_SPECTRA_FOR_WIDTHS]]
    )
    inside = measured[(measured[:, 0] >= mz_range[0]) & (measured[:, 0] <= mz_range[1])]
    if len(measured):
        return fit_peak_width(inside if len(inside) else measured)
    # No peak is clear enough to measure; faint ones may still be found at a usual sampling.
    mz = cohort[rows[0]].mz
    step = float(np.median(np.diff(mz)))
    return PeakWidth(6 * step / float(np.median(mz[mz > 0])) ** 0.5, 0.5)
