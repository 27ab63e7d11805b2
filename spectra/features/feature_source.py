"""Spectra as input to cross-validation, with the feature map learned inside each fold."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from spectra.features.cohort import Cohort, Folder
from spectra.features.extraction import extract_cohort
from spectra.features.feature_map import FeatureMap, measure
from spectra.features.inputs import Spectra
from spectra.features.learning import learn
from spectra.peaks.grouping import group_peaks, pool
from spectra.reading.spectrum import listing
from spectra.signal.settings import Settings, or_default


class Source:
    """Stands in for a feature matrix in jsig's verbs. Made by `spectra.source`.

    Attributes:
        samples: the names of the usable spectra; `rows` count these.
        quality: the quality of all spectra, as in `Extraction.quality`.
        settings: the choices that every map is fitted with.
    """

    def __init__(self, cohort: Cohort, settings: Settings) -> None:
        if repeated := [name for name, n in Counter(cohort.names).items() if n > 1]:
            raise ValueError(
                f"several spectra are named {listing(repeated)}; pass a dict or a Series "
                "whose keys are the sample ids"
            )
        self.settings = settings
        self.quality = extract_cohort(cohort, settings).quality
        self._cohort, self._rows = cohort, np.flatnonzero(self.quality["usable"])
        self.samples = [cohort.names[row] for row in self._rows]
        cohort.progress = False  # from here on, the caller shows the progress of its folds

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"Source({len(self)} usable spectra of {len(self.quality)})"

    def fit(self, rows: np.ndarray) -> FeatureMap:
        """Exactly the map that `spectra.fit` learns from these rows alone."""
        return learn(self._cohort, self._rows[np.asarray(rows)].tolist(), self.settings).feature_map

    def transform(self, feature_map: FeatureMap) -> pd.DataFrame:
        """The features of all of `samples`, exactly as `spectra.transform` gives them."""
        values = measure(feature_map, self._cohort, self._rows.tolist()).values
        return pd.DataFrame(values, pd.Index(self.samples, name="sample"), feature_map.columns)

    def match(self, feature_maps: Sequence[FeatureMap]) -> list[list[str]]:
        """A name for every column of every map, the same where it is the same peak."""
        if self.settings.bin_width:
            return [[str(mz) for mz in feature_map.columns] for feature_map in feature_maps]
        peaks = pool([feature_map.mz for feature_map in feature_maps])
        groups = group_peaks(peaks, feature_maps[0].peak_width)
        mz = np.where(groups.membership >= 0, groups.mz[groups.membership], peaks.mz)
        ends = np.cumsum([len(feature_map.mz) for feature_map in feature_maps])
        return [[str(value) for value in part.round(4)] for part in np.split(mz, ends[:-1])]


def source(
    spectra: Spectra,
    settings: Settings | None = None,
    *,
    progress: bool = False,
    cache: Folder = None,
    skip_unreadable: bool = False,
) -> Source:
    """Prepare spectra for `jsig.cross_validate` and `jsig.fit`, which take it as `x`.

    Peak widths, range, landmarks and register are learned anew from each training set. The
    work on each spectrum is kept, and redone only if a training set finds other peak widths.
    One thing is judged from all spectra, once and without labels: which are unusable. Those
    are left out of `samples`, with a `SpectraWarning` that names them.

    Args:
        spectra: as for `spectra.fit`; their names are the sample ids.
        settings: as for `spectra.fit`.
        progress: show a progress bar on a terminal.
        cache: as for `spectra.fit`.
        skip_unreadable: as for `spectra.fit`; `quality` lists those files, with the causes.
    """
    return Source(Cohort(spectra, progress, cache, skip_unreadable), or_default(settings))
