"""One set of verbs for single spectra and for LC-MS runs: each call goes to its own kind."""

import functools
import inspect
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import safetensors.numpy

from spectra.features import extraction as of_spectra
from spectra.features import feature_map, feature_source, learning, storage
from spectra.lcms import extraction, measuring, run_source
from spectra.lcms.injections import Injections
from spectra.lcms.run_map import KIND, RunMap
from spectra.lcms.settings import RunSettings
from spectra.reading import read
from spectra.reading.spectrum import Spectrum

_SCANS_OF_A_RUN = 20
_XML = (".mzml", ".mzxml", ".mzdata", ".xml")


def are_runs(items: Any) -> bool:
    """Whether these are LC-MS runs and not single spectra, to judge by the first that opens."""
    if isinstance(items, Mapping):
        items = items.values()
    if isinstance(items, str) or not isinstance(items, Iterable):
        return isinstance(items, Injections)
    for item in itertools.islice(items, 3):
        if isinstance(item, str | os.PathLike):
            if not os.fspath(item).lower().removesuffix(".gz").endswith(_XML):
                return False
            try:
                item = read(item)
            except (ValueError, OSError):
                continue  # the verb will name it
        scans = item if isinstance(item, list | tuple) else ()
        times = {scan.retention_time for scan in scans if isinstance(scan, Spectrum)}
        return len(times) >= _SCANS_OF_A_RUN
    return False


def _also_for_runs(for_spectra: Callable[..., Any], for_runs: Callable[..., Any]) -> Any:
    """Settings or a map say which kind is meant. Without them, the input does."""
    signature = inspect.signature(for_spectra)

    @functools.wraps(for_spectra)
    def verb(*arguments: Any, **options: Any) -> Any:
        call = signature.bind(*arguments, **options)
        given = call.arguments
        chosen = next((given[k] for k in ("settings", "using", "feature_map") if k in given), None)
        items = first = given["spectra"]
        if isinstance(items, Iterator):  # looking at it would use it up
            first = list(itertools.islice(items, 3))
            given["spectra"] = itertools.chain(first, items)
        if isinstance(chosen, RunSettings | RunMap) or (chosen is None and are_runs(first)):
            if unknown := set(call.kwargs) - set(inspect.signature(for_runs).parameters):
                raise ValueError(f"{', '.join(sorted(unknown))} does not apply to LC-MS runs")
            if isinstance(chosen, RunMap) and "settings" in given:
                raise TypeError(f"{for_spectra.__name__} takes RunSettings, and not a map")
            return for_runs(*call.args, **call.kwargs)
        if isinstance(items, Injections):
            raise ValueError("Injections are LC-MS runs, which need RunSettings or a RunMap")
        return for_spectra(*call.args, **call.kwargs)

    verb.__doc__ = (
        f"{inspect.getdoc(for_spectra)}\n\n"
        "LC-MS runs serve as `spectra` too, each a path or a list of scans, or all as "
        "`Injections`.\nTheir settings are `RunSettings`, and their map is a `RunMap`."
    )
    return verb


fit = _also_for_runs(learning.fit, extraction.fit)
transform = _also_for_runs(feature_map.transform, measuring.transform)
extract = _also_for_runs(of_spectra.extract, extraction.extract)
source = _also_for_runs(feature_source.source, run_source.source)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a `FeatureMap` or a `RunMap` that `save` wrote, in this release or an earlier one."""
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            description = json.loads(file.metadata()["spectra.feature_map"])
        is_for_runs = description["kind"] == KIND
    except (safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError):
        is_for_runs = False  # the other reader says what is wrong
    if is_for_runs:
        return RunMap.from_arrays(safetensors.numpy.load_file(path), description)
    return storage.load(path)
