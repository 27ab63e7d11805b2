"""A study's manifest: a TOML file that lists learners and data sets."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any

import pydantic

from jsig.results.wording import listed


def _as_names(given: Any) -> Any:
    return list(map(str, given)) if isinstance(given, list) else [given]


_Names = Annotated[list[str], pydantic.BeforeValidator(_as_names)]
_KINDS = {
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "tables headed [[dataset]]",
    "model_type": "a table headed [[dataset]]",
}


class _Table(pydantic.BaseModel, extra="forbid", strict=True):
    @pydantic.model_validator(mode="before")
    @classmethod
    def _in_any_spelling(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {key.lower().replace("-", "_"): value for key, value in table.items()}


class Dataset(_Table):
    data: str
    name: str | None = None
    samples: str | None = None
    label: _Names = pydantic.Field([])
    time: str | None = None
    event: str | None = None
    event_value: str | int | list[str | int] | None = None
    value: str | None = None
    covariates: _Names = pydantic.Field([])
    categorical: _Names = pydantic.Field([])
    keep: _Names = pydantic.Field([])
    group: str | None = None
    batch: str | None = None
    positive: str | dict[str, Any] | None = None
    steps: _Names = pydantic.Field([])
    floor: float | None = None
    ceiling: float | None = None
    log: bool = False
    decimal: str | None = None
    samples_in: str | None = None


class Manifest(_Table):
    learners: _Names = pydantic.Field(min_length=1)
    dataset: list[Dataset] = pydantic.Field(min_length=1)
    folds: int = 10
    repeats: int = 10
    seed: int = 0
    metric: str = "error"
    nested: bool = True


def read_manifest(path: Path) -> tuple[Manifest, dict[str, Dataset]]:
    """The manifest, and its data sets by name."""
    try:
        manifest = Manifest.model_validate(tomllib.loads(text := path.read_text("utf-8-sig")))
    except pydantic.ValidationError as error:
        # A misspelt key is also a missing one, and says more.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise ValueError(_in_words(first, path)) from None
    except ValueError as error:
        # Escaped, the line shows a non-breaking space or a curly quote.
        at = re.search(r"at line (\d+)", str(error))
        line = f": {text.split(chr(10))[int(at[1]) - 1]!a}" if at else ""
        raise ValueError(f"{path} is not TOML; see `jsig study --help`. {error}{line}.") from None
    datasets: dict[str, Dataset] = {}
    for entry in manifest.dataset:
        if datasets.setdefault(name := entry.name or entry.data, entry) is not entry:
            raise ValueError(f"Two data sets in {path} are called {name!r}: give each a `name`.")
    return manifest, datasets


def _in_words(fault: Any, path: Path) -> str:
    (key, *inside), where, keys = fault["loc"], str(path), Manifest.model_fields
    if key == "dataset" and len(inside) > 1:
        key, where, keys = inside[1], f"dataset {inside[0] + 1} of {path}", Dataset.model_fields
    if fault["type"] == "extra_forbidden":
        return f"{key!r} in {where} is not one of {listed(keys, len(keys))}."
    if fault["type"] in _KINDS:
        return f"{key!r} in {where} must be {_KINDS[fault['type']]}, not {fault['input']!r}."
    if key == "data":
        return f"There is no `data` in {where}."
    return f"{path} needs `learners = [...]` at its top, then [[dataset]] tables."
