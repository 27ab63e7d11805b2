"""The chromatographic peaks of one run. Nothing here depends on any other run."""

from collections.abc import Sequence

import numpy as np

from spectra.lcms.chromatograms import Signal, chunks, in_tolerances, ranges
from spectra.lcms.scans import MIN_SCANS, as_experiment, configured
from spectra.lcms.settings import RunSettings
from spectra.reading.openms import pyopenms
from spectra.reading.spectrum import Spectrum, is_centroided

_SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16  # a Gaussian of one scan
_FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1]) / np.sqrt(70)
_MIN_HEIGHT = 3.0  # times the noise
_MIN_FALL = 0.25  # of the height, on both sides
_MIN_FALL_IN_DEVIATIONS = 7.0  # more than the whole range of a steady ion's scatter
_NEARBY_SCANS = 15
_SENTINEL_MZ = 1e6

POLARITY_STEP = 1e9  # more tolerances than any range of m/z has
PEAK = np.dtype(
    [("polarity", "i1"), ("mz", "f8"), ("time", "f8"), ("width", "f8"), ("height", "f8")]
)


def detect(
    scans: Sequence[Spectrum], settings: RunSettings
) -> tuple[np.ndarray, dict[int, Signal]]:
    """The peaks, and the raw points by polarity. OpenMS finds the mass traces.

    Its own peak picking needs one expected width: it breaks wider peaks into several, and finds
    peaks all along a solvent ion. A peak's prominence needs no width.
    """
    found, signals = [np.empty(0, PEAK)], {}
    for polarity in sorted({scan.polarity for scan in scans}):
        times, centroids = _centroids([scan for scan in scans if scan.polarity == polarity])
        if len(np.unique(times)) < MIN_SCANS:
            continue
        signal = signals[polarity] = Signal.of(times, centroids, settings.ppm)
        if not len(signal.key):
            continue
        noise = np.quantile(signal.intensity, 0.05) if settings.noise is None else settings.noise
        traces = _traces(times, centroids, float(noise), settings)
        first, stop = np.searchsorted(times, [traces[:, 1], traces[:, 2]])
        for part in chunks(2 * (stop - first)):
            peaks = _pick_peaks(signal, traces[part, 0], first[part], stop[part] + 1, settings.ppm)
            peaks["polarity"] = polarity
            found.append(peaks[peaks["height"] >= _MIN_HEIGHT * noise])
    return _distinct(np.concatenate(found), settings.ppm), signals


def position(peaks: np.ndarray, ppm: float) -> np.ndarray:
    """m/z in tolerances, with the polarities far apart."""
    return in_tolerances(peaks["mz"], ppm) + POLARITY_STEP * peaks["polarity"].astype(float)


def near(wanted: np.ndarray, known: np.ndarray, within: float) -> tuple[np.ndarray, np.ndarray]:
    """The indices of all pairs of a wanted and a known value that are this close."""
    order = np.argsort(known, kind="stable")
    left = np.searchsorted(known[order], wanted - within)
    one, other = ranges(left, np.searchsorted(known[order], wanted + within, "right"))
    return one, order[other]


