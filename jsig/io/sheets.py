"""Sample sheets: a row for each sample, with its label, patient, batch and so on."""

import os
import re
from pathlib import Path

import pandas as pd

from jsig.inputs.messages import listed
from jsig.io.delimited import Table, find_name, read_lines

ID_HEADING = re.compile(r"(sample)?[ _.-]?(id|name)?|samples", re.IGNORECASE)
_LINES_TO_TELL = 50
_UNKNOWN = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]


def read_samples(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a sample sheet (TSV or CSV, gzipped too), indexed by sample id.

    The ids are the column named `sample`, `sample_id` or `id`, or else the first. Every cell
    stays text, so `001` is not `1`. Outside the ids, an empty cell or `NA` is missing.
    """
    table = Table.read(Path(path), short_rows=True)
    cells, header = table.text(), table.header
    filled = [column for column, name in enumerate(header) if name or cells[column].any()]
    named = [column for column in filled if header[column] and ID_HEADING.fullmatch(header[column])]
    id_column = min(named or filled[:1], key=lambda c: "sample" not in header[c].casefold())
    ids = sample_ids(cells[id_column].tolist(), f"column {header[id_column]!r} of {path}")
    # A sheet of spectra may have no ids but its file names.
    others = [c for c in filled if c != id_column or header[c].casefold() == "file"]
    return as_sheet({c: cells[c].tolist() for c in others}, header, ids)


def lists_files(path: Path) -> bool:
    """Whether a table is a sheet of spectra, with a `file` column, rather than a matrix."""
    table = Table.of(read_lines(path, first=_LINES_TO_TELL), path, short_rows=True)
    return find_name("file", table.header) is not None


def as_sheet(columns: dict[int, list[str]], names: list[str], ids: pd.Index) -> pd.DataFrame:
    sheet = pd.DataFrame(columns, ids, dtype=object)
    return sheet.mask(sheet.isin(_UNKNOWN)).set_axis([names[c] for c in columns], axis=1)


def sample_ids(ids: list[str], where: str) -> pd.Index:
    index = pd.Index(ids, name="sample")
    if "" in index:
        raise ValueError(f"Sample {ids.index('') + 1} has no id in {where}.")
    if not index.is_unique:
        raise ValueError(
            f"Sample ids are repeated in {where}: {listed(index[index.duplicated()].unique())}. "
            "Give each replicate an id of its own, and name the patient in another column."
        )
    return index


def column(sheet: pd.DataFrame, name: str) -> pd.Series:
    """A column of labels, groups or batches."""
    position = find_name(name, [str(heading) for heading in sheet.columns])
    if position is None:
        raise ValueError(
            f"The samples have no column {name!r}. The choices: {listed(sheet.columns, 30)}."
        )
    values = sheet.iloc[:, position]
    spellings = pd.Series(values.dropna().unique())
    clashing = spellings[spellings.astype(str).str.casefold().duplicated(keep=False)]
    if len(clashing):
        raise ValueError(
            f"Column {values.name!r} has values that differ only in letter case: "
            f"{listed(clashing)}. Spell them alike if they are the same, and apart if not."
        )
    return values
