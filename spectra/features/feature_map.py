"""All that was learned from the training spectra, and its use on any spectrum."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectra.features.cohort import NOTHING_KEPT, Cohort, Folder, Kept
from spectra.features.inputs import Spectra
from spectra.features.screening import count_peaks, coverage, failure, raw_defect, warn_about
from spectra.features.summary import Summary
from spectra.features.usual import Usual, for_judging
from spectra.peaks.alignment import Warp, fit_warps
from spectra.peaks.far_drift import far_drifts
from spectra.peaks.landmarks import strongest
from spectra.peaks.processing import Processed
from spectra.peaks.registration import bin_totals, centroid_heights, profile_heights
from spectra.signal.normalization import divisor
from spectra.signal.settings import MIN_MATCHES, Settings
from spectra.signal.widths import PeakWidth

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class FeatureMap:
    """Turns any spectrum into the same columns. Made by `spectra.fit`, without labels.

    Attributes:
        mz: the registered peaks (or the centres of the bins), ascending.
        frequency: the share of training spectra in which each was detected; 1 for a bin.
        landmarks: the m/z to which spectra are aligned.
        mz_range: the part of the axis that is used.
        peak_width: call it with an m/z for the width of a peak there.
        centroided: whether the spectra are lists of peaks, and not profiles.
        typical_peaks: the median numbers of peaks, and of clear peaks, in a training spectrum.
        settings: the choices that it was fitted with.
        usual: the limits of quality that the training spectra set. Early maps have none.
    """

    mz: np.ndarray
    frequency: np.ndarray
    landmarks: np.ndarray
    mz_range: tuple[float, float]
    peak_width: PeakWidth
    centroided: bool
    typical_peaks: tuple[float, float]
    settings: Settings
    usual: Usual | None = None

    def __repr__(self) -> str:
        middle = np.median(self.mz)
        return (
            f"FeatureMap({len(self.mz)} {'bins' if self.settings.bin_width else 'peaks'}, "
            f"m/z {self.mz_range[0]:.6g} to {self.mz_range[1]:.6g}, "
            f"{len(self.landmarks)} landmarks, resolution {middle / self.peak_width(middle):.0f})"
        )

    @property
    def columns(self) -> pd.Index:
        """The labels of the features: `mz`, to four decimals."""
        return pd.Index(self.mz.round(4), name="mz")

    def columns_like(self, names: Sequence[str]) -> np.ndarray:
        """For each column of a map of the same study, the position of that peak here, or -1."""
        mz, width = np.array(names, float), self.settings.bin_width
        reach = (width or np.asarray(self.peak_width(mz))) / 2
        return self.columns.get_indexer(pd.Index(mz), "nearest", tolerance=reach)

    def transform(self, spectra: Spectra) -> pd.DataFrame:
        """The same as `spectra.transform(self, spectra)`."""
        return transform(self, spectra)

    def _transform_quietly(self, spectra: Spectra) -> pd.DataFrame:
        """For a caller that shows the flags itself: no warning, and a row for any file."""
        return _flagged_table(self, Cohort(spectra, skip_unreadable=True))

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The map as named arrays and a JSON-able description, for storing in another file."""
        arrays = {"mz": self.mz, "frequency": self.frequency, "landmarks": self.landmarks}
        settings = asdict(self.settings)
        if self.settings.binning == "area":
            del settings["binning"]  # so that releases without this setting open the map
        return arrays, {
            "version": FORMAT_VERSION,
            "mz_range": list(self.mz_range),
            "peak_width": self.peak_width._asdict(),
            "centroided": self.centroided,
            "typical_peaks": list(self.typical_peaks),
            "settings": settings,
            "usual": self.usual and self.usual._asdict(),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], settings: Mapping[str, Any]) -> "FeatureMap":
        """The inverse of `to_arrays`."""
        try:
            if settings["version"] > FORMAT_VERSION:
                raise ValueError(
                    f"the feature map has format version {settings['version']}, and this release "
                    f"reads up to {FORMAT_VERSION}; upgrade jsig"
                )
            low, high = settings["mz_range"]
            return cls(
                mz=np.asarray(arrays["mz"], np.float64),
                frequency=np.asarray(arrays["frequency"], np.float64),
                landmarks=np.asarray(arrays["landmarks"], np.float64),
                mz_range=(low, high),
                peak_width=PeakWidth(**settings["peak_width"]),
                centroided=settings["centroided"],
                typical_peaks=tuple(settings["typical_peaks"]),
                settings=Settings(**settings["settings"]),
                usual=Usual(**settings["usual"]) if settings.get("usual") else None,
            )
        except (KeyError, TypeError) as error:
            raise ValueError(f"the feature map is incomplete or damaged ({error})") from None


class Measurement(NamedTuple):
    """A feature map applied to some rows of a cohort; an entry of each list for each row.

    A defect makes a spectrum unusable; a doubt leaves it usable.
    """

    values: np.ndarray
    processed: list[Kept]
    warps: list[Warp]
    defects: list[str]
    doubts: list[str]


