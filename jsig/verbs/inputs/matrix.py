"""A table or array of features, as numbers with names."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.numerics.batching import is_traced
from jsig.results.annotation import carried_by
from jsig.text.limits import kept_apart, require_size
from jsig.text.wording import counted, listed, plain
from jsig.verbs.inputs.annotated import as_table, is_anndata


class Matrix(NamedTuple):
    values: Any
    samples: pd.Index | None = None
    features: pd.Index | None = None
    annotation: str | None = None

    def sample_name(self, row: int) -> str:
        return f"row {row}" if self.samples is None else f"sample {plain(self.samples[row])!r}"

    def locate(self, cells: np.ndarray) -> str:
        """Name the first of some cells, and count them."""
        row, column = np.unravel_index(cells.argmax(), cells.shape)
        feature = f"column {column}"
        if self.features is not None:
            feature = f"feature {plain(self.features[int(column)])!r}"
        others = int(cells.sum()) - 1
        more = f" (and {counted(others, 'other value')})" if others else ""
        return f"{self.sample_name(int(row))}, {feature}{more}"


def as_matrix(x: Any) -> Matrix:
    """Samples in rows, in JAX's default precision. NaN means missing; infinity is refused."""
    x = as_table(x) if is_anndata(x) else x
    table = x if isinstance(x, pd.DataFrame) else None
    if table is None and not is_traced(x):
        x = x.toarray() if hasattr(x, "toarray") else np.asarray(x)
    if x.ndim != 2 or 0 in x.shape:
        hint = (
            " For raw spectra, pass spectra.source(x)."
            if x.ndim == 1 and x.dtype.kind in "OU"
            else ""
        )
        raise ValueError(
            f"x must be a matrix of samples by features, but its shape is {x.shape}.{hint}"
        )
    require_size(*x.shape)
    if is_traced(x):
        return Matrix(x.astype(float))

    samples, features = (None, None) if table is None else (table.index, kept_apart(table.columns))
    matrix = Matrix(_as_floats(x), samples, features, carried_by(x))
    # Squares of larger values, summed, would overflow.
    limit = float(np.finfo(matrix.values.dtype).max) ** 0.4
    if max(np.fmax.reduce(matrix.values, None), -np.fmin.reduce(matrix.values, None)) > limit:
        raise ValueError(
            f"x is infinite or too large (beyond {limit:.0e}) at "
            f"{matrix.locate(np.abs(matrix.values) > limit)}. Correct the value, or mark it as "
            "missing with NaN and impute it."
        )
    return matrix


def _as_floats(x: Any) -> np.ndarray:
    dtype = jnp.result_type(float)
    try:
        with np.errstate(over="ignore"):
            values = np.asarray(x)
            if values.dtype.kind not in "biuf":
                if values.dtype.kind in "cmM":
                    raise TypeError
                values = np.where(pd.isna(values), np.nan, values.astype(object))
            return np.ascontiguousarray(values, dtype)
    except (TypeError, ValueError):
        table = pd.DataFrame(x).infer_objects()
        columns = [name for name, kind in table.dtypes.items() if kind.kind not in "biuf"]
        raise ValueError(
            f"x must hold real numbers only, but these columns hold something else: "
            f"{listed(columns)}. Drop label and annotation columns from x."
        ) from None
