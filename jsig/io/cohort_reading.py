"""From files and the names of columns to a `Cohort`. JAX is imported only once they are read."""

from __future__ import annotations

import dataclasses
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from jsig.io.cohorts import stacked
from jsig.io.columns import Columns
from jsig.io.controls import without_controls
from jsig.io.expression import read_with_sheet
from jsig.io.formats import cbioportal
from jsig.io.layers import read_layers, training_layers
from jsig.io.sheets import column, lists_files, raw_column, read_samples
from jsig.options import SPECTRA, Options, fields_of, flag_of
from jsig.verbs.inputs.annotated import is_anndata

if TYPE_CHECKING:
    from jsig.results.signature import Signature
    from jsig.verbs.cohort import Cohort


def read_cohort(
    data: Any = (),
    *,
    signature: Signature | None = None,
    **options: Any,
) -> Cohort:
    """Read a cohort as the commands do.

    Args:
        data: Anything that `read` takes, or a sheet whose `file` column names
            spectra or LC-MS runs. Several matrices are cohorts, joined on their shared features.
            A dict of such files by name is several layers.
        signature: For new samples: measure them as this signature's were, and read its covariates.
            They then need no outcome, and `data` may be raw spectra.
        options: The flags of `jsig validate` that describe DATA, under the same names: `samples`,
            `label`, `time`, `event`, `value`, `covariates`, `group`, `batch`, `cohort`, `positive`,
            `keep`, `part`, `snr`, `ppm` and so on. A flag that may be repeated takes a list.
    """
    if isinstance(data, Mapping):
        data, options = (), options | {"layers": data}
    several: Any = [data] if isinstance(data, str | os.PathLike) else data
    if not is_anndata(data) and any(map(is_anndata, several)):
        raise TypeError("Read one AnnData at a time, and join them with jsig.join_cohorts.")
    paths: list[Any] = [data] if is_anndata(data) else [Path(own) for own in several]
    fields = fields_of("validate", for_reading=True)
    fields += [own for own in fields_of("predict") if own.name == "id_map"]
    given = Options.of(fields, options, "read_cohort")
    if is_anndata(data):
        levels = [own for own in given.covariates if str(data.obs.dtypes.get(own)) == "category"]
        given = dataclasses.replace(given, categorical=[*given.categorical, *levels])
    if signature is None:
        return cohort_in(paths, given)
    given.require_data(paths)
    if paths[1:]:
        raise ValueError("Read new samples one file at a time.")
    from jsig.io.new_samples import new_cohort

    return new_cohort(signature, next(iter(paths), None), given, needs_outcome=None)


def cohort_in(data: Sequence[Path], options: Options) -> Cohort:
    options.require_data(data)
    columns, samples = Columns(options), options.samples
    x: Any = None
    cohort, first = None, columns.outcome.names[0]
    for_spectra = fields_of("features")
    settings = options.among(for_spectra)
    if options.layers:
        x, sheets, sheet = read_layers(columns, first)
    elif len(data) > 1:
        x, sheet, cohort = _several(data, columns)
    elif not samples and not is_anndata(data[0]) and lists_files(data[0]):
        sheet = read_samples(data[0])
    else:
        x, sheet = read_with_sheet(data[0], samples, first, **columns.reading)
    controls = pd.Series("", sheet.index)
    strange = [
        own for own in for_spectra if own.name in settings and own.metadata["group"] is SPECTRA
    ]
    if x is None:
        from jsig.io.spectra import controls_among

        controls = controls_among(sheet, data[0].parent, columns.outcome.names, settings)
    elif strange and not (options.layers and any(own is None for own in x.values())):
        raise ValueError(
            f"--{flag_of(strange[0])} is for a sheet of spectra, and DATA is a matrix."
        )
    elif not options.layers:
        x, sheet = without_controls(x, sheet, columns.outcome.names, **settings)
    listed, sheet = sheet, columns.kept(sheet.drop(controls.index[controls != ""]))
    y = columns.outcome.known_in(sheet, options.decimal)
    sheet = sheet.loc[y.index]
    if options.cohort:
        cohort = column(sheet, options.cohort)
    beside = {
        "groups": columns.groups_in(sheet),
        "batch": column(sheet, options.batch) if options.batch else None,
        "covariates": columns.covariates_in(sheet),
        "cohort": None if cohort is None else cohort.loc[y.index],
    }
    from jsig.outcomes import OUTCOMES
    from jsig.outcomes.labels import observed
    from jsig.verbs.cohort import Cohort, Layer

    # Before spectra are processed, which may take long.
    options.require_suited(outcome := observed(y).outcome, OUTCOMES.values())
    options.require_served(outcome)
    widths: Any = ()
    if options.layers:
        from jsig.verbs.inputs.layers import joined

        x, widths = joined(training_layers(x, sheets, y.index, columns))
        data = list(options.layer_files.values())
    elif x is None:
        from jsig.io.spectra import source_of

        if cohort is not None:
            raise ValueError("Spectra cannot be scaled by cohort. Name the column with --batch.")
        sheet_in_order = listed[listed.index.isin(sheet.index) | (controls != "")]
        x = source_of(sheet_in_order, data[0].parent, settings, controls)
    elif len(y) < len(x):
        x = x.loc[y.index]
    origin = {
        "data": [getattr(own, "name", "AnnData") for own in data],
        "label": columns.outcome.names,
    }
    origin |= {"keep": list(options.keep), "cohort": [options.cohort or ""]}
    if isinstance(data[0], Path) and cbioportal.is_study(data[0]):
        origin["study's matrix"] = [cbioportal.part_read(data[0], options.part)]
    told = {name: text for name, own in origin.items() if (text := ", ".join(own))}
    # Olink's own limits of detection made these gaps.
    layer = Layer(
        x, "minimum" if str(options.part).casefold() == "detected" else "auto", widths=widths
    )
    found = Cohort(layer, y, positive=options.positive, origin=told, **beside)
    return found.replace(
        inputs=[own for own in (*data, *samples, options.features) if not is_anndata(own)]
    )


def _several(
    data: Sequence[Path], columns: Columns
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """The joined matrix and sheet, and each sample's cohort, which is named after its file."""
    if len(samples := columns.options.samples) not in (0, 1, len(data)):
        raise ValueError(f"For {len(data)} matrices give one sample sheet, or one for each.")
    if columns.options.batch:
        raise ValueError("Several matrices are the batches. To name them, use --cohort.")
    spellings = (lambda path: path.name.split(".")[0], lambda path: path.parent.name, str)
    names = max(([spell(path) for path in data] for spell in spellings), key=lambda n: len(set(n)))
    if len({path.resolve() for path in data}) < len(data):
        raise ValueError("A matrix is given twice.")
    first, matrices, sheets = columns.outcome.names[0], {}, []
    for position, (name, path) in enumerate(zip(names, data, strict=True)):
        with warnings.catch_warnings():
            if len(samples) == 1:  # it lists the other cohorts too
                warnings.filterwarnings("ignore", "Left out .* that the matrix lacks")
            own = samples[position % len(samples)] if samples else None
            matrices[name], sheet = read_with_sheet(path, own, first, **columns.reading)
        headings = dict.fromkeys([first, *columns.beside_the_outcome])
        try:
            sheets.append(pd.DataFrame({own: raw_column(sheet, own) for own in headings}))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    x, cohort = stacked(matrices)
    sheet = pd.concat(sheets).set_axis(x.index)
    sheet.attrs = {}  # its ids have changed
    return x, sheet, cohort