def best_of_each(owner: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The index of each owner's cheapest entry, in the order of the owners."""
    order = np.lexsort([cost, owner])
    return order[np.unique(owner[order], return_index=True)[1]]


def _centroids(scans: list[Spectrum]) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    scans = sorted(scans, key=lambda scan: scan.retention_time or 0.0)
    times = np.array([scan.retention_time for scan in scans], float)
    fullest = max(scans, key=len)
    # Converters may go on declaring a profile after they have picked its peaks.
    is_sparse = 2 * (np.diff(fullest.mz) < 1e-3 * fullest.mz[1:]).sum() < len(fullest)
    if is_sparse or is_centroided(fullest):
        return times, [(scan.mz, scan.intensity) for scan in scans]
    profiles = as_experiment((scan.retention_time, scan.mz, scan.intensity) for scan in scans)
    picked = configured(pyopenms().PeakPickerHiRes(), {}).pickExperiment(profiles, False)
    return times, [scan.get_peaks() for scan in picked]


def _traces(
    times: np.ndarray,
    centroids: list[tuple[np.ndarray, np.ndarray]],
    noise: float,
    settings: RunSettings,
) -> np.ndarray:
    """A row for each trace: m/z, first time, last time."""
    # OpenMS does not end a trace at an empty scan, and then rejects it as too sparse.
    experiment = as_experiment(
        (time, np.append(mz, [_SENTINEL_MZ]), np.append(intensity, [2 * noise + 1]))
        for time, (mz, intensity) in zip(times, centroids, strict=True)
    )
    five_scans = (MIN_SCANS - 1.5) * float(np.median(np.diff(times)))
    shortest = five_scans if settings.trace_seconds is None else settings.trace_seconds
    choices = {
        "mass_error_ppm": settings.ppm / 3,  # a deviation, of which OpenMS allows three
        "reestimate_mt_sd": "false",
        "noise_threshold_int": noise,
        "chrom_peak_snr": _MIN_HEIGHT,
        "min_trace_length": shortest,
    }
    rows = []
    for trace in configured(pyopenms().MassTraceDetection(), choices).run(experiment, 0):
        is_dense = settings.trace_seconds is not None or trace.getSize() >= MIN_SCANS
        if is_dense and trace.getCentroidMZ() < _SENTINEL_MZ / 2:
            seconds = trace.getConvexhull().getHullPoints()[:, 0]
            rows.append((trace.getCentroidMZ(), seconds.min(), seconds.max()))
    return np.array(rows, float).reshape(-1, 3)


def _pick_peaks(
    signal: Signal, mz: np.ndarray, first: np.ndarray, stop: np.ndarray, ppm: float
) -> np.ndarray:
    from scipy.signal import find_peaks, peak_widths

    # A trace ends at the noise or at a dropout, and a peak needs its feet.
    margin, scans = np.maximum((stop - first) // 2, MIN_SCANS), np.arange(len(signal.times))
    window = np.maximum(first - margin, 0), np.minimum(stop + margin, len(scans))
    owner, scan, raw, error = signal.chromatograms(in_tolerances(mz, ppm), *window)
    inner = (scan >= window[0][owner] + 2) & (scan < window[1][owner] - 2)
    smooth = np.convolve(raw, _SMOOTHING, "same") * inner
    rough = np.abs(np.convolve(raw, _FOURTH_DIFFERENCE, "same")) * inner

    # Walls between the chromatograms let one search serve them all.
    walled = np.where(inner, smooth, np.inf)
    apex, shape = find_peaks(walled, height=(0, smooth.max()), prominence=0)
    fall, height, trace = shape["prominences"], smooth[apex], owner[apex]
    by_chance = _MIN_FALL_IN_DEVIATIONS * _scatter(rough, smooth, owner, apex) * (height - fall / 2)
    kept = fall > np.clip(by_chance, _MIN_FALL * height, 0.9 * height)
    kept &= (scan[apex] >= first[trace]) & (scan[apex] < stop[trace])
    bases = tuple(shape[name][kept] for name in ("prominences", "left_bases", "right_bases"))
    apex, trace = apex[kept], trace[kept]
    width, _, left, right = peak_widths(walled, apex, 0.5, bases)

    peak, point = ranges(np.floor(left).astype(int), np.ceil(right).astype(int) + 1)
    weight = raw[point] * (error[point] != 0) + 1e-30  # interpolated scans have no m/z
    shift = np.bincount(peak, weight * error[point]) / np.bincount(peak, weight)
    start, end = (
        np.interp(side - apex + scan[apex], scans, signal.times) for side in (left, right)
    )
    peaks = np.zeros(len(apex), PEAK)
    peaks["mz"], peaks["time"] = mz[trace] * np.exp(shift * ppm / 1e6), (start + end) / 2
    unsmoothed = np.sqrt(np.maximum(width**2 - 8 * np.log(2), 1))
    peaks["width"], peaks["height"] = (end - start) * unsmoothed / width, smooth[apex]
    return peaks


def _scatter(
    rough: np.ndarray, smooth: np.ndarray, owner: np.ndarray, apex: np.ndarray
) -> np.ndarray:
    """The relative noise left after smoothing, along each apex's trace or near it if that is more.

    One tall, clean peak would otherwise vouch for every spike on the background beside it.
    """
    whole = np.searchsorted(owner, [owner[apex], owner[apex] + 1])
    nearby = np.clip([apex - _NEARBY_SCANS, apex + _NEARBY_SCANS + 1], *whole)
    sums = np.pad(np.cumsum([rough, smooth], axis=1), [(0, 0), (1, 0)])
    ratios = [np.divide(*(sums[:, stop] - sums[:, first])) for first, stop in (whole, nearby)]
    return np.maximum(*ratios) * np.sqrt(np.pi / 2) * np.linalg.norm(_SMOOTHING)


def _distinct(peaks: np.ndarray, ppm: float) -> np.ndarray:
    """Tallest first, and each once, though the pieces of a broken trace may all have found it."""
    peaks = peaks[np.lexsort([peaks["time"], peaks["mz"], -peaks["height"]])]
    at = position(peaks, ppm)
    one, taller = near(at, at, 1)
    overlaps = np.abs(peaks["time"][one] - peaks["time"][taller]) < peaks["width"][taller] / 2
    return np.delete(peaks, one[overlaps & (taller < one)])
