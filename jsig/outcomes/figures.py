"""What an outcome's results say: its metrics, declared once for text, tables, JSON and pages."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jsig.numerics.batching import is_traced
from jsig.numerics.pooling import IDENTITY, Link, Pooled
from jsig.outcomes.measures import Measure, gain, log_limits, share_limits
from jsig.text.wording import plain

Interval = tuple[float, float]


class Metric(NamedTuple):
    """A figure that results of an outcome show.

    Its value is the attribute `name` of the outcome's `Figures`, or else that of `measure`.

    Attributes:
        name: As an attribute of results, a key in JSON, and a value of `metric=`.
        label: As it is printed.
        gloss: What it means in a few words; or a function of the `Figures` that tells.
        measure: From the `Figures`, each patient's part in it. With that, learners can be compared.
        higher_is_better: Which way the comparison goes.
        is_headline: Whether tables of several results have it.
        is_by_batch: Whether the table of batches has it.
        needs_probabilities: Whether it takes calibrated scores, which may cost further fits.
        digits: Its format.
        link: The scale on which cohorts are pooled.
    """

    name: str
    label: str
    gloss: str | Callable[[Any], str] = ""
    measure: Callable[[Any], Measure] | None = None
    higher_is_better: bool = False
    is_headline: bool = False
    is_by_batch: bool = False
    needs_probabilities: bool = False
    digits: str = ".3f"
    link: Link = IDENTITY

    def shown(self, estimate: float, interval: Interval | None = None) -> str:
        if np.isnan(estimate):
            return "undefined"
        digits = f"z{self.digits}" if self.digits.startswith(".") else self.digits  # no -0.000
        ends = interval and not np.isnan(interval[0]) and [f"{end:{digits}}" for end in interval]
        return f"{estimate:{digits}}" + (f" (95% CI {ends[0]} to {ends[1]})" if ends else "")


WITHHELD = Metric("unknown", "called unknown", "calls withheld; the other figures include them")


class Row(NamedTuple):
    """A metric as one result has it."""

    metric: Metric
    estimate: float
    interval: Interval | None
    gloss: str


def as_written(value: Any) -> Any:
    """A value as it was typed: 0.1, not the float32 0.10000000149."""
    if is_traced(value):
        return value
    array = np.asarray(value)
    array = array.astype(str).astype(float) if array.dtype == np.float32 else array
    return array if array.ndim else plain(array)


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
    """A figure that the data leave undefined, or infinite, is None."""
    if hasattr(value, "_asdict") or isinstance(value, dict):
        told = value if isinstance(value, dict) else value._asdict()
        return {name: for_json(own) for name, own in told.items()}
    if isinstance(value, tuple | list):
        return None if None in (ends := list(map(for_json, value))) else ends
    return None if isinstance(value, float) and not np.isfinite(value) else value


def with_nones(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna() & ~table.isin([np.inf, -np.inf]), None)


class Figures:
    """An outcome's figures for one result, which shows the public members as its own."""

    def __init__(self, result: Any) -> None:
        self._result, self._tally, self._names = result, result._tally, result._names
        self._outcome = self._names.outcome

    @property
    def interval(self) -> Any:
        return self._with_limits(self.measure()).interval

    @property
    def predictions(self) -> pd.DataFrame:
        return self._tests(predicted=self._tally.held_out.scores[..., 0])

    @functools.cached_property
    def held_out(self) -> Any:
        """What the outcome's `held_out` gave, with a leading axis over repeats."""
        return jax.device_get(self._tally.held_out)

    def measure(self, name: str | None = None) -> Measure:
        return self._outcome.metric(name).measure(self)

    def _with_limits(self, measure: Measure) -> Measure:
        """Unless it has its own: Wilson's for what a share leaves of 1, else on a log scale."""
        is_share = measure.scale.is_complement and 0 <= measure.loss <= 1
        limits = share_limits if is_share else log_limits
        return (
            measure
            if measure.limits
            else measure.with_limits(limits, len(measure.part), self._inflation)
        )

    def metrics(self) -> tuple[Metric, ...]:
        """Those of the outcome's that this result has."""
        return (*self._outcome.metrics, *[WITHHELD] * (self._result._withheld is not None))

    @property
    def unknown(self) -> float | None:
        sets = self._result._sets
        return self._share_of_tests(self._result._withheld if sets is None else sets[..., -1])

    def _share_of_tests(self, happened: Any) -> float | None:
        if happened is None:
            return None
        tested = self._tally.held_out.fold >= 0
        return as_number((happened & tested).sum(axis=(-2, -1)) / tested.sum(axis=(-2, -1)))

    def row(self, metric: Metric) -> Row:
        gloss = metric.gloss(self) if callable(metric.gloss) else metric.gloss
        if pooled := self._pooled(metric):
            gloss = f"{gloss}, pooled over {pooled.cohorts} cohorts".removeprefix(", ")
            return Row(metric, pooled.estimate, pooled.interval, gloss)
        if metric.measure and not hasattr(type(self), metric.name):
            measure = self._with_limits(metric.measure(self))
            return Row(metric, measure.estimate, measure.interval, gloss)
        interval = getattr(self, self.interval_key(metric), None)
        return Row(metric, getattr(self, metric.name), interval, gloss)

    def _pooled(self, metric: Metric) -> Pooled | None:
        return self._result._headline if metric == self._outcome.metric() else None

    def loss(self, name: str | None = None) -> float:
        """A metric as it is reported, but turned so that less is better."""
        metric = self._outcome.metric(name)
        if pooled := self._pooled(metric):
            return 1 - pooled.estimate if metric.higher_is_better else pooled.estimate
        return self.measure(name).loss

    def rows(self) -> list[Row]:
        return [row for row in map(self.row, self.metrics()) if row.estimate is not None]

    def interval_key(self, metric: Metric) -> str:
        return "interval" if metric == self._outcome.metric() else f"{metric.name}_interval"

    def to_dict(self) -> dict[str, Any]:
        told = {}
        for metric, estimate, interval, _ in map(self.row, self.metrics()):
            told[metric.name] = for_json(estimate)
            if interval or hasattr(type(self), self.interval_key(metric)):
                known = told[metric.name] is not None
                told[self.interval_key(metric)] = for_json(interval) if known else None
        return told

    def gain_over(self, other: "Figures") -> tuple[float, float]:
        """In the main metric, with its standard error."""
        estimate, spread = gain(self.measure(), other.measure(), self._inflation)
        return other.loss() - self.loss() if self._result._headline else estimate, spread

    def wrong_calls(self, metric: str) -> np.ndarray | None:
        """(repeats, rows), if the metric counts them. Its differences are then tested by fold."""
        return None

    def tables(self) -> dict[str, pd.DataFrame]:
        """By caption: what is printed under the metrics."""
        return {}

    def remarks(self) -> list[str]:
        """What a reader of the figures could otherwise miss."""
        return []

    def null_model(self) -> tuple[float, str] | None:
        """The main metric of a model that knows nothing, and a sentence that says so."""
        return None

    def calibration_in_the_large(self) -> tuple[str, float, float, Interval] | None:
        """What is compared, its mean prediction, what was observed, and the interval of that."""
        return None

    def composition(self) -> str:
        """The cohort's outcomes in a few words, for the methods."""
        return ""

    def methods(self) -> list[str]:
        """How the figures and their intervals were found."""
        if self._result.error_kind == "conditional":
            return []
        return [
            f"Confidence intervals take {float(self._inflation):.2g} times the variance between "
            f"{self._names.unit}s, as held-out errors are correlated."
        ]

    @property
    def _inflation(self) -> Any:
        return on_host([self._tally.inflation])[0]

    @functools.cached_property
    def _counts_in(self) -> np.ndarray:
        """(repeats, rows): which rows stand for a tested patient and outcome."""
        return np.asarray(self._tally.held_out.counts)

    @functools.cached_property
    def _visits(self) -> np.ndarray:
        """How many outcomes each tested patient has."""
        is_counted, groups = self._counts_in.any(axis=0), self._result._groups
        patient = np.arange(len(is_counted)) if groups is None else np.asarray(groups)
        return np.unique(patient[is_counted], return_counts=True)[1]

    @property
    def _visitors(self) -> np.ndarray | None:
        """Each row's patient, if some patient has several outcomes."""
        return np.asarray(self._result._groups) if (self._visits > 1).any() else None

    @property
    def _unit(self) -> str:
        """What its tables count."""
        return self._names.unit if self._visitors is None else "sample"

    @functools.cached_property
    def _tested(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that ever count, in order of their patients, and where each patient starts."""
        rows, groups = np.flatnonzero(self._counts_in.any(axis=0)), self._result._groups
        patient = rows if groups is None else np.asarray(groups)[rows]
        order = patient.argsort(kind="stable")
        return rows[order], np.unique(patient[order], return_index=True)[1]

    def by_patient(self, per_row: Any) -> np.ndarray:
        """Totals over repeats and over each tested patient's counted rows."""
        rows, starts = self._tested
        totals = np.where(self._counts_in, per_row, 0).sum(axis=0, dtype=float)
        return np.add.reduceat(totals[rows], starts)

    def _tests(self, **columns: Any) -> pd.DataFrame:
        """A row for each test of a sample. Each column comes with the axes (repeats, rows)."""
        fold = np.asarray(self._tally.held_out.fold)
        repeat, row = np.nonzero(fold >= 0)
        samples = self._names.sample_index(fold.shape[1])[row]
        columns |= {} if self._result._withheld is None else {"unknown": self._result._withheld}
        own = {name: np.asarray(values)[repeat, row] for name, values in columns.items()}
        return pd.DataFrame({"sample": samples, "repeat": repeat, "fold": fold[repeat, row]} | own)
