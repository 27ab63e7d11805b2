"""Matching a matrix's samples to a sheet's, by id wherever the sheet has ids."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from jsig.text.clinical_columns import is_unknown
from jsig.text.patients import PUBLIC_SAMPLE
from jsig.text.wording import counted, listed, warn

# cBioPortal's and Xena's
_PORTAL_COLUMNS = {"PATIENT_ID", "OS_MONTHS", "Overall Survival (Months)", "_PATIENT", "OS.time"}


def as_in_sheet(ids: Sequence[str], sheet: pd.DataFrame) -> list[Any]:
    """The sheet's id for each of `ids`, or None. Letter case counts only where it must."""
    exact = {str(known): known for known in sheet.index}
    folded = {text.casefold(): known for text, known in exact.items()}
    if len(folded) < len(exact):
        return [exact.get(given) for given in ids]
    taken = {given.casefold() for given in ids if given in exact}
    loose = {text: known for text, known in folded.items() if text not in taken}
    return [exact.get(given, loose.get(given.casefold())) for given in ids]


def count_in_sheet(ids: Sequence[str], sheet: pd.DataFrame | None) -> int:
    return 0 if sheet is None else len(set(as_in_sheet(ids, sheet)) - {None})


def warn_of(verb: str, names: Collection[Any], noun: str, reason: str) -> None:
    """As in "Left out 2 samples with no label: 'a', 'b'." With no names it says nothing."""
    if len(names):
        warn(f"{verb} {counted(len(names), noun)} {reason}: {listed(names)}.")


def join(
    x: pd.DataFrame, own: pd.DataFrame, sheet: pd.DataFrame, *, is_layer: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The samples that both have. Unmatched ids on both sides suggest a typing error.

    A layer is expected to lack some.
    """
    if not sheet.index.is_unique:
        repeated = sheet.index[sheet.index.duplicated()].unique()
        raise ValueError(f"Sample ids are repeated in the sample sheet: {listed(repeated)}.")
    matched = as_in_sheet(x.index.tolist(), sheet)
    only_matrix = [given for given, known in zip(x.index, matched, strict=True) if known is None]
    known = [sample for sample in matched if sample is not None]
    only_sheet = [] if is_layer and known else sheet.index.difference(known, sort=False).tolist()
    if only_matrix and only_sheet and not (known and _is_from_a_portal(sheet)):
        raise ValueError(
            f"Sample ids do not match. Only in the matrix: {listed(only_matrix)}. "
            f"Only in the sample sheet: {listed(only_sheet)}."
        )
    warn_of("Left out", only_matrix, "sample", "that the sample sheet lacks")
    warn_of("Left out", only_sheet, "sample", "that the matrix lacks")
    if only_matrix:
        x, own = x.drop(index=only_matrix), own.drop(index=only_matrix)
    index = pd.Index(known, name="sample")
    return x.set_axis(index), _side_by_side(sheet.loc[known], own, index)


def _is_from_a_portal(sheet: pd.DataFrame) -> bool:
    """Nobody typed these ids, and not every sample has every assay."""
    is_public = sheet.index.astype(str).map(PUBLIC_SAMPLE.fullmatch).notna().all()
    return is_public or bool(_PORTAL_COLUMNS.intersection(sheet.columns))


def join_by_position(
    x: pd.DataFrame, own: pd.DataFrame, sheet: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For a CLS file, the one kind of sheet that has no ids."""
    if len(sheet) != len(x):
        raise ValueError(f"The CLS file has {len(sheet)} labels, but the matrix {len(x)} samples.")
    return x, _side_by_side(sheet, own, x.index)


def _side_by_side(sheet: pd.DataFrame, own: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    """The sheet's columns, then those of the matrix's own notes that the sheet lacks."""
    taken = {str(name).casefold() for name in sheet.columns}
    rest = own[[name for name in own.columns if name.casefold() not in taken]]
    return pd.concat([sheet.set_axis(index), rest.set_axis(index)], axis=1)


def labelled(labels: pd.Series) -> pd.Series:
    """The labels that are known."""
    labels = labels.mask(is_unknown(labels))
    unknown = labels.index[labels.isna()]
    if len(unknown) == len(labels):
        raise ValueError(f"Column {labels.name!r} is empty for every sample.")
    warn_of("Left out", unknown, "sample", "with no label")
    return labels.dropna()
