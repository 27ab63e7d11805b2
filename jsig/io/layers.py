"""A file for each layer, and one sheet of all their samples."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jsig.io.columns import Columns
from jsig.io.controls import without_controls
from jsig.io.expression import read_with_sheet
from jsig.io.joining import as_in_sheet, join, warn_of
from jsig.io.sheets import file_column, lists_files, read_samples, spectrum_files
from jsig.options import fields_of
from jsig.text.patients import patients_in
from jsig.text.wording import listed


def read_layers(
    columns: Columns, label: str | None, expected: Mapping[str, Collection[Any]] | None = None
) -> tuple[dict[str, pd.DataFrame | None], dict[str, pd.DataFrame], pd.DataFrame]:
    """Each layer's table, or None if it lists spectra; its own sheet; and the sheet of them all.

    `expected` has a signature's features in each layer.
    """
    options, tables, sheets = columns.options, dict[str, Any](), {}
    shared = read_samples(options.samples) if options.samples else None
    limits = {
        name: own
        for name, own in options.among(fields_of("features")).items()
        if name in ("controls", "max_cv", "min_blank_ratio")
    }
    for name, path in options.layer_files.items():
        if lists_files(path):
            x, own = None, read_samples(path)
            if shared is not None:
                if not any(as_in_sheet(own.index.tolist(), shared)):
                    raise ValueError(f"No sample of the layer {name} is in the sample sheet.")
                files = own.iloc[:, [file_column(list(own.columns))]]
                files, rest = join(
                    files, own, shared.drop(columns=files.columns, errors="ignore"), is_layer=True
                )
                own = rest.assign(file=files.iloc[:, 0])
        else:
            features = (expected or {}).get(name, ())
            x, own = read_with_sheet(
                path, shared, label, expected_features=features, is_layer=True, **columns.reading
            )
            if expected is None:
                x, own = without_controls(x, own, columns.outcome.names, **limits)
        tables[name], sheets[name] = x, own
    sheet = pd.concat(sheets.values()).drop(columns="file", errors="ignore")
    for heading in (own for own in columns.outcome.names if own in sheet):
        if (differs := sheet[heading].groupby(level=0).nunique() > 1).any():
            raise ValueError(
                f"The layers disagree on {heading!r} for {listed(differs.index[differs])}."
            )
    sheet = sheet.groupby(level=0, sort=False).first().astype(object)
    if shared is not None:
        warn_of(
            "Left out",
            shared.index.difference(sheet.index, sort=False),
            "sample",
            "that no layer has",
        )
    sheet = sheet.where(sheet.notna(), np.nan)
    sheet.attrs = patients_in(sheet)
    return tables, sheets, sheet


def training_layers(
    tables: Mapping[str, Any],
    sheets: Mapping[str, pd.DataFrame],
    samples: pd.Index,
    columns: Columns,
) -> dict[str, Any]:
    """Of `samples` alone, with a feature source for each sheet of spectra."""
    options, layers = columns.options, {}
    settings = options.among(fields_of("features"))
    for name, x in tables.items():
        is_kept = sheets[name].index.isin(samples)
        if not is_kept.any():
            raise ValueError(f"No sample of the layer {name} has an outcome.")
        if x is None:
            from jsig.io.spectra import controls_among, source_of

            folder = options.layer_files[name].parent
            controls = controls_among(sheets[name], folder, columns.outcome.names, settings)
            layers[name] = source_of(
                sheets[name][is_kept | (controls != "")], folder, settings, controls
            )
        else:
            layers[name] = x[is_kept]
    return layers


def new_layers(signature: Any, columns: Columns, label: str | None) -> tuple[Any, pd.DataFrame]:
    """As a signature measures them. A spoilt spectrum is a layer that its sample lacks."""
    from jsig.verbs.cohort import Layer
    from jsig.verbs.inputs.layers import joined
    from jsig.verbs.layer_matching import layer_signatures

    options, maps = columns.options, getattr(signature.feature_map, "maps", {})
    if strange := [name for name in options.layer_files if name not in signature.layers]:
        known = (
            f"only {listed(signature.layers, 10)}"
            if signature.layers
            else "nor any other: give DATA, or name it with --against"
        )
        raise ValueError(f"The signature has no layer {strange[0]!r}, {known}.")
    expected = {name: own.features for name, own in layer_signatures(signature).items()}
    tables, sheets, sheet = read_layers(columns, label, expected)
    flags = pd.Series("", sheet.index, object)
    for name in [name for name, x in tables.items() if x is None]:
        if name not in maps:
            raise ValueError(f"The layer {name} lists spectra, but was a matrix in training.")
        from jsig.io.spectra import measured

        files = spectrum_files(sheets[name], options.layer_files[name].parent)
        x, quality = measured(
            maps[name], files, sheets[name], options.skip_unreadable or label is None
        )
        tables[name], said = x[quality["usable"]], quality["flags"][quality["flags"] != ""]
        flags[said.index] = (flags[said.index] + f"; {name}: " + said).str.removeprefix("; ")
    x, widths = joined(tables)
    x = x.reindex(sheet.index)
    quality = pd.DataFrame({"flags": flags, "usable": x.notna().any(axis=1)})
    quality.loc[~quality["usable"] & (flags == ""), "flags"] = "no value in any layer"
    return Layer(x, quality=quality, widths=widths), sheet
