"""Outcomes as users hold them, and how they become the arrays of a training set."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.numerics.batching import is_traced, numpy_for
from jsig.outcomes.continuous import Continuous
from jsig.outcomes.outcome import Outcome
from jsig.outcomes.survival import Survival
from jsig.outcomes.survival_curves import Times
from jsig.text.clinical_columns import (
    as_events,
    as_numbers,
    as_times,
    called,
    joined_by_id,
    require_whole_follow_up,
)
from jsig.text.wording import Decision

# Events at once, as a share of those at risk, at which Breslow's rule visibly shrinks the slopes.
_HEAVY_TIES = 0.05
_EFRON = Decision(
    "Many events share a time, so Cox models use Efron's rule for ties. In Python, a learner's "
    "ties= overrules this."
)
_FAR = 1000


class Coded(NamedTuple):
    """An outcome as a training set holds it."""

    y: Any
    names: Mapping[str, Any] = MappingProxyType({})  # fields of `Names`
    notes: tuple[str, ...] = ()


def far_centre(values: np.ndarray) -> float:
    """The mean of values so far from 0 that float32 would blur them, such as dates; else 0."""
    if not len(values) or abs(mean := float(values.mean())) <= _FAR * values.std():
        return 0.0
    return mean


class _Indexer(NamedTuple):
    take: Callable[[Any], Any]

    def __getitem__(self, rows: Any) -> Any:
        return self.take(rows)


class Observed:
    """Columns with an entry for each sample, as a pytree. NaN in the first marks an unknown.

    A subclass names its `outcome` and its `headings`, and is then a `y` that any verb takes.
    """

    outcome: ClassVar[type[Outcome]]
    headings: ClassVar[tuple[str, ...]]
    needs_all: ClassVar[bool] = False

    _columns: tuple[Any, ...]
    _samples: tuple[Any, ...] | None
    attrs: Mapping[Any, Any] = MappingProxyType({})  # of the Series that it was made from

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_node(cls, lambda y: (y._columns, y._samples), cls._of)

    def __init__(self, *columns: Any) -> None:
        self._keep(columns[0], *(own if is_traced(own) else np.asarray(own) for own in columns))

    @classmethod
    def _of(cls, samples: Any, columns: Any) -> Self:
        self = object.__new__(cls)
        self._columns, self._samples = tuple(columns), samples
        return self

    def columns(self) -> list[Any]:
        """Series, if it has ids."""
        return [self._column(at) for at in range(len(self.headings))]

    def is_unknown(self, columns: list[Any], trained: Any) -> Any:
        return numpy_for(columns).isnan(columns[0])

    def coded(self, columns: list[Any], is_known: Any, dtype: Any, trained: Any) -> Coded:
        """From its columns in the order of x. `trained` are the names that a signature fixed."""
        return Coded(self.outcome().of_columns(columns[0].astype(dtype), *columns[1:]))

    def _keep(self, given: Any, *columns: Any) -> None:
        if np.ndim(columns[0]) == 0:
            raise ValueError(
                f"jsig.{self.outcome.name} takes an entry for each sample, not {given!r}."
            )
        self._columns, self.attrs = columns, dict(getattr(given, "attrs", {}))
        self._samples = tuple(given.index.tolist()) if isinstance(given, pd.Series) else None

    @property
    def index(self) -> pd.Index | None:
        """The sample ids, if it was made from a Series."""
        if self._samples is None:
            return None
        return pd.Index(self._samples, name="sample", tupleize_cols=False)

    def _column(self, position: int) -> Any:
        column = self._columns[position]
        if self._samples is None or is_traced(column) or np.ndim(column) != 1:
            return column
        return pd.Series(np.asarray(column), self.index, name=self.headings[position])

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(self.headings, self._columns, strict=True)), self.index)

    def take(self, rows: Any, axis: int = 0) -> Self:
        """By position, as scikit-learn's splitters ask of what looks like a table."""
        return self[np.asarray(rows)]

    def __len__(self) -> int:
        return np.shape(self._columns[0])[-1]

    def __getitem__(self, rows: Any) -> Self:
        """By position or mask. `loc` takes ids."""
        if isinstance(rows, pd.Series) and self._samples is not None:
            return self.loc[rows]
        rows = rows if isinstance(rows, slice) or is_traced(rows) else np.atleast_1d(rows)
        if is_traced(rows):
            return self._of(None, (jnp.asarray(own)[..., rows] for own in self._columns))
        index = self.index
        samples = None if index is None else tuple(index[rows].tolist())
        taken = self._of(samples, (own[..., rows] for own in self._columns))
        taken.attrs = dict(self.attrs)
        return taken

    @property
    def iloc(self) -> Any:
        return self

    @property
    def loc(self) -> Any:
        return _Indexer(
            lambda ids: self[np.asarray(pd.Series(range(len(self)), self.index).loc[ids])]
        )

    def __repr__(self) -> str:
        if is_traced(self) or np.ndim(self._columns[0]) != 1:
            return f"<jsig.{self.outcome.name}, traced or batched>"
        return f"jsig.{self.outcome.name}\n{self.to_frame()!r}"


