"""From DATA to the samples that a saved signature is applied to."""

from __future__ import annotations

import contextlib
import functools
import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import jsig
from jsig.cli.columns import Columns
from jsig.cli.process import import_jax_while_reading, keep_programs_of_spectra
from jsig.io.container import read_container
from jsig.io.expression import read_cohort
from jsig.io.formats.excel import EXTENSIONS
from jsig.io.sheets import (
    column,
    is_table_of_ions,
    lists_files,
    raw_column,
    read_cells,
    read_samples,
    spectrum_files,
)
from jsig.io.text import extension
from jsig.verbs.inputs.cohort_scaling import scale_cohorts
from jsig.verbs.inputs.spelled import as_numbers

_TEXT = (".tsv", ".csv", ".txt", ".tab")


class SavedSignature:
    """A signature file, which tells how to read new samples before JAX is needed to load it."""

    def __init__(self, path: Path) -> None:
        self._path, (_, text, arrays) = path, read_container(path)
        self.features: list[Any] = []
        self.takes_spectra = any(name.startswith("feature_map/") for name in arrays)
        self.covariates: list[str] = []
        self.outcome = "classes"
        with contextlib.suppress(ValueError, LookupError, TypeError):  # loading says what is wrong
            told = json.loads(text)
            self.features = list(told["features"] or range(len(arrays["relevance/used"])))
            self.covariates = [str(name) for name, *_ in told.get("covariates", ())]
            self.outcome = str(told.get("outcome", "classes"))

    @functools.cached_property
    def signature(self) -> jsig.Signature:
        return jsig.load(self._path)


class NewSamples(NamedTuple):
    """Row for row. Spectra that are unusable have flags that say why, and must not be scored."""

    x: pd.DataFrame
    sheet: pd.DataFrame
    flags: pd.Series
    usable: pd.Series
    quality: pd.DataFrame | None = None

    def chosen(self, columns: Columns, signature: jsig.Signature) -> NewSamples:
        """The rows that the flags keep, scaled by cohort if the signature's were."""
        rows = self.x.index.isin(columns.kept(self.sheet).index) if columns.keep else slice(None)
        new = NewSamples._make(None if part is None else part[rows] for part in self)
        if any(part.name in ("log_cpm", "size_factors") for part in signature.learner.walk()):
            is_empty = ~new.x.fillna(0).any(axis=1)
            new = new._replace(
                flags=new.flags.mask(is_empty, "no reads"), usable=new.usable & ~is_empty
            )
        if "scaled" not in signature.training:
            return new
        trained = signature.training.get("cohort")
        name = columns.cohort or (trained if trained in new.sheet else None)
        return new._replace(x=scale_cohorts(new.x, name and column(new.sheet, name)))

    def covariates(self, signature: jsig.Signature, decimal: str | None) -> pd.DataFrame | None:
        columns: dict[str, Any] = {}
        for own in signature._names.covariates:
            cells = raw_column(self.sheet, own.name)
            columns[own.name] = cells if own.levels else as_numbers(cells, own.name, decimal)
        return pd.DataFrame(columns, self.sheet.index)[self.usable.to_numpy()] if columns else None


def read_id_map(path: Path | None) -> pd.DataFrame | None:
    if path is None:
        return None
    pairs = read_cells(path)
    if pairs.shape[1] != 2:
        raise ValueError(f"{path} must have two columns: the data's ids and the signature's.")
    # The first row is kept, since a header is a pair that matches nothing.
    return pd.DataFrame([list(pairs.columns), *pairs.to_numpy()])


def read_new(
    saved: SavedSignature,
    data: Path,
    id_map: pd.DataFrame | None,
    *,
    skip_unreadable: bool,
    **reading: Any,
) -> NewSamples:
    """`reading` goes to `read_cohort`."""
    is_table = data.is_file() and extension(data) in (*_TEXT, *EXTENSIONS)
    is_sheet = is_table and reading.get("samples") is None and lists_files(data)
    if not saved.takes_spectra and is_sheet:
        raise ValueError(
            f"{data} lists spectra, but this signature was trained on a matrix. Make one with "
            "`jsig features --map`, or train on the sheet of spectra itself."
        )
    if saved.takes_spectra:
        if not (is_table and is_table_of_ions(data)):
            samples = reading.get("samples")
            return _spectra(saved.signature, data, is_sheet, samples, skip_unreadable)
        reading["samples_in"] = "rows"
    expected = [*saved.features, *([] if id_map is None else id_map.to_numpy().ravel())]
    import_jax_while_reading(data)
    reading["annotations"] = [*reading["annotations"], *saved.covariates]
    x, sheet = read_cohort(data, expected_features=expected, **reading)
    return NewSamples(x, sheet, pd.Series("", x.index), pd.Series(True, x.index))


def _spectra(
    signature: jsig.Signature,
    data: Path,
    is_sheet: bool,
    samples: Path | None,
    skip_unreadable: bool,
) -> NewSamples:
    from jsig.io.spectra import measured  # here, so that the other commands start without it

    keep_programs_of_spectra()
    if samples is not None:
        raise ValueError("With spectra, DATA is itself the sheet: give it a `file` column.")
    sheet = read_samples(data) if is_sheet else None
    files = data if sheet is None else spectrum_files(sheet, data.parent)
    x, quality = measured(signature.feature_map, files, sheet, skip_unreadable, True)
    sheet = x[[]] if sheet is None else sheet.loc[x.index]
    return NewSamples(x, sheet, quality.pop("flags"), quality.pop("usable"), quality)
