"""LC-MS runs to a table, through pyopenms."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spectra.features.cohort import track
from spectra.lcms.scans import (
    MIN_SCANS,
    as_experiment,
    column_name,
    configured,
    name_runs,
    picked,
    survey_scans,
)
from spectra.lcms.settings import RunSettings
from spectra.reading.openms import pyopenms
from spectra.reading.spectrum import SpectraWarning, Spectrum, is_centroided, listing

_LINK_SECONDS = 30.0


def link_runs(
    runs: Any,
    *,
    ppm: float = 10.0,
    noise: float | None = None,
    peak_seconds: tuple[float, float] = (1.0, 60.0),
    trace_seconds: float = 5.0,
    progress: bool = False,
) -> pd.DataFrame:
    """Find the features of each LC-MS run, align retention times, and link across runs.

    Only MS1 scans are used, each polarity apart; profiles are centroided first. The methods are
    OpenMS's for small molecules: mass traces (Kenar et al. 2014, Mol Cell Proteomics 13:348),
    pose clustering onto the run with most features, and linking within `ppm` and 30 s.

    Args:
        runs: paths, or the lists of scans that `spectra.read` gives. A dict or a Series of
            these also names them.
        ppm: the instrument's mass error.
        noise: points below this intensity are ignored. None takes each run's 5th percentile.
        peak_seconds: peaks narrower or wider than this, at half height, are dropped.
        trace_seconds: ions that stay above the noise for less than this are dropped.
        progress: show a progress bar on a terminal.

    Returns:
        A row for each run, and a column for each linked feature, named by m/z, polarity and
        retention time in seconds: `138.0548+@372.5`. Values are areas, 0 where not found.
        All runs shape the columns, so this table is not refitted inside folds.
        `spectra.extract` gives one that can be, and fills its gaps.
    """
    if not ppm > 0 or (noise is not None and not noise >= 0):
        raise ValueError(f"ppm must be positive and noise 0 or more; got {ppm} and {noise}")
    limits = RunSettings(peak_seconds=peak_seconds, trace_seconds=trace_seconds)
    named = name_runs(runs)
    found: dict[int, dict[str, Any]] = {}
    for name, run in track(named.items(), "Finding features", len(named), progress):
        scans = survey_scans(name, run)
        for polarity in sorted({scan.polarity for scan in scans}, reverse=True):
            own = [scan for scan in scans if scan.polarity == polarity]
            features = _find_features(own, ppm, noise, limits)
            if features.size():
                found.setdefault(polarity, {})[name] = features
    barren = [name for name in named if not any(name in maps for maps in found.values())]
    if len(barren) == len(named):
        raise ValueError(f"no feature was found in {listing(barren)}; check ppm and noise")
    if barren:
        warnings.warn(f"left out, with no feature: {listing(barren)}", SpectraWarning, stacklevel=2)
    tables = [_link(maps, ppm, polarity) for polarity, maps in found.items()]
    kept = pd.Index([name for name in named if name not in barren], name="sample")
    return pd.concat([table.reindex(kept, fill_value=0.0) for table in tables], axis=1)


def _find_features(
    scans: Sequence[Spectrum], ppm: float, noise: float | None, limits: RunSettings
) -> Any:
    oms = pyopenms()
    features = oms.FeatureMap()
    experiment = as_experiment((scan.retention_time, scan.mz, scan.intensity) for scan in scans)
    if not is_centroided(max(scans, key=len)):
        experiment = picked(experiment)
    heights = np.concatenate([scan.get_peaks()[1] for scan in experiment])
    if len(scans) < MIN_SCANS or not (heights > 0).any():
        return features
    noise = np.quantile(heights[heights > 0], 0.05) if noise is None else noise

    tracing = {
        "mass_error_ppm": float(ppm),
        "noise_threshold_int": float(noise),
        "min_trace_length": limits.trace_seconds,
    }
    traces = configured(oms.MassTraceDetection(), tracing).run(experiment, 0)
    narrowest, widest = limits.peak_seconds
    widths = {"width_filtering": "fixed", "min_fwhm": narrowest, "max_fwhm": widest}
    splitting = configured(oms.ElutionPeakDetection(), widths)
    if traces := splitting.detectPeaks(traces):
        grouping = {"isotope_filtering_model": "none", "remove_single_traces": "false"}
        configured(oms.FeatureFindingMetabo(), grouping).run(traces, features)
        features.setUniqueIds()
    return features


def _align(maps: Mapping[str, Any], ppm: float) -> None:
    """Move every run's retention times onto those of the run with most features."""
    oms = pyopenms()
    reference = max(maps, key=lambda name: maps[name].size())
    aligner = configured(
        oms.MapAlignmentAlgorithmPoseClustering(),
        {"pairfinder:distance_MZ:max_difference": float(ppm), "pairfinder:distance_MZ:unit": "ppm"},
    )
    aligner.setReference(maps[reference])
    for name in (name for name in maps if name != reference):
        try:
            warp = aligner.align(maps[name])
            oms.MapAlignmentTransformer().transformRetentionTimes(maps[name], warp, True)
        except RuntimeError:
            message = f"run {name} shares too few features with {reference} to be aligned"
            warnings.warn(message, SpectraWarning, stacklevel=4)


def _link(maps: Mapping[str, Any], ppm: float, polarity: int) -> pd.DataFrame:
    oms = pyopenms()
    if len(maps) == 1:
        linked = [(f.getMZ(), f.getRT(), {0: f.getIntensity()}) for m in maps.values() for f in m]
    else:
        _align(maps, ppm)
        consensus = oms.ConsensusMap()
        limits = {
            "mz_unit": "ppm",
            "link:mz_tol": float(ppm),
            "link:rt_tol": _LINK_SECONDS,
            # A charge is known only where the isotopes were seen, which varies between runs.
            "link:charge_merging": "With_charge_zero",
            "warp:enabled": "false",
        }
        configured(oms.FeatureGroupingAlgorithmKD(), limits).group(list(maps.values()), consensus)
        linked = [
            (c.getMZ(), c.getRT(), {f.getMapIndex(): f.getIntensity() for f in c.getFeatureList()})
            for c in consensus
        ]
    linked.sort(key=lambda feature: feature[:2])
    areas = np.array([[area.get(run, 0.0) for *_, area in linked] for run in range(len(maps))])
    names = [column_name(mz, polarity, time) for mz, time, _ in linked]
    # Features that agree to these digits are one feature, split.
    return pd.DataFrame(areas.T, names, list(maps)).groupby(level=0, sort=False).sum().T
