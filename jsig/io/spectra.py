"""From a sample sheet whose `file` column names spectra or LC-MS runs to their features.

`options` holds only those that the user gave.
"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

import spectra
from jsig.io.controls import controls_for_drift, controls_in
from jsig.io.delimited import find_name
from jsig.io.sheets import column, raw_column, spectrum_files
from jsig.options import fields_of, flag_of
from jsig.text.wording import counted, progress
from spectra.core.prepared import Prepared, Reading
from spectra.features.extraction import extract_prepared
from spectra.features.kinds import prepare
from spectra.lcms.prepared import PreparedRuns
from spectra.reading import read_survey

Options = Mapping[str, Any]

_PRESETS = {"weis": spectra.Settings.weis, "maldiquant": spectra.Settings.maldiquant}
_FOR_SPECTRA = {"preset", "mz_range", "resolution", "snr", "calibrants", "bin_width"}
_FOR_RUNS = {"ppm", "noise", "peak_seconds", "trace_seconds", "shift_seconds"}
_FOR_RUNS |= {"every_ion", "correct_drift", "max_cv", "min_blank_ratio"}
_MOST_FLAGS_SHOWN = 30


def controls_among(
    sheet: pd.DataFrame, folder: Path, outcome: Sequence[str], options: Options
) -> pd.Series:
    """As `controls_in`, for LC-MS runs alone: in a library of spectra, "blank" may be a class."""
    if options.get("correct_drift"):
        if not ((marks := controls_for_drift(sheet)) == "qc").any():
            raise ValueError("--correct-drift needs QC runs: mark them `yes` in a column 'qc'.")
        return marks
    marks = (
        controls_in(sheet, outcome) if options.get("controls", True) else pd.Series("", sheet.index)
    )
    return (
        marks if (marks == "").all() or _are_runs(spectrum_files(sheet, folder)) else marks.str[:0]
    )


def source_of(
    sheet: pd.DataFrame, folder: Path, options: Options, controls: pd.Series
) -> spectra.Source:
    """The sheet's files as a feature source."""
    prepared = _prepared(sheet, folder, options, controls[sheet.index])
    source = spectra.Source(prepared)
    _report(source.quality, prepared.plural)
    return source


def extraction_of(
    sheet: pd.DataFrame, folder: Path, options: Options, feature_map: Any
) -> spectra.Extraction:
    """The table of the sheet's usable files, by this map or, if it is None, by one they teach."""
    if feature_map is None:
        prepared = _prepared(sheet, folder, options, controls_among(sheet, folder, (), options))
    else:
        reading, others = _reading(options)
        if others:
            raise ValueError("A saved map brings its own settings, so --map takes no others.")
        prepared = _prepared_for(feature_map, spectrum_files(sheet, folder), sheet, reading)
    found = extract_prepared(prepared, feature_map)
    _report(found.quality, prepared.plural)
    for line in found.feature_map.decisions():
        progress(line)
    if isinstance(prepared, PreparedRuns) and not prepared.injections.corrects_drift:
        # The table is for other tools too, which want the QC runs and blanks beside the samples.
        usable = found.quality.index[found.quality["usable"]]
        rows = found.quality.index.get_indexer(usable.difference(found.features.index)).tolist()
        if rows:
            more = found.feature_map.measure(prepared, rows).features
            return found._replace(features=pd.concat([found.features, more]).loc[usable])
    return found


