"""Named results. Scalars are floats, or arrays under a trace; tables need concrete values."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import jax
import numpy as np
import pandas as pd

from jsig.core.component import Range
from jsig.core.contracts import Learner
from jsig.core.plans import Folds, LeaveOneBatchOut
from jsig.numerics.batching import is_traced
from jsig.numerics.intervals import NORMAL_975
from jsig.outcomes.measures import gain, refitting_spread
from jsig.outcomes.outcome import Tally
from jsig.outcomes.survival_curves import require_risk_groups
from jsig.results.batches import by_batch
from jsig.results.class_figures import ClassFigures
from jsig.results.estimates import nogueira_index
from jsig.results.figures import for_json, with_nones
from jsig.results.names import Names
from jsig.results.remarks import MISCALIBRATED, on_calibration
from jsig.results.signature import as_written
from jsig.results.summaries import describe_cross_validation, describe_test_set
from jsig.results.survival_figures import SurvivalFigures
from jsig.results.value_figures import ValueFigures

_STATIC = {"static": True}
_FIGURES = {"classes": ClassFigures, "survival": SurvivalFigures, "continuous": ValueFigures}


class AddedValue(NamedTuple):
    estimate: float
    interval: tuple[float, float]
    measure: str


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Performance:
    """How well held-out patients were predicted. Replicates count once.

    It has the figures of its own outcome: `error` and its kin for classes, `concordance` for
    survival, `rmse` and `r2` for a value.

    Attributes:
        notes: What jsig decided unasked, and anything that qualifies the figures.
        error_kind: "conditional" for one signature on a test set, and "unconditional" for a
            learner under resampling, which averages over the signatures of many training sets.
        clinical: Given covariates, their result alone, on the same patients and folds.
    """

    error_kind: ClassVar[str] = "conditional"

    _tally: Tally
    _names: Names = dataclasses.field(metadata=_STATIC)
    notes: tuple[str, ...] = dataclasses.field(default=(), metadata=_STATIC)
    # Where `_tally` holds margins or a rule's scores: that of probabilities, or how to get it.
    _calibrated: Tally | None = None
    _calibrate: Callable[[], Tally] | None = dataclasses.field(default=None, metadata=_STATIC)
    _rows: Any = None  # the training set, without its features
    # For survival: a signature's baseline, or each fit's scores of its training rows.
    _reference: Any = None
    _horizon: float | None = dataclasses.field(default=None, metadata=_STATIC)
    _risk_groups: int = dataclasses.field(default=2, metadata=_STATIC)
    clinical: "Performance | None" = None
    _sets: Any = None  # (repeats, rows, classes + 1), from `conformal`

    @property
    def _groups(self) -> Any:
        return self._rows.groups

    @property
    def _probability_tally(self) -> Tally:
        return self._calibrate() if self._calibrate else self._calibrated or self._tally

    @functools.cached_property
    def _figures(self) -> Any:
        return _FIGURES[self.outcome](self)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @property
    def outcome(self) -> str:
        """What was predicted: "classes", "survival" or "continuous"."""
        return self._names.kind

    @property
    def n_patients(self) -> int:
        """Samples, with those that share a group and an outcome counted once."""
        return int(self._tally.patients)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the error, the concordance or the RMSE.

        It counts patients: all for a test set, half for cross-validation and a quarter for
        leave-one-out, but never more than were held out. For the error it is Wilson's.
        """
        return self._figures.interval

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each sample and repeat: its fold, its outcome and its patient's prediction."""
        return self._figures.predictions

    @property
    def added_value(self) -> AddedValue | None:
        """Given covariates, what the features add: its `estimate`, 95% `interval` and `measure`.

        That is the fall in the error or the RMSE, or the rise in concordance, from `clinical`.
        """
        if self.clinical is None:
            return None
        own = self._figures._measure()

        estimate, spread = gain(own, self.clinical._figures._measure(), self._figures._inflation)
        if self.outcome == "continuous":
            inflation = self._figures._inflation
            of_root = own.estimate * refitting_spread(len(own.part), inflation) / 2
            spread = float(np.sqrt(spread**2 + inflation * of_root**2))
        reach = NORMAL_975 * spread
        return AddedValue(estimate, (estimate - reach, estimate + reach), self._main[0])

    @property
    def by_batch(self) -> pd.DataFrame:
        """Given `batch`, the main figure and its 95% interval in each batch or cohort.

        Under `leave_one_batch_out`, each row is an external test of the fit on all the others.
        """
        return by_batch(self)

    def at(self, horizon: float | None = None, *, risk_groups: int | None = None) -> Self:
        """For survival: this result at another horizon, or with 2, 3 or 4 risk groups."""
        if self.outcome != "survival":
            raise ValueError("A horizon and risk groups are for survival alone.")
        if horizon is not None:
            horizon = Range(0).checked(horizon, "horizon")
        groups = self._risk_groups if risk_groups is None else len(require_risk_groups(risk_groups))
        moved = dataclasses.replace(
            self,
            _horizon=self._horizon if horizon is None else horizon,
            _risk_groups=groups,
            clinical=self.clinical and self.clinical.at(horizon, risk_groups=groups),
        )
        _ = moved.horizon  # which refuses one beyond the follow-up
        if self.error_kind != "conditional":
            return moved
        notes = tuple(own for own in self.notes if not own.startswith(MISCALIBRATED))
        return dataclasses.replace(moved, notes=notes + on_calibration(moved))

    @property
    def _main(self) -> tuple[str, float]:
        name = self._names.outcome.measure
        return name, getattr(self, name)

    def to_frame(self) -> pd.DataFrame:
        """The scalar metrics as one row."""
        metrics, (low, high) = self._figures._scalars(), self.interval
        del metrics["interval"]
        first = dict([self._main]) | {"interval_low": low, "interval_high": high}
        row = first | metrics | {"n_patients": self.n_patients}
        if self.clinical is not None and (added := self.added_value) is not None:
            ends = dict(zip(("added_value_low", "added_value_high"), added.interval, strict=True))
            row |= {"clinical": self.clinical._main[1], "added_value": added.estimate} | ends
        return pd.DataFrame([row])

    def to_dict(self) -> dict[str, Any]:
        """The metrics, ready for JSON. One that the data leave undefined is None."""
        told = {name: for_json(value) for name, value in self._figures._scalars().items()}
        told |= {"n_patients": self.n_patients, "outcome": self.outcome}
        told |= {"error_kind": self.error_kind, **self._figures._details()}
        if self.clinical is not None and (added := self.added_value) is not None:
            told["clinical"] = self.clinical.to_dict()
            told["added_value"] = {name: for_json(own) for name, own in added._asdict().items()}
        if self._shows_batches:
            told["batches"] = with_nones(self.by_batch.rename(index=str)).to_dict("index")
        return told | {"notes": list(self.notes)}

    @property
    def _shows_batches(self) -> bool:
        return bool(self._names.batches)

    def _describe(self) -> str:
        return describe_test_set(self)

    def __repr__(self) -> str:
        if is_traced(self._tally) or np.ndim(self._tally.patients):
            return f"<{type(self).__name__}, traced or batched>"
        return self._describe()


