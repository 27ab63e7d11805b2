"""Reading an expression matrix with its labels."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from jsig.io.controls import without_controls
from jsig.io.dataset import Request, as_sheet
from jsig.io.delimited import find_name
from jsig.io.formats import cbioportal, h5ad, read_dataset
from jsig.io.joining import join, join_by_position
from jsig.io.outcomes import OutcomeColumns
from jsig.io.sheets import PathLike, column, read_annotation, read_samples
from jsig.io.text import extension
from jsig.results.annotation import annotate
from jsig.text.decided import DECIDED
from jsig.text.limits import kept_apart
from jsig.text.patients import patients_in
from jsig.text.wording import listed, warn
from jsig.verbs.inputs.annotated import is_anndata

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{1,2}}[-/. ]{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d+/\d+/\d+|\d{{4}}-\d\d-\d\d", re.I
)


def read(
    path: PathLike | Any,
    samples: PathLike | Sequence[PathLike] | pd.DataFrame | None = None,
    label: str | None = None,
    *,
    time: str | None = None,
    event: str | None = None,
    event_value: Any = None,
    value: str | None = None,
    features: PathLike | pd.DataFrame | None = None,
    annotations: Sequence[str] = (),
    samples_in: Literal["rows", "columns"] | None = None,
    decimal: Literal[".", ","] | None = None,
    part: str | None = None,
    codes: Literal["index", "appearance"] | None = None,
) -> tuple[pd.DataFrame, Any]:
    """Read an expression file. Returns x, with samples in rows, and the outcome y.

    The formats are TSV, CSV, Excel, Parquet, GEO series matrix, GDS SOFT, GCT, RES, ARFF and
    AnnData; counts from featureCounts, HTSeq, STAR, salmon, kallisto and RSEM; proteins from
    MaxQuant, FragPipe, Proteome Discoverer, DIA-NN, Spectronaut, Olink and SomaScan; and peaks from
    MZmine, MS-DIAL and Progenesis. Text may be gzipped or zipped. In a plain table, samples may be
    rows or columns: their ids, or the label's place, tell which. Whatever is left out, such as a
    sample with no label, is named in a warning.

    Args:
        path: The matrix; a folder or pattern with a file of counts for each sample; a cBioPortal
            study's folder; or an AnnData in memory, whose `obs` serves as the sheet.
        samples: A sample sheet or a list of them, or what `read_samples` made of those, joined by
            id; or a CLS file.
        label: The column of labels, in the sheet or among the file's own annotations. The
            default is `label`. With neither a sheet nor a label named, every sample is kept, and
            y is the file's own labels, or None.
        time: With `event`, the columns of survival. y is then a `jsig.survival`.
        event: 1, true, yes, dead or `1:DECEASED` for an event, and their opposites if censored.
        event_value: The value, or values, that mark an event, for any other coding.
        value: The column of a measured value. y is then a `jsig.continuous`.
        features: A table that describes the features, with their ids in the column `feature` or
            the first. With the file's own descriptions, it carries into signatures and reports.
        annotations: Columns or rows of a plain table that are not values although they hold
            numbers, such as a patient number or an Entrez id.
        samples_in: Where the samples are, if nothing else tells. The default is then columns.
        decimal: The decimal mark, needed only where every number could be read both ways.
        part: Which matrix, where a file has several: a worksheet, an AnnData layer or "raw", a
            strand such as "reverse", a quantity such as "TPM" or "iBAQ", or a study's "rppa".
        codes: For a CLS file with ambiguous class codes; see `read_samples`.
    """
    options: dict[str, Any] = {"features": features, "part": part, "codes": codes}
    outcome = OutcomeColumns(label, time, event, value, event_value)
    first = label or time or value
    others = [*([annotations] if isinstance(annotations, str) else annotations), *outcome.names[1:]]
    x, sheet = read_with_sheet(path, samples, first, others, samples_in, decimal, **options)
    if samples is None and first is None:
        has_labels = find_name("label", list(sheet.columns)) is not None
        return x, column(sheet, "label") if has_labels else None
    x, sheet = without_controls(x, sheet, outcome.names)
    if DECIDED in x.attrs:
        warn(x.attrs[DECIDED])
    y = outcome.known_in(sheet, decimal)
    return (x if len(y) == len(x) else x.loc[y.index]), y


def read_with_sheet(
    path: PathLike | Any,
    samples: PathLike | Sequence[PathLike] | pd.DataFrame | None = None,
    label: str | None = None,
    annotations: Sequence[str] = (),
    samples_in: str | None = None,
    decimal: str | None = None,
    *,
    features: PathLike | pd.DataFrame | None = None,
    part: str | None = None,
    codes: Any = None,
    expected_features: Iterable[Any] = (),
    is_layer: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The matrix, and all that is known of its samples, row for row.

    `expected_features`, such as a signature's, tell which way round a plain table is.
    """
    if samples_in not in (None, "rows", "columns"):
        raise ValueError(f"samples_in must be 'rows' or 'columns', not {samples_in!r}.")
    sheets = (
        [] if samples is None else list(samples) if isinstance(samples, list | tuple) else [samples]
    )
    if not is_anndata(path) and cbioportal.is_study(study := Path(path)):
        path, part = cbioportal.matrix_in(study, part), None
        # A table in memory, such as some rows of the study's, stands in for its sheets.
        sheets += [] if any(isinstance(own, pd.DataFrame) for own in sheets) else [study]
    sheet, has_ids = _one_sheet(sheets, codes)
    others = [annotations] if isinstance(annotations, str) else annotations
    expected = frozenset(map(str, expected_features))
    if is_anndata(path):
        dataset, path = h5ad.read_in_memory(path, part), "obs"
    else:
        known = sheet if has_ids else None
        dataset = read_dataset(
            Request(Path(path), known, label, others, samples_in, decimal, part, expected)
        )
    own = as_sheet(dataset.sample_notes, dataset.samples, path, dataset.unknown)
    x = pd.DataFrame(dataset.values, own.index, _feature_ids(dataset.features), copy=False)
    if sheet is not None:
        x, own = (
            join(x, own, sheet, is_layer=is_layer) if has_ids else join_by_position(x, own, sheet)
        )
    described = pd.DataFrame(dataset.feature_notes, x.columns, dtype=object)
    annotate(x, described if features is None else _with_table(described, features))
    own.attrs = patients_in(own)
    x.attrs.update(own.attrs)
    return x, own


