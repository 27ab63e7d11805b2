"""From a file to the samples that a signature is applied to."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jsig.io.columns import Columns
from jsig.io.controls import controls_in, words_in
from jsig.io.delimited import find_name
from jsig.io.expression import read_with_sheet
from jsig.io.formats import cbioportal
from jsig.io.formats.excel import EXTENSIONS
from jsig.io.layers import new_layers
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
from jsig.options import Options
from jsig.outcomes import OUTCOMES
from jsig.results.signature import Signature
from jsig.text.clinical_columns import as_numbers
from jsig.text.wording import listed, progress
from jsig.verbs.cohort import Cohort, Layer
from jsig.verbs.matching import scaled_as_in_training

_TABLES = (".tsv", ".csv", ".txt", ".tab", ".xls", ".parquet", *EXTENSIONS)


def new_cohort(
    signature: Signature,
    data: Path | None,
    options: Options,
    needs_outcome: bool | None,
    rivals: Sequence[Signature] = (),
) -> Cohort:
    """If `needs_outcome` is None, there is one if a column is named, or is called `label`."""
    outcome = signature._names.outcome
    needed = {own.name: own for one in (*rivals, signature) for own in one._names.covariates}
    known = [own.casefold() for own in signature.covariates]
    options.require_suited(outcome, OUTCOMES.values())
    further: Any = {
        kind: [own for own in getattr(options, kind) if own.casefold() not in known]
        for kind in ("covariates", "categorical")
    }
    adjusting = Columns(dataclasses.replace(options, **further))
    columns = Columns(dataclasses.replace(options, covariates=[*needed, *adjusting.covariates]))
    if options.label or options.time or options.value:
        needs_outcome = True
    if needs_outcome and columns.outcome.kind != outcome.learned_as():
        raise ValueError(f"The signature predicts {outcome.in_words}: give {outcome.given_as}.")
    if data is None:
        layer, sheet = new_layers(
            signature, columns, columns.outcome.names[0] if needs_outcome else None
        )
        x, _, quality, widths = layer
    elif signature.layers:
        raise ValueError(
            f"The signature takes layers ({listed(signature.layers, 10)}): give --layer NAME=FILE."
        )
    else:
        (x, sheet, quality), widths = _measured(signature, data, columns, needs_outcome), ()
    samples = (
        _without_controls(signature, sheet, x, columns.outcome.names) if options.controls else sheet
    )
    rows = (
        x.index.isin(columns.kept(samples).index)
        if options.keep or samples is not sheet
        else slice(None)
    )
    x, sheet, quality = x[rows], sheet[rows], None if quality is None else quality[rows]
    trained = signature.training.get("cohort")
    studies = options.cohort or (trained if trained in sheet else None)
    # Samples without an outcome count in the scaling too.
    x = scaled_as_in_training(signature, x, studies and column(sheet, studies))
    covariates = {
        own.name: cells if own.levels else as_numbers(cells, own.name, options.decimal)
        for own in needed.values()
        for cells in [raw_column(sheet, own.name)]
    }
    adjusters = {} if (more := adjusting.covariates_in(sheet)) is None else dict(more.items())
    covariates |= adjusters
    batches = options.batch or options.cohort
    cohort = Cohort(
        Layer(x, quality=quality, widths=widths),
        groups=columns.groups_in(sheet),
        batch=column(sheet, batches).fillna("unknown") if batches else None,
        positive=options.positive,
        covariates=pd.DataFrame(covariates, sheet.index) if covariates else None,
        origin={"data": getattr(data, "name", ", ".join(options.layer_files) or "AnnData")},
    ).replace(has_cohorts=bool(options.cohort), adjusted_for=list(adjusters))
    if not needs_outcome:
        is_labelled = signature.classes and find_name("label", list(map(str, sheet))) is not None
        # Those without a label are still to be predicted.
        y = raw_column(sheet, "label").fillna("NA") if is_labelled else None
        return cohort.replace(y=y if y is None else _as_in_training(y, signature.classes))
    y = _as_in_training(columns.outcome.known_in(sheet, options.decimal), signature.classes)
    return cohort.take(x.index.isin(y.index)).replace(y=y)


def _without_controls(
    signature: Signature, sheet: pd.DataFrame, x: pd.DataFrame, outcome: list[str]
) -> pd.DataFrame:
    """New patients have no outcome, so here a column `qc` could not be told from one of passes."""
    told = sheet.loc[:, [str(own).casefold() != "qc" for own in sheet.columns]]
    is_sample = controls_in(told, outcome, x) == ""
    if find_name(outcome[0], list(map(str, sheet))) is not None:
        labels = _as_in_training(raw_column(sheet, outcome[0]).fillna(""), signature.classes)
        is_sample |= labels.isin(signature.classes) & (words_in(labels) != "")
    if is_sample.all() or not is_sample.any():
        return sheet
    names = listed(sheet.index[~is_sample])
    progress(f"note: left out {names} as QC runs or blanks; --no-controls keeps them.")
    return sheet[is_sample]


def _as_in_training(y: Any, classes: tuple[Any, ...]) -> Any:
    """A file has only text, but the signature may have been trained on numbers."""
    spelled = {str(known).casefold(): known for known in classes}
    return (
        y.map(lambda own: own if own in classes else spelled.get(own.casefold(), own))
        if spelled
        else y
    )


def _measured(
    signature: Signature, data: Path, columns: Columns, needs_outcome: bool | None
) -> Any:
    """Row for row: the features, the sheet and, for spectra, their quality."""
    options, reading, takes_spectra = (
        columns.options,
        columns.reading,
        signature.feature_map is not None,
    )
    is_table = isinstance(data, Path) and data.is_file() and extension(data) in _TABLES
    is_sheet = is_table and not options.samples and lists_files(data)
    if is_sheet and not takes_spectra:
        raise ValueError(
            f"{data} lists spectra, but this signature was trained on a matrix. Make one with "
            "`jsig features --map`, or train on the sheet of spectra itself."
        )
    if takes_spectra and not (is_table and is_table_of_ions(data)):
        from jsig.io.spectra import measured

        if options.samples:
            raise ValueError("With spectra, DATA is itself the sheet: give it a `file` column.")
        sheet = read_samples(data) if is_sheet else None
        files = data if sheet is None else spectrum_files(sheet, data.parent)
        skips = options.skip_unreadable or needs_outcome is False
        x, quality = measured(signature.feature_map, files, sheet, skips)
        return x, x[[]] if sheet is None else sheet.loc[x.index], quality
    trained = signature.training.get("study's matrix")
    if trained and not options.part and isinstance(data, Path) and cbioportal.is_study(data):
        reading["part"] = cbioportal.part_like(data, trained)
    pairs = read_id_map(options.id_map)
    expected = [*signature.features, *([] if pairs is None else pairs.to_numpy().ravel())]
    reading |= {"samples_in": "rows"} if takes_spectra else {}
    label = columns.outcome.names[0] if needs_outcome else None
    return *read_with_sheet(
        data, options.samples, label, expected_features=expected, **reading
    ), None


def read_id_map(path: Any) -> pd.DataFrame | None:
    if not isinstance(path, Path):
        return path
    pairs = read_cells(path)
    if pairs.shape[1] != 2:
        raise ValueError(f"{path} must have two columns: the data's ids and the signature's.")
    # The first row is kept, since a header is a pair that matches nothing.
    return pd.DataFrame([list(pairs.columns), *pairs.to_numpy()])
