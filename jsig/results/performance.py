"""Named results. Scalars are floats, or arrays under a trace; tables need concrete values."""

import dataclasses
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.combinators.costs import ExpectedCost
from jsig.core.component import Range
from jsig.core.contracts import Learner
from jsig.core.plans import Folds
from jsig.numerics.batching import is_traced
from jsig.outcomes.class_metrics import ClassMetrics, as_number, share_of
from jsig.outcomes.outcome import Tally
from jsig.results.estimates import nogueira_index
from jsig.results.names import Names
from jsig.results.signature import as_written
from jsig.results.summaries import describe_cross_validation, describe_test_set

_STATIC = {"static": True}


class PredictiveValues(NamedTuple):
    positive: float
    negative: float


def pair_error(confusion: np.ndarray, names: Names, kind: str) -> pd.DataFrame:
    """The share of each tested class that was taken for each other class."""
    sizes = confusion.sum(axis=1, keepdims=True)
    shares = share_of(confusion * (1 - np.eye(len(confusion))), sizes)
    taken_for = names.class_index(f"{kind} error: taken for")
    return pd.DataFrame(shares, names.class_index("true"), taken_for)[sizes[:, 0] > 0]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Performance:
    """How well held-out patients were classified. Replicates count once.

    Attributes:
        notes: Anything that qualifies the figures, such as a lowered fold count.
        error_kind: "conditional" for one signature on a test set, and "unconditional" for a
            learner under resampling, which averages over the signatures of many training sets.
    """

    error_kind: ClassVar[str] = "conditional"

    _tally: Tally
    _names: Names = dataclasses.field(metadata=_STATIC)
    notes: tuple[str, ...] = dataclasses.field(default=(), metadata=_STATIC)
    # Where the scores in `_tally` are margins: the tally of probabilities, or how to get it.
    _calibrated: Tally | None = None
    _calibrate: Callable[[], Tally] | None = dataclasses.field(default=None, metadata=_STATIC)

    @property
    def _probability_tally(self) -> Tally:
        return self._calibrate() if self._calibrate else self._calibrated or self._tally

    @property
    def _figures(self) -> Any:
        return self._names.outcome.metrics(self._tally, lambda: self._probability_tally)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @property
    def classes(self) -> tuple[Any, ...]:
        return self._names.classes

    @property
    def positive(self) -> Any:
        """The disease class; None if there are more than two classes and none was named."""
        return None if self._names.positive is None else self.classes[self._names.positive]

    @property
    def n_patients(self) -> int:
        """Samples, with those that share a group and a label counted once."""
        return int(self._tally.patients)

    def predictive_values(self, prevalence: float) -> PredictiveValues:
        """The chance that a positive call, and a negative one, is right at this prevalence.

        A value is NaN if that call was never made.
        """
        Range(0, 1, above_low=True).checked(prevalence, "prevalence")
        if self.sensitivity is None or self.specificity is None:
            raise ValueError("With more than two classes, name the disease class with positive=.")
        found, cleared = self.sensitivity * prevalence, self.specificity * (1 - prevalence)
        return PredictiveValues(
            as_number(share_of(found, found + (1 - self.specificity) * (1 - prevalence))),
            as_number(share_of(cleared, cleared + (1 - self.sensitivity) * prevalence)),
        )

    def expected_cost(self, costs: Any = None, prevalence: Any = None) -> float:
        """The mean cost of a call. The arguments are those of `jsig.minimum_risk`.

        It is NaN if `prevalence` gives a share to a class that was not tested.
        """
        stakes = ExpectedCost(costs, prevalence).with_classes(self.classes)
        if self._names.positive is None and isinstance(stakes.prevalence, float):
            raise ValueError("Give each class a prevalence, or name one class with positive=.")
        counts = jnp.asarray(self._figures._counts).sum(axis=-3)
        sizes = counts.sum(axis=-1)
        shares = stakes.shares(sizes, self._names.positive or 0)
        of_class = (counts * stakes.cost_matrix(len(self.classes))).sum(axis=-1) / sizes
        total = jnp.where(shares > 0, shares * of_class, 0).sum(axis=-1)
        return as_number(total + 0 * sizes.sum(axis=-1))  # a failed traced run stays NaN

    @property
    def class_error(self) -> pd.Series:
        """The error of each class that was tested."""
        error = 1 - self._figures._recall
        return pd.Series(error, self._names.class_index("class"), name="error").dropna()

    @property
    def pair_error(self) -> pd.DataFrame:
        """The share of each true class (rows) that was taken for each other class."""
        return pair_error(self._figures._counts.sum(axis=0), self._names, self.error_kind)

    @property
    def sample_error(self) -> pd.Series:
        """The share of its tests that each sample failed, highest first.

        Those at 1 over many repeats are always misclassified: check their labels and quality.
        """
        table = self.predictions
        missed = (table["label"] != table["predicted"]).groupby(table["sample"], sort=False).mean()
        return missed.rename("error").sort_values(ascending=False, kind="stable")

    @property
    def confusion(self) -> pd.DataFrame:
        """Patients by true class (rows) and predicted class, averaged over repeats."""
        index = self._names.class_index
        return pd.DataFrame(self._figures._counts.mean(axis=0), index("true"), index("predicted"))

    @property
    def probabilities(self) -> pd.DataFrame:
        """Each tested sample's held-out class probabilities, averaged over repeats."""
        tested = np.asarray(self._tally.held_out.fold) >= 0
        log_proba = np.asarray(self._probability_tally.sums.row_log_proba, float)
        proba = np.exp(log_proba) * tested[..., None]
        mean = share_of(proba.sum(axis=0), tested.sum(axis=0)[:, None])
        table = pd.DataFrame(mean, self._names.sample_index(len(mean)), self._names.class_index())
        return table.iloc[np.flatnonzero(tested.any(axis=0))]

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each sample and repeat: its fold, its label and its patient's prediction."""
        held = jax.device_get(self._tally.held_out)
        repeat, row = np.nonzero(held.fold >= 0)
        labels = self._names.class_index()
        columns = {
            "sample": self._names.sample_index(held.fold.shape[1])[row],
            "repeat": repeat,
            "fold": held.fold[repeat, row],
            "label": labels[held.y[repeat, row]],
            "predicted": labels[held.predicted[repeat, row]],
        }
        return pd.DataFrame(columns)

    def to_frame(self) -> pd.DataFrame:
        """The scalar metrics as one row."""
        metrics = self._metrics()
        low, high = metrics.pop("interval")
        first = {"error": metrics.pop("error"), "interval_low": low, "interval_high": high}
        return pd.DataFrame([first | metrics])

    def to_dict(self) -> dict[str, Any]:
        """The metrics, ready for JSON. One that the data leave undefined is None."""
        defined = {
            name: None if isinstance(value, float) and np.isnan(value) else value
            for name, value in self._metrics().items()
        }
        for name in ("sensitivity", "specificity", "auc"):
            ends = None if defined[name] is None else list(getattr(self, f"{name}_interval"))
            defined[f"{name}_interval"] = ends
        return defined | {
            "error_kind": self.error_kind,
            "classes": [str(label) for label in self.classes],
            "positive": None if self.positive is None else str(self.positive),
            "class_error": {str(label): error for label, error in self.class_error.items()},
            "confusion": self.confusion.to_numpy().tolist(),
            "notes": list(self.notes),
        }

    def _metrics(self) -> dict[str, Any]:
        names = "balanced_error majority_error sensitivity specificity auc auc_is_pooled brier"
        rest = {name: getattr(self, name) for name in [*names.split(), "n_patients"]}
        return {"error": self.error, "interval": list(self.interval)} | rest

    def _describe(self) -> str:
        return describe_test_set(self)

    def __repr__(self) -> str:
        if is_traced(self._tally) or np.ndim(self._tally.patients):
            return f"<{type(self).__name__}, traced or batched>"
        return self._describe()


# A result holds its outcome's metrics, and shows each as its own: `result.error`.
for _name, _metric in vars(ClassMetrics).items():
    if isinstance(_metric, property) and not _name.startswith("_"):
        _get = operator.attrgetter(f"_figures.{_name}")
        setattr(Performance, _name, property(_get, doc=_metric.__doc__))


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
    _groups: Any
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

    def _describe(self) -> str:
        return describe_cross_validation(self)
