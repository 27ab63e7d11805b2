"""Reading an expression matrix with its labels."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from jsig.io.delimited import Table
from jsig.io.joining import join, labelled
from jsig.io.matrices import read_matrix
from jsig.io.sheets import column, read_samples

PathLike = str | os.PathLike[str]


def read(
    path: PathLike,
    samples: PathLike | pd.DataFrame | None = None,
    label: str | None = None,
    *,
    annotations: Sequence[str] = (),
    samples_in: Literal["rows", "columns"] | None = None,
    decimal: Literal[".", ","] | None = None,
) -> tuple[pd.DataFrame, Any]:
    """Read a TSV or CSV matrix, gzipped too. Returns x, with samples in rows, and the labels y.

    Samples may be in the file's rows or its columns: their ids, or the label's place, tell
    which. Whatever is left out, such as a sample with no label, is named in a warning.

    Args:
        path: The matrix.
        samples: A sample sheet, or what `read_samples` made of one. It is joined by id.
        label: The sheet's column of labels, `label` by default. With no sheet, a column or
            row of the matrix itself. With neither a sheet nor a label, y is None.
        annotations: Columns or rows of the matrix that are not features although they hold
            numbers, such as a patient number.
        samples_in: Where the samples are, if nothing else tells. The default is then columns.
        decimal: The decimal mark, needed only where every number could be read both ways.
    """
    x, sheet = read_cohort(path, samples, label, annotations, samples_in, decimal)
    if samples is None and label is None:
        return x, None
    y = labelled(column(sheet, label or "label"))
    return (x if len(y) == len(x) else x.loc[y.index]), y


def read_cohort(
    path: PathLike,
    samples: PathLike | pd.DataFrame | None,
    label: str | None,
    annotations: Sequence[str],
    samples_in: str | None,
    decimal: str | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The matrix, and all that is known of its samples, row for row."""
    if samples_in not in (None, "rows", "columns"):
        raise ValueError(f"samples_in must be 'rows' or 'columns', not {samples_in!r}.")
    sheet = (
        samples if samples is None or isinstance(samples, pd.DataFrame) else read_samples(samples)
    )
    others = [annotations] if isinstance(annotations, str) else list(annotations)
    # A label that stands in the matrix as well as in the sheet must not become a feature.
    wanted = others if sheet is None and label is None else [label or "label", *others]
    x, own = read_matrix(Table.read(Path(path)), sheet, wanted, samples_in, decimal)
    if sheet is None:
        return x, own
    return join(x, sheet)
