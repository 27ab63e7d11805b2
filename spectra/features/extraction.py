"""A cohort to a table in one call: features, quality and the map."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectra.features.cohort import Cohort, Folder
from spectra.features.feature_map import FeatureMap, measure
from spectra.features.inputs import Spectra
from spectra.features.learning import learn, warn_about_map
from spectra.features.quality_control import quality_table
from spectra.features.screening import warn_about
from spectra.reading.spectrum import listing
from spectra.signal.settings import Settings, or_default


class Extraction(NamedTuple):
    """The result of `spectra.extract`.

    Attributes:
        features: a row for each usable spectrum, and a column for each m/z.
        quality: a row for every spectrum: `ion_current` (the sum of its raw intensities),
            `noise` (its mean level, before normalisation), the numbers of `peaks` and of
            matched `landmarks`, the median distance from those before and after alignment
            (`shift_ppm`, `residual_ppm`), the `correlation` of its features with the cohort's
            median, whether it is `usable`, and `flags`, which say what is wrong with it.
        feature_map: the map that was learned or given.
    """

    features: pd.DataFrame
    quality: pd.DataFrame
    feature_map: FeatureMap


def extract(
    spectra: Spectra,
    using: Settings | FeatureMap | None = None,
    *,
    progress: bool = False,
    cache: Folder = None,
    skip_unreadable: bool = False,
) -> Extraction:
    """Fit, transform and check quality, working on each spectrum once.

    Unusable spectra get no row of features, and a `SpectraWarning` names them.

    Args:
        spectra: as for `spectra.fit`.
        using: the settings with which to learn a map, or a map to apply.
        progress: show a progress bar on a terminal.
        cache: as for `spectra.fit`.
        skip_unreadable: as for `spectra.fit`; `quality` lists those files, with the causes.
    """
    return extract_cohort(Cohort(spectra, progress, cache, skip_unreadable), using)


def extract_cohort(cohort: Cohort, using: Settings | FeatureMap | None) -> Extraction:
    """`extract`, on a cohort that the caller keeps."""
    rows = range(len(cohort))
    if isinstance(using, FeatureMap):
        feature_map, warps = using, None
    else:
        feature_map, left_out, warps = learn(cohort, rows, or_default(using))
        warn_about_map(feature_map, cohort, [row for row in rows if row not in left_out])
    result = measure(feature_map, cohort, rows, warps)
    quality = quality_table(cohort, result)
    usable = quality["usable"].to_numpy()
    if not usable.any():
        notes = listing(f"{name} ({flags})" for name, flags in quality["flags"].items())
        raise ValueError(f"none of the spectra can be used: {notes}")
    warn_about(zip(cohort.names, result.defects, strict=True), "left out")
    warn_about(quality["flags"][usable].items(), "kept, but flagged")  # type: ignore[arg-type]
    values = result.values
    for place, row in enumerate(np.flatnonzero(usable)):  # in place: the table may be gigabytes
        values[place] = values[row]
    names = quality.index[usable]
    features = pd.DataFrame(values[: len(names)], names, feature_map.columns, copy=False)
    return Extraction(features, quality, feature_map)


def average(
    features: pd.DataFrame, replicates: pd.Series | Mapping[str, Any] | Sequence[Any]
) -> pd.DataFrame:
    """Average technical replicates.

    Args:
        features: a row for each spectrum.
        replicates: the specimen of each row: in order, or by name in a Series or a dict.

    Returns:
        A row for each specimen, in order of first appearance.
    """
    if isinstance(replicates, pd.Series | Mapping):
        specimens = pd.Series(replicates).rename(index=str).reindex(features.index.astype(str))
    elif len(replicates) == len(features):
        specimens = pd.Series(list(replicates), features.index)
    else:
        raise ValueError(f"{len(replicates)} specimens were given for {len(features)} rows")
    if (missing := specimens.isna() | (specimens == "")).any():
        raise ValueError(f"no specimen is given for {listing(map(str, specimens.index[missing]))}")
    return features.groupby(np.asarray(specimens), sort=False).mean().rename_axis("sample")