def _figure(result: Performance, name: str) -> Any:
    if name not in vars(type(result._figures)):
        raise AttributeError(
            f"The outcome is {result.outcome}, so this result has no {name!r}. Its main figure is "
            f"{result._names.outcome.measure!r}."
        )
    return getattr(result._figures, name)


def _shown(name: str) -> Any:
    """A member of the outcomes' figures as a result's own: `result.error`."""
    members = [vars(kind)[name] for kind in _FIGURES.values() if name in vars(kind)]
    if inspect.isfunction(members[0]):
        return functools.wraps(members[0])(lambda self, *a, **k: _figure(self, name)(*a, **k))
    doc = "\n\n".join(inspect.cleandoc(own.__doc__) for own in members if own.__doc__)
    return property(lambda self: _figure(self, name), doc=doc or None)


for _name in dict.fromkeys(name for kind in _FIGURES.values() for name in vars(kind)):
    if not _name.startswith("_") and not hasattr(Performance, _name):
        setattr(Performance, _name, _shown(_name))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossValidation(Performance):
    """A learner's `Performance`, and what it did in each fold."""

    error_kind: ClassVar[str] = "unconditional"

    learner: Learner
    plan: Any = dataclasses.field(metadata=_STATIC)
    _folds: Folds
    _choices: dict[str, Any]
    _times_used: Any
    _key: Any  # as raw integers

    @property
    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The positions of each fold's training and test rows, as `jsig.splits` takes them."""
        rows = np.arange(self._folds.test.shape[-1])
        folds = zip(*jax.device_get(self._folds).flat(), strict=True)
        return [(rows.repeat(train.astype(int)), rows[test]) for train, test in folds if test.any()]

    @property
    def choices(self) -> pd.DataFrame:
        """For each outer fold, the values chosen and the number of features used."""
        is_real = np.asarray(self._folds.test).any(axis=-1)
        index = pd.MultiIndex.from_arrays(np.nonzero(is_real), names=["repeat", "fold"])
        # Under a trace, folds that test nothing are run too.
        columns = {
            name: as_written(values)[is_real.ravel() if len(values) > len(index) else ...]
            for name, values in sorted(self._choices.items(), key=lambda c: c[0] == "features")
        }
        return pd.DataFrame(columns, index)

    @property
    def selection_frequency(self) -> pd.Series:
        """The share of outer folds whose classifier used each feature, highest first."""
        share = np.asarray(self._times_used) / int(self._tally.folds)
        frequency = pd.Series(share, self._names.feature_index(len(share)), name="frequency")
        return frequency.sort_values(ascending=False, kind="stable")

    @property
    def stability(self) -> float | None:
        """Nogueira's index: 1 if all folds use the same features, about 0 for random choices.

        Folds share most of their patients, so a new cohort would agree less. It is None for one
        fold, and if no feature is ever left out or none is ever used.
        """
        return nogueira_index(self._times_used, int(self._tally.folds))

    @property
    def _shows_batches(self) -> bool:
        return isinstance(self.plan, LeaveOneBatchOut) and bool(self._names.batches)

    def _describe(self) -> str:
        return describe_cross_validation(self)
