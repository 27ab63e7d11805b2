"""From a sample sheet with a `file` column to spectra."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

import spectra
from jsig.cli import process
from jsig.cli.lcms_input import injections, run_settings
from jsig.cli.spectra_flags import SpectraFlags
from jsig.io.sheets import spectrum_files
from jsig.results.wording import counted

_MOST_FLAGS_SHOWN = 30

process.keep_programs_of_spectra()


def spectra_source(sheet: pd.DataFrame, folder: Path, flags: SpectraFlags | None) -> spectra.Source:
    """The sheet's spectra as a feature source. Progress and quality flags go to standard error."""
    flags = flags or SpectraFlags()
    given, settings = with_settings(spectrum_files(sheet, folder), sheet, flags)
    with flags_held_back():
        source = spectra.source(given, settings, progress=True, **flags.reading)
    report_flags(source.quality)
    return source


def with_settings(
    files: dict[str, Path], sheet: pd.DataFrame, flags: SpectraFlags
) -> tuple[Any, Any]:
    """The first two arguments of `spectra.source` or `spectra.extract`, for spectra or runs."""
    if not are_runs(files):
        return files, flags.settings()
    return injections(files, sheet) if flags.correct_drift else files, run_settings(flags)


def are_runs(files: dict[str, Path]) -> bool:
    """Whether the files are LC-MS runs and not single spectra, to judge by the first that opens."""
    for path in files.values():
        with suppress(ValueError, OSError):  # whoever reads them next names it
            return sum(scan.ms_level > 0 for scan in spectra.read(path)) > 1
    return False


@contextmanager
def flags_held_back() -> Iterator[None]:
    """Silence the warnings that `report_flags` says more readably."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ (spectr(um|a)|runs?) ", spectra.SpectraWarning)
        yield


def report_flags(quality: pd.DataFrame) -> None:
    """Name every spectrum that is left out, and the first of those that are flagged but kept."""
    left_out = quality["flags"][~quality["usable"]]
    kept = quality["flags"][quality["usable"] & (quality["flags"] != "")]
    lines = [f"warning: left out {name}: {flags}" for name, flags in left_out.items()]
    lines += [f"note: kept {name}: {flags}" for name, flags in kept[:_MOST_FLAGS_SHOWN].items()]
    if len(kept) > _MOST_FLAGS_SHOWN:
        more = counted(len(kept) - _MOST_FLAGS_SHOWN, "more flag")
        lines.append(f"note: {more}; `jsig features --quality FILE` lists them all.")
    kind = "runs" if "pooled_qc" in quality else "spectra"
    lines.append(f"Using {len(quality) - len(left_out)} of {len(quality)} {kind}.")
    print("\n".join(lines), file=sys.stderr)
