"""Single spectra or LC-MS runs: the one place where the verbs choose between them."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from spectra.core.maps import Learned, Map
from spectra.core.prepared import Prepared, Reading
from spectra.lcms.injections import Injections
from spectra.lcms.learning import learn_run_map
from spectra.lcms.run_map import RunMap
from spectra.lcms.settings import RunSettings
from spectra.maldi.feature_map import FeatureMap
from spectra.maldi.learning import learn_feature_map
from spectra.reading.spectrum import SpectraWarning
from spectra.signal.settings import Settings

_KINDS: dict[type, tuple[type[Map], Any]] = {
    Settings: (FeatureMap, learn_feature_map),
    RunSettings: (RunMap, learn_run_map),
}


def prepare(spectra: Any, settings: Any, reading: Reading) -> Prepared:
    has_controls = isinstance(spectra, Injections)
    if settings is None:
        settings = RunSettings() if has_controls else Settings()
    if type(settings) not in _KINDS:
        raise TypeError(
            f"expected spectra.Settings or RunSettings, got {type(settings).__name__}; "
            "labels are never needed"
        )
    if has_controls and not isinstance(settings, RunSettings):
        raise TypeError("Injections are LC-MS runs, which need RunSettings or a RunMap")
    return _KINDS[type(settings)][0].prepare(spectra, settings, reading)


def learn(prepared: Prepared, rows: Iterable[int], warn: bool = True) -> Learned:
    # Sorting by content makes the order irrelevant, and any head of the list a fair sample.
    rows = sorted(rows, key=prepared.fingerprints.__getitem__)
    learned: Learned = _KINDS[type(prepared.settings)][1](prepared, rows)
    for note in filter(None, learned.notes if warn else ()):
        warnings.warn(note, SpectraWarning, stacklevel=4)
    return learned


def map_from_arrays(arrays: Mapping[str, Any], description: Mapping[str, Any]) -> Any:
    """The inverse of either map's `to_arrays`."""
    kind = description.get("kind") if isinstance(description, Mapping) else None
    return (RunMap if kind == RunMap.HEADER["kind"] else FeatureMap).from_arrays(
        arrays, description
    )
