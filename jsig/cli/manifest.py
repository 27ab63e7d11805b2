"""A study's manifest: a TOML file that lists learners and data sets."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Any

from jsig.results.wording import listed

_TEXT, _NUMBER, _NAMES = (str,), (int, float), (str, list)
_STUDY_KEYS: dict[str, tuple[type, ...]] = {
    "learners": _NAMES,
    "folds": (int,),
    "repeats": (int,),
    "seed": (int,),
    "metric": _TEXT,
    "dataset": (list,),
}
_DATASET_KEYS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("name", "data", "samples", "group", "batch", "decimal", "samples_in"), _TEXT),
    "label": _NAMES,
    "positive": (str, dict),
    "steps": _NAMES,
    "floor": _NUMBER,
    "ceiling": _NUMBER,
    "log": (bool,),
}
_KINDS = {str: "text in quotes", int: "a whole number", float: "a decimal", bool: "true or false"}


@dataclasses.dataclass(frozen=True)
class Manifest:
    learners: list[str]
    datasets: dict[str, dict[str, Any]]
    folds: int = 10
    repeats: int = 10
    seed: int = 0
    metric: str = "error"

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        """Paths in it are relative to its folder."""
        try:
            settings = _checked(tomllib.loads(path.read_text("utf-8-sig")), _STUDY_KEYS, str(path))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"{path} is not TOML; see `jsig study --help`. {error}.") from None
        if not settings.get("learners") or not settings.get("dataset"):
            raise ValueError(
                f"{path} needs `learners = [...]` at its top, then [[dataset]] tables."
            )
        datasets = {}
        for number, given in enumerate(settings.pop("dataset"), 1):
            where = f"dataset {number} of {path}"
            entry = _checked(given, _DATASET_KEYS, where)
            if "data" not in entry:
                raise ValueError(f"There is no `data` in {where}.")
            name = entry.pop("name", entry["data"])
            if name in datasets:
                raise ValueError(
                    f"Two data sets in {path} are called {name!r}: give each a `name`."
                )
            files = {key: path.parent / entry[key] for key in ("data", "samples") if key in entry}
            datasets[name] = entry | files
        return cls(datasets=datasets, **settings)


def _checked(table: Any, keys: dict[str, tuple[type, ...]], where: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"Write {where} as a [[dataset]] table.")
    checked = {}
    for given, value in table.items():
        key = given.lower().replace("-", "_")
        if key not in keys:
            raise ValueError(f"{given!r} in {where} is not one of {listed(keys, len(keys))}.")
        if type(value) not in keys[key]:
            kinds = " or ".join(_KINDS.get(kind, f"a {kind.__name__}") for kind in keys[key])
            wanted = "tables headed [[dataset]]" if key == "dataset" else kinds
            raise ValueError(f"{given!r} in {where} must be {wanted}, not {value!r}.")
        if keys[key] == _NAMES:
            value = [str(name) for name in ([value] if isinstance(value, str) else value)]
        checked[key] = value
    return checked
