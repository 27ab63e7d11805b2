"""Values with one entry for each sample: labels, groups, batches and weights."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.numerics.batching import is_traced
from jsig.outcomes.labels import traced_integers
from jsig.text.clinical_columns import joined_by_id, require_distinct
from jsig.text.wording import counted
from jsig.verbs.inputs.matrix import Matrix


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


def id_codes(values: Any, what: str) -> Any:
    """Integer codes for group or batch ids of any type."""
    if is_traced(values):
        return traced_integers(values, what)
    codes, distinct = pd.factorize(values)
    require_distinct(distinct, what)
    return codes.astype(np.int32)
