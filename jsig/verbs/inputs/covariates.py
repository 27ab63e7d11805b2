"""Clinical columns as numbers: a measurement as it is, or a column for each further level."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from _plaintext.spelling import is_number
from jsig.numerics.batching import is_traced
from jsig.outcomes.observed import far_centre
from jsig.results.names import Covariate
from jsig.text.clinical_columns import (
    MINUS,
    NEGATIVE,
    as_numbers,
    folded,
    is_numeric,
    joined_by_id,
    with_signs_in_words,
)
from jsig.text.wording import Decision, counted, listed
from jsig.verbs.inputs.matrix import Matrix

MOST_COLUMNS = 100
_WIDEST_RATIO = 50


def as_covariates(
    given: Any, matrix: Matrix, known: tuple[Covariate, ...] | None = None, live: Any = None
) -> tuple[Any, tuple[Covariate, ...]]:
    """A row for each of the matrix's, NaN where unknown. `known` are those of a signature."""
    if known is not None and (given is None) != (not known):
        raise ValueError(
            f"The signature needs the covariates {listed((own.name for own in known), 20)}: give "
            "them as covariates= (or in --samples)."
            if known
            else "The signature was trained without covariates, so it takes none."
        )
    if given is None:
        return None, ()
    if is_traced(given):
        return _traced(given, matrix, known)
    table = _as_table(given, matrix, known)
    if known is None:
        is_known = np.ones(len(table), bool) if live is None or is_traced(live) else live
        known = tuple(_described(column[is_known]) for _, column in table.items())
        _require_room(known, int(is_known.sum()))
        table = table.where(np.broadcast_to(is_known[:, None], table.shape))
    columns = [_coded(table.iloc[:, position], own) for position, own in enumerate(known)]
    return np.column_stack(columns).astype(matrix.values.dtype), known


def _traced(
    given: Any, matrix: Matrix, known: tuple[Covariate, ...] | None
) -> tuple[Any, tuple[Covariate, ...]]:
    values = jnp.asarray(given, float)
    values = values[:, None] if values.ndim == 1 else values
    known = known or tuple(Covariate(f"covariate {at + 1}") for at in range(values.shape[1]))
    if values.shape != (len(matrix.values), len(known)) or any(own.levels for own in known):
        raise ValueError(
            "Under jit or vmap, covariates are numbers, with a row for each sample and a column "
            f"for each covariate. These have shape {values.shape}."
        )
    return values - np.array([own.centre for own in known]), known


def _as_table(given: Any, matrix: Matrix, known: tuple[Covariate, ...] | None) -> pd.DataFrame:
    rows = len(matrix.values)
    if isinstance(given, pd.Series) and known and rows == 1 and known[0].name in given.index:
        given = given.to_dict()  # one patient's row of a sheet
    if isinstance(given, Mapping):
        has_ids = any(isinstance(own, pd.Series) for own in given.values())
        table = pd.DataFrame(
            {name: [own] if np.ndim(own) == 0 else own for name, own in given.items()}
        )
    elif has_ids := isinstance(given, pd.Series | pd.DataFrame):
        table = pd.DataFrame(given)
    else:
        cells = np.asarray(given)
        if cells.ndim not in (1, 2) or (cells.dtype.kind == "U" and len(cells) != rows):
            raise ValueError(
                'covariates takes the columns themselves, such as sheet[["age", "grade"]], with a '
                "row for each sample."
            )
        table = pd.DataFrame(cells[None] if rows == 1 and cells.ndim == 1 else cells)
    if has_ids and matrix.samples is not None:
        positions = pd.Series(range(len(table)), table.index)
        table = table.iloc[joined_by_id(positions, matrix.samples, "covariates").to_numpy()]
    if len(table) != rows or not len(table.columns):
        raise ValueError(f"covariates has shape {table.shape}, but x has {rows} rows.")
    is_named = not isinstance(table.columns, pd.RangeIndex)
    names = [str(n) if is_named else f"covariate {n + 1}" for n in table.columns]
    if known is None or (not is_named and len(names) == len(known)):
        if len(set(names)) < len(names):
            raise ValueError(f"A covariate is given twice: {listed(names, 20)}.")
        return table.set_axis(names if known is None else [own.name for own in known], axis=1)
    places = {name.casefold(): at for at, name in enumerate(names)}
    places |= {name: at for at, name in enumerate(names)}
    found = {own.name: places.get(own.name, places.get(own.name.casefold())) for own in known}
    if absent := [name for name, place in found.items() if place is None]:
        raise ValueError(
            f"The covariates lack {listed(absent, 20)}. They have {listed(names, 20)}."
        )
    return table.iloc[:, np.array(list(found.values()))]


