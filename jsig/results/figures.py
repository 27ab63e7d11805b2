"""What a result says depends on its outcome. This is what the outcomes' figures share."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from jsig.numerics.batching import is_traced
from jsig.outcomes.measures import Measure
from jsig.results.wording import metric_for


def as_number(value: Any) -> Any:
    return value if is_traced(value) or np.ndim(value) else float(value)


def share_of(part: Any, whole: Any) -> Any:
    """NaN where there is nothing to take a share of."""
    with np.errstate(invalid="ignore"):
        return np.divide(part, whole) if not is_traced((part, whole)) else part / whole


def on_host(tree: Any) -> Any:
    """In float64, unless it is traced."""
    return tree if is_traced(tree) else [np.asarray(part, float) for part in tree]


def for_json(value: Any) -> Any:
    """A figure that the data leave undefined is None."""
    if isinstance(value, tuple | list):
        return None if None in (ends := list(map(for_json, value))) else ends
    return None if isinstance(value, float) and np.isnan(value) else value


def with_nones(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna(), None)


class Figures:
    """A `Performance` shows the public members of its outcome's subclass as its own."""

    def __init__(self, result: Any) -> None:
        self._result, self._tally, self._names = result, result._tally, result._names

    def _measures(self) -> dict[str, Callable[[], Measure]]:
        """How to get each figure by which learners may be compared, the main one first."""
        raise NotImplementedError

    def _scalars(self) -> dict[str, Any]:
        """The main figure, its `interval`, and the others."""
        raise NotImplementedError

    def _details(self) -> dict[str, Any]:
        """What JSON holds besides."""
        return {}

    def _measure(self, name: str | None = None) -> Measure:
        known, name = self._measures(), metric_for(self._names.kind, name)
        if name not in known:
            raise ValueError(f"With more than two classes, {name} needs positive= (--positive).")
        return known[name]()

    @property
    def _inflation(self) -> Any:
        return on_host([self._tally.inflation])[0]

    @functools.cached_property
    def _counts_in(self) -> np.ndarray:
        """(repeats, rows): which rows stand for a tested patient and outcome."""
        return np.asarray(self._tally.held_out.counts)

    @functools.cached_property
    def _tested(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that ever count, in order of their patients, and where each patient starts."""
        rows, groups = np.flatnonzero(self._counts_in.any(axis=0)), self._result._groups
        patient = rows if groups is None else np.asarray(groups)[rows]
        order = patient.argsort(kind="stable")
        return rows[order], np.unique(patient[order], return_index=True)[1]

    def _by_patient(self, per_row: Any) -> np.ndarray:
        """Totals over repeats and over each tested patient's counted rows."""
        rows, starts = self._tested
        totals = np.where(self._counts_in, per_row, 0).sum(axis=0, dtype=float)
        return np.add.reduceat(totals[rows], starts)

    def _tests(self, **columns: Any) -> pd.DataFrame:
        """A row for each test of a sample. Each column comes with the axes (repeats, rows)."""
        fold = np.asarray(self._tally.held_out.fold)
        repeat, row = np.nonzero(fold >= 0)
        samples = self._names.sample_index(fold.shape[1])[row]
        own = {name: np.asarray(values)[repeat, row] for name, values in columns.items()}
        return pd.DataFrame({"sample": samples, "repeat": repeat, "fold": fold[repeat, row]} | own)
