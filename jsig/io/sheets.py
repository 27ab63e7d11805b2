"""Sample sheets: a row for each sample, with its label, patient, batch and so on."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from _plaintext.spelling import folded, is_number
from jsig.io.dataset import as_sheet, row_numbers
from jsig.io.delimited import LINES_INSPECTED, Table, find_name
from jsig.io.formats import cbioportal, excel, geo, headings, plain, reader_of
from jsig.io.formats.genepattern import read_cls
from jsig.io.linking import Sheet, linked
from jsig.io.text import extension, read_lines
from jsig.text.limits import kept_apart
from jsig.text.patients import patients_in
from jsig.text.wording import listed, warn

PathLike = str | os.PathLike[str]

_OTHER_FILE_COLUMNS, _MOST_SHEET_COLUMNS = ("filename", "file name", "file_name", "path"), 30
_ION = re.compile(r"\d[\d.,]*([+-]?@-?[\d.]+)?")


def read_samples(
    path: PathLike | Sequence[PathLike],
    *,
    part: str | None = None,
    codes: Literal["index", "appearance"] | None = None,
) -> pd.DataFrame:
    """Read a sample sheet, indexed by sample id: TSV, CSV, Excel, CLS or a GEO series matrix.

    The ids are the column named `sample`, `sample_id` or `id`, or else the first. Every cell
    stays text, so `001` is not `1`. Outside the ids, an empty cell or `NA` is missing.
    A CLS file has no ids: its samples are numbered from 1, and its one column is `label`.
    If a column names patients who have several samples, the verbs learn of it from any other
    column that is given to them, and keep those patients whole.

    Args:
        path: The sheet, gzipped or not; or a list of sheets, or a cBioPortal study's folder.
            Sheets join by sample id, or through a column of patients' ids.
        part: The worksheet of a workbook.
        codes: How to read a CLS file whose class codes are ambiguous: as an "index" into its
            line of names, or as naming the classes in order of first "appearance".
    """
    paths = [Path(own) for own in ([path] if isinstance(path, str | os.PathLike) else path)]
    if len(paths) != 1 and (not paths or ".cls" in map(extension, paths)):
        raise ValueError("Give a sheet, or several that have ids. A CLS file has none.")
    sheet = linked([one for own in paths for one in _sheets_at(own, part, codes)])
    sheet.attrs.update(patients_in(sheet))
    return sheet


def _sheet(path: Path, part: str | None, codes: Any) -> Sheet:
    if extension(path) == ".cls":
        labels = read_cls(path, codes)
        return Sheet(as_sheet({"label": labels}, row_numbers(len(labels)), path), "sample", path)
    if reader_of(path) is geo.read_series_matrix:
        samples, notes = geo.read_series_samples(path)
        return Sheet(as_sheet(notes, samples, path), "sample", path)
    cells = read_cells(path, part, lambda head: headings.sample_id_column(head.header) is not None)
    heading = _id_heading(cells)
    # A sheet of spectra may have no ids but its file names.
    others = cells if file_column([heading]) is not None else cells.drop(columns=heading)
    notes = {str(name): own.tolist() for name, own in others.items()}
    rows = as_sheet(notes, cells[heading].tolist(), f"column {heading!r} of {path}")
    return Sheet(rows, heading, path)


def _id_heading(cells: pd.DataFrame) -> str:
    names = list(cells.columns)
    usual = names[headings.sample_id_column(names) or 0]
    # cBioPortal's, the GDC's and TCGA's sheets have other ids beside those of the matrices.
    if "PATIENT_ID" in names and {"SAMPLE_ID", "OTHER_PATIENT_ID", "OS_STATUS"} & set(names):
        if "SAMPLE_ID" in names or (
            "sample" not in usual.casefold() and cells["PATIENT_ID"].is_unique
        ):
            return "SAMPLE_ID" if "SAMPLE_ID" in names else "PATIENT_ID"
    elif names[0] == "submitter_id.samples":
        return names[0]
    elif (
        names[:2] == ["column 1", "bcr_patient_barcode"] and cells["column 1"].str.isdecimal().all()
    ):
        return names[1]
    # GNPS's sheets go by `filename`, and there a column `Sample` names the specimen.
    is_by_file = not cells[usual].is_unique and names[0].casefold() in _OTHER_FILE_COLUMNS[:3]
    return names[0] if is_by_file else usual


def _sheets_at(path: Path, part: str | None, codes: Any) -> list[Sheet]:
    if not cbioportal.is_study(path):
        return [_sheet(path, part, codes)]
    sheets = []
    for own in cbioportal.sheets_in(path):
        try:
            sheets.append(_sheet(own, None, None))
        except ValueError as error:
            if "_supp" not in own.name:  # which may have a row for each treatment
                raise
            warn(f"Left out {own.name}. {error}")
    return sheets


def read_cells(
    path: Path, part: str | None = None, suits: Callable[[Table], bool] = bool
) -> pd.DataFrame:
    """A small table, all as text, without its empty columns."""
    table = Table.find(_lines(path, part, suits), path, short_rows=True)
    cells = pd.DataFrame(table.first_rows(None), dtype=object)
    filled = [c for c, name in enumerate(table.header) if name or cells[c].any()]
    names = pd.Index([table.header[c] or f"column {c + 1}" for c in filled])
    if not names.is_unique:
        raise ValueError(
            f"More than one column of {path} is named {names[names.duplicated()][0]!r}."
        )
    return cells[filled].set_axis(names, axis=1)


def read_annotation(path: Path) -> pd.DataFrame:
    """A table that describes features, indexed by their ids."""
    cells = read_cells(path)
    named = [name for name in cells.columns if name.casefold() in ("feature", "id", "id_ref")]
    table = cells.set_index([*named, *cells.columns][0])
    return table.set_axis(kept_apart(table.index, quietly=True))


def file_column(header: list[str]) -> int | None:
    """Where a sheet names its spectra. In a wide table, `filename` is a note beside a matrix."""
    names = ["file", *(_OTHER_FILE_COLUMNS if len(header) <= _MOST_SHEET_COLUMNS else ())]
    return next((at for name in names if (at := find_name(name, header)) is not None), None)


def spectrum_files(sheet: pd.DataFrame, folder: Path) -> dict[str, Path]:
    """Each sample's path. The sheet may have been written on Windows."""
    position = file_column([str(heading) for heading in sheet.columns])
    if position is None:
        raise ValueError(f"The sheet has no column 'file', only {listed(sheet.columns, 30)}.")
    files = sheet.iloc[:, position]
    if (blank := files.isna()).any():
        raise ValueError(f"The sheet names no file for {listed(files.index[blank])}.")
    paths = {str(sample): Path(file.replace("\\", "/")) for sample, file in files.items()}
    root = _root_of(paths.values(), folder)
    return {sample: root / path for sample, path in paths.items()}