def _one_sheet(sheets: list[Any], codes: Any) -> tuple[pd.DataFrame | None, bool]:
    """And whether it has ids."""
    if not any(isinstance(own, pd.DataFrame) for own in sheets):
        has_ids = all(extension(Path(own)) != ".cls" for own in sheets)
        return read_samples(sheets, codes=codes) if sheets else None, has_ids
    if sheets[1:]:
        raise TypeError("Several sheets are joined from their files. Give one table, or paths.")
    return sheets[0], True


def _feature_ids(names: Sequence[str]) -> pd.Index:
    if dates := [name for name in names if _DATE.fullmatch(name)]:
        warn(
            f"Feature ids look like dates: {listed(dates)}. A spreadsheet may have rewritten "
            "gene names such as MARCH1 or SEPT2; they are kept as they stand."
        )
    return kept_apart(pd.Index(names, name="feature"))


def _with_table(described: pd.DataFrame, features: PathLike | pd.DataFrame) -> pd.DataFrame:
    table = features if isinstance(features, pd.DataFrame) else read_annotation(Path(features))
    table = table.set_axis(kept_apart(table.index.astype(str), quietly=True))
    if not described.index.isin(table.index).any():
        raise ValueError(
            f"The table describes none of the features: it has {listed(table.index, 3)}, "
            f"and the matrix {listed(described.index, 3)}."
        )
    return described.drop(columns=table.columns, errors="ignore").join(table)
