"""LC-MS runs as input to cross-validation, with the map learned inside each fold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from spectra.lcms.alignment import find_drift
from spectra.lcms.cohort import RunCohort
from spectra.lcms.detection import PEAK, best_of_each
from spectra.lcms.extraction import extract_cohort
from spectra.lcms.learning import learn
from spectra.lcms.measuring import as_table, measure
from spectra.lcms.register import cluster
from spectra.lcms.run_map import RunMap
from spectra.lcms.scans import Runs
from spectra.lcms.settings import RunSettings


class RunSource:
    """What `Source` is for single spectra. Peaks are detected once, when it is made."""

    def __init__(self, cohort: RunCohort) -> None:
        self.settings = cohort.settings
        self.quality = extract_cohort(cohort).quality
        self._cohort = cohort
        self._rows = np.flatnonzero(self.quality["usable"].to_numpy() & ~cohort.is_qc)
        self.samples = [cohort.names[row] for row in self._rows]

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"RunSource({len(self)} usable runs of {len(self._cohort.samples)})"

    def fit(self, rows: np.ndarray) -> RunMap:
        """Exactly the map that `spectra.fit` learns from these rows, and the QC runs if any."""
        return learn(self._cohort, self._rows[np.asarray(rows)].tolist())[0]

    def transform(self, feature_map: RunMap) -> pd.DataFrame:
        """The features of all of `samples`, exactly as `spectra.transform` gives them."""
        if getattr(feature_map, "settings", None) != self.settings:
            raise ValueError(
                "the map has other settings than those with which this source found its peaks; "
                "give the runs themselves"
            )
        rows = measure(feature_map, self._cohort, self._rows.tolist())
        return as_table(feature_map, self._cohort, rows)

    def match(self, feature_maps: Sequence[RunMap]) -> list[list[str]]:
        """A name for every column of every map, the same where it is the same ion."""
        first, parts = feature_maps[0], []
        for own in feature_maps:
            # Each map keeps the median time of its own training runs.
            drift = find_drift(own.landmarks, first.landmarks, self.settings)
            ions = own.register[own.measured][list(PEAK.names or ())].astype(PEAK)
            parts.append(drift.removed(ions))
        pooled, sizes = np.concatenate(parts), [len(part) for part in parts]
        ion = cluster(pooled, self.settings.ppm, first.jitter)
        _, earliest, ion = np.unique(ion, return_index=True, return_inverse=True)
        # Two columns of one map are never one feature: the nearer takes the common name.
        owner = np.repeat(np.arange(len(parts)), sizes) * len(pooled) + ion
        nearest = best_of_each(owner, np.abs(pooled["time"] - pooled["time"][earliest[ion]]))
        named_after = np.arange(len(pooled))
        named_after[nearest] = earliest[ion[nearest]]
        names = np.concatenate([own.columns for own in feature_maps])[named_after]
        return [part.tolist() for part in np.split(names, np.cumsum(sizes)[:-1])]


def source(runs: Runs, settings: RunSettings | None = None, **reading: Any) -> RunSource:
    return RunSource(RunCohort(runs, settings or RunSettings(), **reading))
