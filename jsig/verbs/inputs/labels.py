"""Values with one entry for each sample: labels, groups, batches and weights."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.numerics.batching import is_traced
from jsig.results.wording import counted, listed, plain
from jsig.verbs.inputs.doubts import require_distinct
from jsig.verbs.inputs.matrix import Matrix
from jsig.verbs.inputs.positive import told_positive


def named_by(y: Any, matrix: Matrix) -> Matrix:
    """An array's rows take the ids of labels that have some, so that groups can be joined."""
    is_table = isinstance(y, pd.DataFrame)
    if (
        not is_table
        and matrix.samples is None
        and isinstance(getattr(y, "index", None), pd.Index)
        and len(y) == len(matrix.values)
    ):
        return matrix._replace(samples=y.index)
    return matrix


def per_sample(values: Any, matrix: Matrix, what: str, needed: Any = True) -> Any:
    """`values` in the order of the matrix's rows: a Series by id, anything else by position.

    None may be missing in the rows that are `needed`.
    """
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, dict):
        values = pd.Series(values)
    if isinstance(values, pd.Series) and matrix.samples is not None:
        values = joined_by_id(values, matrix.samples, what)
    if isinstance(values, list | tuple) and not is_traced(values):
        values = pd.Series(values).to_numpy()
    values = jnp.asarray(values) if is_traced(values) else np.asarray(values)

    rows, columns = matrix.values.shape
    if values.ndim != 1:
        raise ValueError(f"{what} must have one entry for each sample, not shape {values.shape}.")
    if len(values) != rows:
        hint = " Samples belong in rows: transpose x." if len(values) == columns else ""
        raise ValueError(f"{what} has {len(values)} entries, but x has {rows} rows.{hint}")
    if not is_traced(values):
        absent = pd.isna(values) | (pd.Series(values, dtype=object) == "").to_numpy()
        absent &= True if is_traced(needed) else needed
        if absent.any():
            raise ValueError(
                f"{what} is missing for {counted(int(absent.sum()), 'sample')}, the first being "
                f"{matrix.sample_name(int(absent.argmax()))}. Fill it in, or leave those out."
            )
    return values


def joined_by_id(values: pd.Series, samples: pd.Index, what: str) -> pd.Series:
    if values.index.equals(samples):
        return values
    for ids, owner in [(samples, "x"), (values.index, what)]:
        if not ids.is_unique:
            raise ValueError(
                f"{what} is joined to the samples by id, but ids are repeated in {owner}: "
                f"{listed(ids[ids.duplicated()].unique())}."
            )
    unmatched = samples.difference(values.index, sort=False)
    if len(unmatched):
        spare = values.index.difference(samples, sort=False)
        instead = f"; it has {listed(spare)} instead" if len(spare) else ""
        raise ValueError(
            f"{what} is joined to the samples by id, and has no entry for {listed(unmatched)}"
            f"{instead}. To match by position, pass an array."
        )
    return values.loc[samples]


def id_codes(values: Any, what: str) -> Any:
    """Integer codes for group or batch ids of any type."""
    if is_traced(values):
        return traced_integers(values, what)
    codes, distinct = pd.factorize(values)
    require_distinct(distinct, what)
    return codes.astype(np.int32)


def traced_integers(values: Any, what: str) -> Any:
    if values.dtype.kind not in "biu":
        raise TypeError(f"Under jit or vmap, {what} must be integers, not {values.dtype}.")
    return values.astype(int)


def classes_of(labels: np.ndarray) -> tuple[Any, ...]:
    distinct = [plain(label) for label in pd.Index(labels, tupleize_cols=False).unique()]
    try:
        return tuple(sorted(distinct))
    except TypeError:
        return tuple(sorted(distinct, key=repr))


def class_codes(labels: Any, classes: tuple[Any, ...]) -> Any:
    if is_traced(labels):
        return traced_integers(labels, "labels").astype(jnp.int32)
    code_of = {label: code for code, label in enumerate(classes)}
    given = [plain(label) for label in pd.Index(labels, tupleize_cols=False)]
    unknown = dict.fromkeys(label for label in given if label not in code_of)
    if unknown:
        raise ValueError(
            f"The labels {listed(unknown)} are not among the classes {listed(classes, 20)}."
        )
    return np.array([code_of[label] for label in given], np.int32)


def positive_code(positive: Any, classes: tuple[Any, ...]) -> int | None:
    """The disease class: the one named, else of two the one whose name tells, or the later."""
    if positive is None:
        told = told_positive(classes)
        return told if told is not None or len(classes) != 2 else 1
    for spell in (lambda label: label, str, lambda label: str(label).casefold()):
        matches = [code for code, label in enumerate(classes) if spell(label) == spell(positive)]
        if len(matches) == 1:
            return matches[0]
    raise ValueError(f"The positive class {positive!r} is not one of {listed(classes, 20)}.")