def _described(column: pd.Series) -> Covariate:
    name, column = str(column.name), with_signs_in_words(column)
    if is_numeric(column):
        numbers = pd.Series(as_numbers(column, name)).dropna()
        span, distinct = (float(numbers.min()), float(numbers.max())), numbers.nunique()
        covariate = Covariate(name, None, *span, far_centre(numbers.to_numpy()))
    else:
        cells = column.dropna().unique()
        in_order = (
            cells.sort_values() if hasattr(cells, "categories") else sorted(cells, key=_folded)
        )
        levels = {folded(cell): str(cell).strip() for cell in in_order[::-1]}
        first_seen = dict.fromkeys(own for own in map(folded, in_order) if own is not None)
        covariate, distinct = (
            Covariate(name, tuple(levels[own] for own in first_seen)),
            len(first_seen),
        )
    if distinct < 2:
        what = "the same for" if distinct else "unknown for"
        raise ValueError(f"The covariate {name!r} is {what} every patient. Leave it out.")
    return covariate


def on_covariates(known: tuple[Covariate, ...]) -> list[str]:
    """Where a word among numbers has made a column categorical."""
    notes: list[str] = []
    for own in known:
        words = [level for level in own.levels or () if not is_number(level)]
        if words and len(own.levels or ()) - len(words) > 1:
            notes.append(
                Decision(
                    f"The covariate {own.name!r} is taken as categorical, with the levels "
                    f"{listed(own.levels or (), 12)}, because of {listed(words)}. If that means "
                    "unknown, leave those cells empty, and the rest count as numbers."
                )
            )
    return notes


def beyond_range(clinical: np.ndarray, known: tuple[Covariate, ...]) -> dict[Covariate, np.ndarray]:
    """For each measurement, each row's 1 if well outside its range, or 2 if most are tenfold."""
    found, starts = {}, np.cumsum([0, *(len(own.columns) for own in known)])
    for own, values in zip(known, clinical.T[starts[:-1]].astype(float), strict=True):
        if own.low is None or own.high is None:
            continue
        values = values + own.centre
        is_outside = np.maximum(own.low - values, values - own.high) > (own.high - own.low) / 2
        # Years given for days lie just above 0, and so within half the range of its lower end.
        factor = values / own.high if own.high > 0 else np.zeros(len(values))
        if 0 < own.high / _WIDEST_RATIO <= own.low:
            factor = np.fmax(own.low / np.where(values > 0, values, np.nan), factor)
        # A unit is the whole batch's. One extreme patient among ordinary ones is only extreme.
        is_other_unit = 2 * (factor > 10).sum() > (~np.isnan(values)).sum()
        found[own] = np.where(is_other_unit & ~np.isnan(values), 2, is_outside | (factor > 2))
    return found


def _folded(cell: Any) -> str:
    return folded(cell) or ""


def _require_room(covariates: tuple[Covariate, ...], samples: int) -> None:
    columns, most = sum(len(own.columns) for own in covariates), min(MOST_COLUMNS, samples // 2)
    if columns > most:
        widest = max(covariates, key=lambda own: len(own.columns))
        cause = ""
        if widest.levels:
            cause = f" {widest.name!r} has {len(widest.levels)} levels: {listed(widest.levels)}."
        raise ValueError(
            f"The covariates take {counted(columns, 'coefficient')}, none of them penalized. The "
            f"limit is {MOST_COLUMNS}, and half the samples.{cause}"
        )


def _coded(column: pd.Series, covariate: Covariate) -> np.ndarray:
    if covariate.levels is None:
        if column.dtype.kind not in "mM":
            column = column.astype(object).where(column.notna(), np.nan)
            column = column.map(
                lambda cell: int(cell) if isinstance(cell, bool | np.bool_) else cell
            )
        return as_numbers(column, covariate.name) - covariate.centre
    if NEGATIVE in covariate.levels:
        column = column.astype(object).mask(column.astype(str).str.strip().isin(MINUS), NEGATIVE)
    levels, cells = [folded(own) for own in covariate.levels], [folded(own) for own in column]
    if unknown := [str(own) for own in column.unique() if folded(own) not in (*levels, None)]:
        raise ValueError(
            f"The covariate {covariate.name!r} has {listed(unknown)}, which no training patient "
            f"had. Its levels: {listed(covariate.levels, 20)}. An empty cell is imputed."
        )
    return np.array(
        [[np.nan if own is None else own == level for level in levels[1:]] for own in cells], float
    )
