"""What a sheet of LC-MS runs needs beyond one of spectra: its settings and its QC injections."""

from pathlib import Path
from typing import Any

import pandas as pd

import spectra
from jsig.cli.spectra_flags import SpectraFlags
from jsig.io.delimited import find_name
from jsig.io.sheets import column, raw_column
from jsig.results.wording import listed
from jsig.verbs.inputs.spelled import folded
from spectra.lcms.cohort import RunCohort
from spectra.lcms.extraction import quality_table
from spectra.lcms.measuring import as_table, measure

_SETTINGS = ("ppm", "noise", "peak_seconds", "trace_seconds", "shift_seconds", "min_frequency")
_YES, _NO = ("yes", "true", "1", "qc"), ("no", "false", "0", "")


def run_settings(flags: SpectraFlags) -> spectra.RunSettings:
    if strange := flags.only_for_spectra:
        raise ValueError(f"These are LC-MS runs, to which {strange[0]} does not apply.")
    given = {name: value for name in _SETTINGS if (value := getattr(flags, name)) is not None}
    return spectra.RunSettings(**given, group_ions=not flags.every_ion)


def is_qc(sheet: pd.DataFrame) -> pd.Series:
    """Which rows the column `qc` marks as injections of the pool."""
    cells = raw_column(sheet, "qc").map(folded).fillna("")
    if len(strange := cells[~cells.isin([*_YES, *_NO])].unique()):
        raise ValueError(f"Column 'qc' must hold yes or no, not {listed(strange)}.")
    return cells.isin(_YES)


def injections(files: dict[str, Path], sheet: pd.DataFrame) -> spectra.Injections:
    """By the columns `qc`, `order` and, if there is one, `batch`."""
    batch = column(sheet, "batch") if _has(sheet, "batch") else None
    qc, order = sheet.index[is_qc(sheet)], raw_column(sheet, "order")
    return spectra.Injections(files, qc=qc, order=order, batch=batch)


def runs_for(run_map: spectra.RunMap, files: Any, sheet: pd.DataFrame | None) -> Any:
    """With their QC injections, if the map corrects drift and the sheet has some."""
    if len(run_map.qc_level) and sheet is not None and _has(sheet, "qc") and is_qc(sheet).any():
        return injections(files, sheet)
    return files


def measured_runs(
    run_map: spectra.RunMap, files: Any, sheet: pd.DataFrame | None, skip_unreadable: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features and the quality of every sample, usable or not."""
    runs = runs_for(run_map, files, sheet)
    cohort = RunCohort(runs, run_map.settings, progress=True, skip_unreadable=skip_unreadable)
    rows = measure(run_map, cohort, cohort.samples)
    return as_table(run_map, cohort, rows), quality_table(cohort, rows).drop(columns="pooled_qc")


def _has(sheet: pd.DataFrame, name: str) -> bool:
    return find_name(name, [str(heading) for heading in sheet.columns]) is not None
