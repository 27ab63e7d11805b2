"""One set of verbs for single spectra and for LC-MS runs: each call goes to its own kind."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from spectra.features import extraction as of_spectra
from spectra.features import feature_map, feature_source, learning, storage
from spectra.lcms import extraction, measuring, run_source
from spectra.lcms.injections import Injections
from spectra.lcms.run_map import KIND, RunMap
from spectra.lcms.settings import RunSettings

Verb = TypeVar("Verb", bound=Callable[..., Any])


def _also_for_runs(for_spectra: Verb, for_runs: Callable[..., Any], deciding: str) -> Verb:
    """The argument named `deciding`, which is settings or a map, says which kind is meant."""
    signature = inspect.signature(for_spectra)
    kinds = {"settings": RunSettings, "feature_map": RunMap, "using": RunSettings | RunMap}

    @functools.wraps(for_spectra)
    def verb(*arguments: Any, **options: Any) -> Any:
        call = signature.bind(*arguments, **options)
        chosen, given = call.arguments.get(deciding), call.arguments["spectra"]
        has_controls = isinstance(given, Injections)
        if isinstance(chosen, kinds[deciding]) or (chosen is None and has_controls):
            return for_runs(*call.args, **call.kwargs)
        if has_controls or isinstance(chosen, RunMap):
            raise TypeError(f"for LC-MS runs, {deciding} cannot be a {type(chosen).__name__}")
        return for_spectra(*arguments, **options)

    verb.__doc__ = (
        f"{inspect.getdoc(for_spectra)}\n\n"
        "With `RunSettings` or a `RunMap`, `spectra` are LC-MS runs: each a path or a list of\n"
        "scans, or all as `Injections`."
    )
    return cast(Verb, verb)


fit = _also_for_runs(learning.fit, extraction.fit, "settings")
transform = _also_for_runs(feature_map.transform, measuring.transform, "feature_map")
extract = _also_for_runs(of_spectra.extract, extraction.extract, "using")
source = _also_for_runs(feature_source.source, run_source.source, "settings")


def load(path: str | os.PathLike[str]) -> Any:
    """Read a `FeatureMap` or a `RunMap` that `save` wrote, in this release or an earlier one."""
    return map_from_arrays(*storage.read_arrays(path))


def map_from_arrays(
    arrays: Mapping[str, Any], description: Mapping[str, Any]
) -> feature_map.FeatureMap | RunMap:
    """The inverse of either map's `to_arrays`."""
    is_for_runs = isinstance(description, Mapping) and description.get("kind") == KIND
    return (RunMap if is_for_runs else feature_map.FeatureMap).from_arrays(arrays, description)
