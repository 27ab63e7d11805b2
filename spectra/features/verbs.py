"""`fit`, `transform`, `extract` and `source`: they prepare their input, and warn of its flags."""

from typing import Any

import pandas as pd

from spectra.core.maps import Map
from spectra.core.prepared import Folder, Prepared, Reading
from spectra.features.extraction import Extraction, extract_prepared
from spectra.features.feature_source import Source
from spectra.features.kinds import learn, prepare
from spectra.lcms.settings import RunSettings
from spectra.signal.settings import Settings


def fit(
    spectra: Any,
    settings: Settings | RunSettings | None = None,
    *,
    cache: Folder = None,
    skip_unreadable: bool = False,
) -> Any:
    """Learn a map: the landmarks to align to, and the peaks that become columns.

    Labels play no part, and neither does the order of the spectra. Empty and failed spectra
    are left out, with a `SpectraWarning` that names them.

    Args:
        spectra: the training spectra: a list of `Spectrum`, of paths to files of one spectrum,
            or of (mz, intensity) pairs. A dict or a Series of these also names them.
            LC-MS runs are each a path or a list of scans, or all as `Injections`.
        settings: `Settings`, whose defaults need no tuning to the instrument, give a
            `FeatureMap`. `RunSettings` say that `spectra` are LC-MS runs, and give a `RunMap`.
        cache: a folder in which to keep each spectrum's processed form for later calls.
        skip_unreadable: leave out the files that cannot be read, and name them in the warning.
    """
    prepared = prepare(spectra, settings, Reading(False, cache, skip_unreadable))
    feature_map, defects, *_ = learn(prepared, prepared.samples)
    prepared.warn_about(((prepared.names[n], defects[n]) for n in sorted(defects)), "left out")
    return feature_map


def transform(
    feature_map: Map, spectra: Any, *, cache: Folder = None, skip_unreadable: bool = False
) -> pd.DataFrame:
    """Measure every registered peak in every spectrum, whether it was detected there or not.

    A spectrum's row depends on the map and on that spectrum alone.

    Args:
        feature_map: from `spectra.fit` or `spectra.load`.
        spectra: as for `spectra.fit`.
        cache: as for `spectra.fit`.
        skip_unreadable: give a file that cannot be read a flag and a row of zeros.

    Returns:
        A row for each spectrum, in order, and a column for each peak of the map. Doubtful
        spectra draw a `SpectraWarning`, and `attrs["flags"]` maps their names to the reasons.
        Those that cannot be processed at all, such as empty ones, have a row of zeros.
        `attrs["unusable"]` lists those and the failed ones.
    """
    if not isinstance(feature_map, Map):
        raise TypeError("transform takes the feature map first: transform(feature_map, spectra)")
    reading = Reading(False, cache, skip_unreadable)
    return feature_map.apply(prepare(spectra, feature_map.settings, reading))


def extract(
    spectra: Any,
    using: Settings | RunSettings | Map | None = None,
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
    feature_map, settings = (using, using.settings) if isinstance(using, Map) else (None, using)
    prepared = prepare(spectra, settings, Reading(progress, cache, skip_unreadable))
    extraction = extract_prepared(prepared, feature_map)
    _warn_about_flags(prepared, extraction.quality)
    return extraction


def source(
    spectra: Any,
    settings: Settings | RunSettings | None = None,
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
    prepared = prepare(spectra, settings, Reading(progress, cache, skip_unreadable))
    found = Source(prepared)
    _warn_about_flags(prepared, found.quality)
    return found


def _warn_about_flags(prepared: Prepared, quality: pd.DataFrame) -> None:
    prepared.warn_about(quality["flags"][~quality["usable"]].items(), "left out")
    prepared.warn_about(quality["flags"][quality["usable"]].items(), "kept, but flagged")
