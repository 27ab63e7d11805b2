"""The data sets of a study, as one endpoint for each set of labels."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jsig.core.contracts import Step
from jsig.results.wording import counted, listed, warn
from jsig.verbs.inputs.labels import joined_by_id
from jsig.verbs.inputs.source import is_source
from jsig.verbs.inputs.spelled import is_unknown

_KEYS = ("x", "y", "groups", "batch", "positive", "steps", "covariates")


class Endpoint(NamedTuple):
    name: str
    x: Any  # the same object for endpoints that have labels for the same samples
    y: Any
    options: dict[str, Any]
    steps: tuple[Step, ...]


def endpoints_of(dataset: Any) -> list[Endpoint]:
    given = dataset() if callable(dataset) else dataset
    if isinstance(given, tuple | list) and len(given) == 2:
        given = {"x": given[0], "y": given[1]}
    if not isinstance(given, Mapping) or not {"x", "y"} <= set(given) <= set(_KEYS):
        raise ValueError(
            f"A data set is (x, y), or a dict with x, y and any of {listed(_KEYS[2:])}."
        )
    x, y, positive, steps = given["x"], given["y"], given.get("positive"), given.get("steps", ())
    if isinstance(y, pd.DataFrame) and not (len(y.columns) and y.columns.is_unique):
        raise ValueError(f"The endpoints need distinct names, not {listed(y.columns)}.")
    columns = y.items() if isinstance(y, pd.DataFrame) else [(getattr(y, "name", None), y)]

    subsets: dict[bytes, Any] = {}
    endpoints = []
    for name, labels in columns:
        options = {what: given.get(what) for what in ("groups", "batch", "covariates")}
        own = x
        if isinstance(labels, pd.Series) and is_unknown(labels).any() and not is_source(x):
            if isinstance(x, pd.DataFrame):
                labels = joined_by_id(labels, x.index, "y")
            known = ~is_unknown(labels)
            warn(
                f"Endpoint {name!r} leaves out {counted(int((~known).sum()), 'unlabelled sample')}."
            )
            own, labels = subsets.setdefault(known.tobytes(), x[known]), labels[known]
            options = {what: _at(values, known) for what, values in options.items()}
        options["positive"] = positive.get(name) if isinstance(positive, Mapping) else positive
        in_order = tuple(steps) if isinstance(steps, list | tuple) else (steps,)
        called = getattr(labels, "kind", "label") if name is None else str(name)
        endpoints.append(Endpoint(called, own, labels, options, in_order))
    return endpoints


def _at(values: Any, rows: np.ndarray) -> Any:
    """A Series is joined by id later on; anything else goes by position."""
    has_ids = isinstance(values, pd.Series | pd.DataFrame | Mapping)
    return values if values is None or values is False or has_ids else np.asarray(values)[rows]
