"""A study's manifest: a TOML file that lists data sets, and the options of `jsig validate`."""

import functools
import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from jsig.io.cohort_reading import cohort_in
from jsig.options import Options, checked, fields_of, kind_of

_OUTPUTS = ("report", "feature_table")
_OF_ANALYSIS = {own.name for own in fields_of("validate", for_reading=False)}


class Endpoint(NamedTuple):
    dataset: Any
    label: str | None = None


class Manifest(NamedTuple):
    datasets: dict[Any, Any]  # as `jsig.study` takes them
    checkpoint: Path | None
    inputs: list[Path]
    outputs: list[Path]


def read_manifest(path: Path) -> Manifest:
    top = {key.lower(): value for key, value in _parsed(path).items()}
    tables = top.pop("dataset", None)
    if not (isinstance(tables, list) and tables and all(isinstance(own, dict) for own in tables)):
        raise ValueError(f"{path} needs one or more tables headed [[dataset]].")
    shared = _options(top, path, str(path))
    found = Manifest({}, shared.pop("checkpoint", None), [path], [])
    for number, table in enumerate(tables, 1):
        own = {key.lower(): value for key, value in table.items()}
        where = f"dataset {number} of {path}"
        data, name, labels = own.pop("data", None), own.pop("name", None), own.pop("label", None)
        positive = own.pop("positive") if isinstance(own.get("positive"), dict) else {}
        given = shared | _options(own, path, where)
        if "checkpoint" in given:
            raise ValueError(f"`checkpoint` belongs at the top of {path}.")
        layers = Options(layers=given.get("layers", ())).layer_files
        files = [] if data is None else data if isinstance(data, list) else [data]
        if bool(files) == bool(layers) or not all(isinstance(file, str) for file in files):
            raise ValueError(
                f"{where} needs `data`: a path in quotes, or a list of them; or else `layers`."
            )
        if layers:
            given["layers"] = [f"{layer}={path.parent / file}" for layer, file in layers.items()]
        name, paths = (
            str(name or ", ".join(files or layers)),
            [path.parent / file for file in files],
        )
        if any(name == taken for taken, _ in found.datasets):
            raise ValueError(f"Two data sets in {path} are called {name!r}: give each a `name`.")
        labels = labels if isinstance(labels, list) and labels else [labels or shared.get("label")]
        if strange := positive.keys() - {label or "label" for label in labels}:
            raise ValueError(f"`positive` in {where} names {min(strange)!r}, which is no endpoint.")
        Options(**given)  # which refuses a misspelt learner or step before any work
        analysis = {key: own for key, own in given.items() if key in _OF_ANALYSIS}
        reading = {key: own for key, own in given.items() if key not in analysis}
        for label in labels:
            # The other endpoints are no features.
            others = [*given.get("annotations", ()), *(str(own) for own in labels if own != label)]
            one = {
                "label": label,
                "positive": positive.get(label or "label"),
                "annotations": others,
            }
            options = Options(**reading | _options(one, path, where))
            read = functools.partial(cohort_in, paths, options)
            found.datasets[Endpoint(name, options.label)] = {"cohort": read} | analysis
            found.inputs.extend(
                filter(
                    None,
                    [*paths, *options.layer_files.values(), *options.samples, options.features],
                )
            )
            found.outputs.extend(given[own] for own in _OUTPUTS if own in given)
    folders = [own["figures"].resolve() for own in found.datasets.values() if "figures" in own]
    if len(set(folders)) < len(folders):
        raise ValueError(f"In {path}, each data set and endpoint needs `figures` of its own.")
    return found


def _options(table: dict[str, Any], path: Path, where: str) -> dict[str, Any]:
    """Paths are relative to the manifest."""
    found = checked(fields := fields_of("validate"), table, where)
    for field in (own for own in fields if own.name in found and kind_of(own)[1] is Path):
        own = found[field.name]
        is_one = isinstance(own, Path)
        found[field.name] = path.parent / own if is_one else tuple(path.parent / one for one in own)
    return found


def _parsed(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := path.read_text("utf-8-sig"))
    except ValueError as error:
        # Escaped, the line shows a non-breaking space or a curly quote.
        at = re.search(r"at line (\d+)", str(error))
        line = f": {text.split(chr(10))[int(at[1]) - 1]!a}" if at else ""
        raise ValueError(f"{path} is not TOML; see `jsig study --help`. {error}{line}.") from None