def measure(
    feature_map: FeatureMap,
    cohort: Cohort,
    rows: Sequence[int],
    known: Mapping[int, Warp] | None = None,
) -> Measurement:
    """Process, align and measure. Spectra that cannot be processed get a row of zeros.

    `known` has the warps of the rows that were aligned while this map was learned.
    """
    m = feature_map
    defects = [raw_defect(cohort.summaries[row], m.centroided, m.mz_range) for row in rows]
    sound = [row for row, defect in zip(rows, defects, strict=True) if not defect]
    done = iter(cohort.processed(sound, m.settings, m.peak_width, m.centroided))
    processed = [NOTHING_KEPT if defect else next(done) for defect in defects]
    known = known or {}
    new = (one for row, one in zip(rows, processed, strict=True) if row not in known)
    strong = [strongest(spectrum, m.settings) for spectrum in new]
    fitted = iter(fit_warps(strong, m.landmarks, m.mz_range, m.peak_width, m.settings))
    warps = [known.get(row) or next(fitted) for row in rows]

    departures = _departures(m, [cohort.summaries[row] for row in rows], processed, warps)
    # Thousands of bins for each of 50,000 spectra would be gigabytes more in float64.
    kind = np.float32 if m.settings.binning == "points" else np.float64
    values, doubts = np.zeros((len(rows), len(m.mz)), kind), [""] * len(rows)
    for i, (kept, warp) in enumerate(zip(processed, warps, strict=True)):
        spectrum, summary = kept.whole(), cohort.summaries[rows[i]]
        if len(spectrum.mz):
            values[i] = _features(m, spectrum, warp) / scale(m, spectrum)
        defects[i] = defects[i] or failure(count_peaks(spectrum, m.settings.snr), m.typical_peaks)
        if not defects[i]:
            doubts[i] = "; ".join(_doubts(m, warp, coverage(summary, m.mz_range)) + departures[i])
    return Measurement(values, processed, warps, defects, doubts)


def scale(feature_map: FeatureMap, spectrum: Processed) -> float:
    """What normalisation divides by. Only the map's range counts, so that spectra compare."""
    inside = slice(*np.searchsorted(spectrum.mz, feature_map.mz_range))
    if feature_map.settings.binning == "points":
        inside = slice(None)
    axis = None if feature_map.centroided else spectrum.mz[inside]
    return divisor(spectrum.corrected[inside], axis, feature_map.settings.normalize)


def _features(m: FeatureMap, spectrum: Processed, warp: Warp) -> np.ndarray:
    if m.settings.bin_width:
        summed = m.centroided or m.settings.binning == "points"
        return bin_totals(spectrum, warp, m.mz, m.settings.bin_width, summed)
    if m.centroided:
        return centroid_heights(spectrum, warp, m.mz, m.peak_width)
    return profile_heights(spectrum, warp, m.mz)


def _departures(
    m: FeatureMap, summaries: list[Summary], processed: list[Kept], warps: list[Warp]
) -> list[list[str]]:
    """How each spectrum is unlike those of training."""
    if m.usual is None:
        return [[] for _ in warps]
    judging = for_judging(m.settings)
    landmarks = m.landmarks if judging == m.settings else np.array(m.usual.landmarks)
    against = landmarks, m.mz_range, m.peak_width, judging
    if judging != m.settings:
        warps = fit_warps([strongest(one, judging) for one in processed], *against)
    poor = [i for i, warp in enumerate(warps) if warp.matches < 0.8 * m.usual.typical_matches]
    far = {}
    if poor and len(landmarks):
        strong = [strongest(processed[i], judging) for i in poor]
        far = dict(zip(poor, far_drifts(strong, [warps[i] for i in poor], *against), strict=True))
    return [
        m.usual.departures(summary, warp, far.get(i, (0.0, warp.matches)))
        for i, (summary, warp) in enumerate(zip(summaries, warps, strict=True))
    ]


def _doubts(m: FeatureMap, warp: Warp, covered: float) -> list[str]:
    doubts = []
    if len(m.landmarks) >= MIN_MATCHES > warp.matches:
        doubts.append(f"unaligned: {warp.matches} of {len(m.landmarks)} landmarks matched")
    if not m.centroided and covered < 0.98:
        doubts.append(f"covers {covered:.0%} of the m/z range")
    return doubts


def transform(
    feature_map: FeatureMap,
    spectra: Spectra,
    *,
    cache: Folder = None,
    skip_unreadable: bool = False,
) -> pd.DataFrame:
    """Measure every registered peak in every spectrum, whether it was detected there or not.

    A spectrum's row depends on the map and on that spectrum alone.

    Args:
        feature_map: from `spectra.fit` or `spectra.load`.
        spectra: as for `spectra.fit`.
        cache: as for `spectra.fit`.
        skip_unreadable: give a file that cannot be read a flag and a row of zeros.

    Returns:
        A row for each spectrum, in order, and a column for each m/z of the map. Doubtful
        spectra draw a `SpectraWarning`, and `attrs["flags"]` maps their names to the reasons.
        Those that cannot be processed at all, such as empty ones, have a row of zeros.
        `attrs["unusable"]` lists those and the failed ones.
    """
    if not isinstance(feature_map, FeatureMap):
        raise TypeError("transform takes the feature map first: transform(feature_map, spectra)")
    table = _flagged_table(feature_map, Cohort(spectra, False, cache, skip_unreadable))
    warn_about(table.attrs["flags"].items(), "gave features that should not be trusted")
    return table


def _flagged_table(feature_map: FeatureMap, cohort: Cohort) -> pd.DataFrame:
    result = measure(feature_map, cohort, range(len(cohort)))
    names = pd.Index(cohort.names, name="sample")
    table = pd.DataFrame(result.values, names, feature_map.columns, copy=False)
    notes = zip(cohort.names, result.defects, result.doubts, strict=True)
    table.attrs["flags"] = {name: bad or doubt for name, bad, doubt in notes if bad or doubt}
    table.attrs["unusable"] = list(itertools.compress(cohort.names, result.defects))
    return table