def _root_of(paths: Iterable[Path], folder: Path) -> Path:
    """The sheet's folder; or its one archive, if nothing that the sheet names was unpacked."""
    if any(folder.joinpath(*path.parts[:1]).exists() for path in paths):
        return folder
    from spectra.reading.archives import is_archive

    archives = list(filter(is_archive, folder.iterdir()))
    return archives[0] if len(archives) == 1 else folder


def is_table_of_ions(path: Path) -> bool:
    """As `jsig features` writes one: a row for each sample, under a header of m/z or ions."""

    def has_ions(table: Table) -> bool:
        ions = sum(bool(_ION.fullmatch(name)) for name in table.header[1:])
        return not is_number(table.header[0]) and 2 * ions >= len(table.header)

    return _header_shows(path, has_ions)


def lists_files(path: Path) -> bool:
    """Whether a file is a sheet of spectra, with a `file` column, rather than a matrix."""
    return _header_shows(path, lambda table: file_column(table.header) is not None)


def _header_shows(path: Path, suits: Callable[[Table], bool]) -> bool:
    try:
        if reader_of(path) is not plain.read_plain:
            return False
        lines = _lines(path, None, suits, LINES_INSPECTED)
        return suits(Table.find(lines, path, short_rows=True))
    except ValueError:  # Whoever reads it next says what is wrong with it.
        return False


def _lines(
    path: Path, part: str | None, suits: Callable[[Table], bool], first: int | None = None
) -> list[str]:
    if extension(path) in excel.EXTENSIONS:
        return excel.worksheet_lines(path, part, suits, first)
    return read_lines(path, first)


def raw_column(sheet: pd.DataFrame, name: str) -> pd.Series:
    position = find_name(name, [str(heading) for heading in sheet.columns])
    if position is None:
        choices = f"The choices: {listed(sheet.columns, 40)}."
        raise ValueError(
            f"The samples have no column {name!r}. "
            + (choices if len(sheet.columns) else "Give a sample sheet that has it (--samples).")
        )
    return sheet.iloc[:, position]


def column(sheet: pd.DataFrame, name: str) -> pd.Series:
    """A column of labels, groups or batches."""
    values = raw_column(sheet, name)
    spellings = pd.Series(values.dropna().unique(), dtype=object)
    clashing = spellings[spellings.map(folded).duplicated(keep=False)]
    if len(clashing):
        raise ValueError(
            f"Column {values.name!r} has values that differ only in letter case, spacing or a "
            f"full stop: {listed(clashing)}. Spell them alike, or further apart."
        )
    return values