def measured(
    feature_map: Any, files: Any, sheet: pd.DataFrame | None, skip_unreadable: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features and the quality of every sample, usable or not.

    `files` is a file, a folder or an archive, or a dict from id to path.
    """
    reading = Reading(True, skip_unreadable=skip_unreadable)
    prepared = _prepared_for(feature_map, files, sheet, reading)
    found = feature_map.measure(prepared, prepared.samples)
    usable = found.quality["usable"]
    return found.features, prepared.flag_duplicates(found.quality, prepared.samples, usable)


def _reading(options: Options) -> tuple[Reading, dict[str, Any]]:
    """And the other options."""
    given = {name: own for name, own in options.items() if name != "controls"}
    return Reading(True, given.pop("cache", None), given.pop("skip_unreadable", False)), given


def _prepared(sheet: pd.DataFrame, folder: Path, options: Options, controls: pd.Series) -> Prepared:
    files, (reading, given) = spectrum_files(sheet, folder), _reading(options)
    if not _are_runs(files):
        return prepare(files, _settings(given), reading)
    if flag := _first_flag(given, _FOR_SPECTRA):
        raise ValueError(f"These are LC-MS runs, to which {flag} does not apply.")
    runs = _injections(files, sheet, controls, given.pop("correct_drift", False))
    group_ions = not given.pop("every_ion", False)
    return prepare(runs, spectra.RunSettings(**given, group_ions=group_ions), reading)


def _prepared_for(
    feature_map: Any, files: Any, sheet: pd.DataFrame | None, reading: Reading
) -> Prepared:
    """With the QC runs set apart, if the map corrects drift and the sheet has some."""
    corrects_drift = isinstance(feature_map, spectra.RunMap) and len(feature_map.qc_level)
    if (
        corrects_drift
        and sheet is not None
        and ((controls := controls_for_drift(sheet)) == "qc").any()
    ):
        files = _injections(files, sheet, controls, True)
    return prepare(files, feature_map.settings, reading)


def _settings(given: dict[str, Any]) -> spectra.Settings:
    """A preset or the defaults, changed by the other options."""
    if flag := _first_flag(given, _FOR_RUNS):
        raise ValueError(f"{flag} is for LC-MS runs; for single spectra use --resolution or --snr.")
    if "calibrants" in given:
        given["warp"] = spectra.Settings.warp  # a preset may not align at all
    if (preset := given.pop("preset", None)) is None:
        return spectra.Settings(**given)
    if preset.lower() not in _PRESETS:
        raise ValueError(f"--preset takes {' or '.join(_PRESETS)}, not {preset!r}.")
    return _PRESETS[preset.lower()](**given)


def _first_flag(given: Options, among: set[str]) -> str:
    fields = (own for own in fields_of("features") if own.name in among & given.keys())
    return next((f"--{flag_of(own)}" for own in fields), "")


def _are_runs(files: dict[str, Path]) -> bool:
    """Whether the files are LC-MS runs and not single spectra, to judge by the first that opens."""
    for path in files.values():
        with suppress(ValueError, OSError):  # whoever reads them next names it
            return sum(scan.ms_level > 0 for scan in read_survey(path)) > 1
    return False


def _injections(
    files: dict[str, Path], sheet: pd.DataFrame, controls: pd.Series, corrects_drift: bool
) -> spectra.Injections:
    """Drift goes by the columns `order` and, if there is one, `batch`."""
    qc, blanks = (controls.index[controls == own] for own in ("qc", "blank"))
    order = raw_column(sheet, "order") if corrects_drift else None
    batch = column(sheet, "batch") if corrects_drift and _has(sheet, "batch") else None
    return spectra.Injections(files, qc=qc, blanks=blanks, order=order, batch=batch)


def _has(sheet: pd.DataFrame, name: str) -> bool:
    return find_name(name, [str(heading) for heading in sheet.columns]) is not None


def _report(quality: pd.DataFrame, plural: str) -> None:
    """Name every file that is left out, and the first of those that are flagged but kept."""
    usable = quality["usable"]
    for name, flags in quality["flags"][~usable].items():
        warnings.warn(f"left out {name}: {flags}", spectra.SpectraWarning, stacklevel=3)
    kept = quality["flags"][usable & (quality["flags"] != "")]
    for name, flags in kept[:_MOST_FLAGS_SHOWN].items():
        progress(f"note: kept {name}: {flags}")
    if len(kept) > _MOST_FLAGS_SHOWN:
        more = counted(len(kept) - _MOST_FLAGS_SHOWN, "more flag")
        progress(f"note: {more}; `jsig features --quality FILE` lists them all.")
    progress(f"Using {usable.sum()} of {len(quality)} {plural}.")