class SurvivalTimes(Observed):
    """Right-censored survival, as the `y` of any verb. A pytree.

    It has `time`, `event` and `index`, and rows can be taken with `y[mask]` or `y.loc[ids]`. The
    verbs leave out, and count, the patients whose time or event is unknown.

    Args:
        time: To the event or to the last follow-up, in any one unit. 0 is allowed.
        event: 1, true, yes, dead or `1:DECEASED` for an event; 0, false, no or alive if censored.
        event_value: The value, or values, that mark an event. All others count as censored.
    """

    outcome = Survival
    headings: ClassVar[tuple[str, ...]] = ("time", "event")

    def __init__(self, time: Any, event: Any, *, event_value: Any = None) -> None:
        if isinstance(time, pd.Series) and isinstance(event, pd.Series):
            event = joined_by_id(event, time.index, "event")
        if np.shape(time) != np.shape(event):
            raise ValueError(f"time has shape {np.shape(time)}, but event {np.shape(event)}.")
        times: Any = time.astype(float) if is_traced(time) else as_times(time)
        events: Any
        if not is_traced(event):
            events = as_events(event, event_value)
        elif event_value is None:
            events = event.astype(float)
            times = jnp.where(events * (1 - events) == 0, times, -1)  # which makes the result NaN
        else:
            events = jnp.where(jnp.isnan(event), jnp.nan, jnp.isin(event, jnp.asarray(event_value)))
        numpy: Any = jnp if is_traced((times, events)) else np
        if numpy is np and np.ndim(times) == 1:
            require_whole_follow_up(times, events, (called(time, "time"), called(event, "event")))
        named = time if isinstance(time, pd.Series) else event
        self._keep(named, numpy.where(numpy.isnan(events), np.nan, times), events == 1)

    def coded(self, columns: list[Any], is_known: Any, dtype: Any, trained: Any) -> Coded:
        y = super().coded(columns, is_known, dtype, trained).y
        if is_traced((y, is_known)):
            return Coded(y)
        if not y.event.any():
            raise ValueError(
                "No patient has an event, so there is no order to learn or to judge. If events are "
                "coded otherwise, name their value with event_value= (--event-value)."
            )
        is_heavy = trained is None and _has_heavy_ties(y, is_known)
        return Coded(y, {"has_heavy_ties": is_heavy}, (_EFRON,) * is_heavy)

    @property
    def time(self) -> Any:
        return self._column(0)

    @property
    def event(self) -> Any:
        return self._column(1)


def _has_heavy_ties(y: Times, is_known: Any) -> bool:
    times, events = np.unique(y.time[y.event & is_known], return_counts=True)
    followed = np.sort(y.time[is_known])
    at_risk = len(followed) - followed.searchsorted(times)
    return bool(np.average((events - 1) / at_risk, weights=events) >= _HEAVY_TIES)


class MeasuredValues(Observed):
    """A measured value, as the `y` of any verb. A pytree. A bare column of numbers means classes.

    It has `values` and `index`, and is otherwise like `jsig.survival`.
    """

    outcome = Continuous
    headings: ClassVar[tuple[str, ...]] = ("value",)

    def __init__(self, values: Any) -> None:
        if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0]
        self._keep(values, values.astype(float) if is_traced(values) else as_numbers(values, "y"))

    def coded(self, columns: list[Any], is_known: Any, dtype: Any, trained: Any) -> Coded:
        values, is_concrete = columns[0], not is_traced((columns, is_known))
        centre = trained.centre if trained else far_centre(values[is_known]) if is_concrete else 0.0
        y = (values - centre).astype(dtype)
        if is_concrete and len(y) > 1 and np.ptp(y) == 0:
            raise ValueError(f"The outcome is {values[0]:g} for every sample.")
        return Coded(y, {"centre": centre})

    @property
    def values(self) -> Any:
        return self._column(0)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._columns[0], dtype)
