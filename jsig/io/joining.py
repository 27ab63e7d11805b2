"""Matching a matrix's samples to a sheet's, by id and never by position."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from jsig.inputs.messages import counted, listed, warn


def as_in_sheet(ids: Sequence[str], sheet: pd.DataFrame) -> list[Any]:
    """The sheet's id for each of `ids`, or None. Letter case counts only where it must."""
    exact = {str(known): known for known in sheet.index}
    folded = {text.casefold(): known for text, known in exact.items()}
    if len(folded) < len(exact):
        return [exact.get(given) for given in ids]
    taken = {given.casefold() for given in ids if given in exact}
    loose = {text: known for text, known in folded.items() if text not in taken}
    return [exact.get(given, loose.get(given.casefold())) for given in ids]


def join(x: pd.DataFrame, sheet: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The samples that both have. Unmatched ids on both sides suggest a typing error."""
    matched = as_in_sheet(x.index.tolist(), sheet)
    only_matrix = [given for given, known in zip(x.index, matched, strict=True) if known is None]
    known = [sample for sample in matched if sample is not None]
    only_sheet = sheet.index.difference(known, sort=False)
    if only_matrix and len(only_sheet):
        raise ValueError(
            f"Sample ids do not match. Only in the matrix: {listed(only_matrix)}. "
            f"Only in the sample sheet: {listed(only_sheet)}."
        )
    for unmatched, reason in [(only_matrix, "the sample sheet"), (only_sheet, "the matrix")]:
        if len(unmatched):
            left_out = counted(len(unmatched), "sample")
            warn(f"Left out {left_out} that {reason} lacks: {listed(unmatched)}.")
    x = x.drop(index=only_matrix) if only_matrix else x
    return x.set_axis(pd.Index(known, name="sample")), sheet.loc[known].rename_axis("sample")


def labelled(labels: pd.Series) -> pd.Series:
    """The labels that are known."""
    unknown = labels.index[labels.isna()]
    if len(unknown) == len(labels):
        raise ValueError(f"Column {labels.name!r} is empty for every sample.")
    if len(unknown):
        warn(f"Left out {counted(len(unknown), 'sample')} with no label: {listed(unknown)}.")
    return labels.dropna()
