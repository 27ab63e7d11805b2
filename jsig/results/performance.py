"""Named results. Scalars are floats, or arrays under a trace; tables need concrete values."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.combinators.costs import ExpectedCost
from jsig.core.component import Range
from jsig.engine.compiling import brief_for
from jsig.numerics.batching import is_traced
from jsig.numerics.intervals import NORMAL_975
from jsig.numerics.pooling import Pooled
from jsig.outcomes.figures import Figures, Metric, Row, as_number, for_json, with_nones
from jsig.outcomes.outcome import Tally
from jsig.outcomes.survival_curves import require_risk_groups
from jsig.results import batches, clinical_summaries, layers, rivals
from jsig.results.effects import AddedValue, Effect, Effects, InTheLarge, Permuted
from jsig.results.layers import ByLayers, LayerWorth
from jsig.results.names import Covariate, Names
from jsig.results.remarks import MISCALIBRATED, on_calibration
from jsig.results.summaries import added_rows, describe_test_set
from jsig.text.notebook import Tabular

STATIC = {"static": True}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Performance(Tabular):
    """How well held-out patients were predicted. Replicates count once.

    It has the metrics of its own outcome: `error` and its kin for classes, `rmse` and `r2` for a
    value, and for survival `concordance` and, at the `horizon`, `uno_concordance`, the
    time-dependent `auc` and `brier`. One with an interval has that too, as in `auc_interval`.

    Attributes:
        notes: What jsig decided unasked, and anything that qualifies the figures.
        error_kind: "conditional" for one signature on a test set, and "unconditional" for a
            learner under resampling, which averages over the signatures of many training sets.
        clinical: Given covariates, their result alone, on the same patients and folds.
        against: From `evaluate`, the results of other signatures on the same patients, by name.
    """

    error_kind: ClassVar[str] = "conditional"

    _tally: Tally
    _names: Names = dataclasses.field(metadata=STATIC)
    notes: tuple[str, ...] = dataclasses.field(default=(), metadata=STATIC)
    # Where `_tally` holds margins or a rule's scores: that of probabilities, or how to get it.
    _calibrated: Tally | None = None
    _calibrate: Callable[[], Tally] | None = dataclasses.field(default=None, metadata=STATIC)
    _rows: Any = None  # the training set, without its features
    # For survival: a signature's baseline, or each fit's scores of its training rows.
    _reference: Any = None
    _horizon: float | None = dataclasses.field(default=None, metadata=STATIC)
    _risk_groups: int = dataclasses.field(default=2, metadata=STATIC)
    clinical: "Performance | None" = None
    _sets: Any = None  # (repeats, rows, classes + 1), from `conformal`
    _withheld: Any = None  # (repeats, rows): the spectra that are unlike every class
    against: "dict[str, Performance]" = dataclasses.field(default_factory=dict)
    _adjusters: Any = None  # (rows, columns) of the covariates that effects are adjusted for
    _adjusted_for: tuple[Covariate, ...] = dataclasses.field(default=(), metadata=STATIC)
    _permuted: Permuted = dataclasses.field(default=Permuted(), metadata=STATIC)
    _by_layers: ByLayers | None = None
    _components: Any = None  # (fits, rows, 2)

    @property
    def _groups(self) -> Any:
        return self._rows.groups

    @property
    def _probability_tally(self) -> Tally:
        return self._calibrate() if self._calibrate else self._calibrated or self._tally

    @functools.cached_property
    def _figures(self) -> Any:
        return self._names.outcome.figures(self)

    def __getattr__(self, name: str) -> Any:
        """The outcome's own figures, such as `error`."""
        if name.startswith("_") or hasattr(type(self), name):
            return object.__getattribute__(self, name)
        outcome = self._names.outcome
        if name == outcome.metric().name and self._headline:
            return self._headline.estimate
        if outcome.regression and name == outcome.regression.name:
            return self._required_effects.alone
        if hasattr(outcome.figures, name) and not hasattr(Figures, name):
            return getattr(self._figures, name)
        for metric in outcome.comparable().values():
            if name in (metric.name, f"{metric.name}_interval"):
                row = self._figures.row(metric)
                return row.estimate if name == metric.name else row.interval
        raise AttributeError(
            f"The outcome is {self.outcome}, so this result has no {name!r}. Its main figure is "
            f"{outcome.metric().name!r}."
        )

    def __dir__(self) -> list[str]:
        own = set(dir(self._names.outcome.figures)) - set(dir(Figures))
        return [*super().__dir__(), *(name for name in own if not name.startswith("_"))]

    def _compiled(self, function: Callable[..., Any]) -> Any:
        return brief_for(function, self._tally.held_out.fold.shape[-1])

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
        Over several cohorts, the main figure and this are the `pooled` ones.
        """
        return (self._headline or self._figures).interval

    @property
    def unknown(self) -> float | None:
        """For spectra or a `conformal` learner, the share of samples that are unlike every class.

        The other figures include them, as though each were called.
        """
        return self._figures.unknown

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each sample and repeat: its fold, its outcome and its patient's prediction.

        For spectra it also says whether the call is withheld as `unknown`.
        """
        return self._figures.predictions

    @property
    def added_value(self) -> AddedValue | None:
        """Given covariates, what the features add: its `estimate`, 95% `interval` and `measure`.

        That is the fall in the error or the RMSE, or the rise in concordance, from `clinical`.
        """
        if self.clinical is None:
            return None
        estimate, spread = self._figures.gain_over(self.clinical._figures)
        reach = NORMAL_975 * spread
        return AddedValue(estimate, (estimate - reach, estimate + reach), self._main.metric.name)

    @functools.cached_property
    def layers(self) -> dict[str, LayerWorth]:
        """Given layers, the `LayerWorth` of each, by name."""
        return layers.worth_of_each(self)

    @property
    def layer_table(self) -> pd.DataFrame:
        """The same as a table."""
        return layers.table(self)

    @property
    def fewest_layers(self) -> pd.Series:
        """How often each set of layers was picked, in training, as the fewest that will do.

        Those explain nine tenths of what all layers do, give or take what chance explains.
        """
        return layers.fewest(self)

    @functools.cached_property
    def from_fewest_layers(self) -> Self | None:
        """The result if each fit's patients were scored from its pick of layers alone."""
        return layers.from_fewest(self)

    @functools.cached_property
    def _effects(self) -> Effects | None:
        kind = self._names.outcome.regression
        return Effects(self, kind(self._figures)) if kind and kind.suits(self._names) else None

    @property
    def _required_effects(self) -> Effects:
        if self._effects is None:
            raise ValueError("Effects need survival, a value, or a class named with positive=.")
        return self._effects

    @property
    def effects(self) -> pd.DataFrame:
        """Hazard or odds ratios, alone and adjusted for the covariates; for a value, differences.

        The rows are one standard deviation of the score, the risk groups or the call, and any
        covariate that the score does not hold. The first is also an `Effect` under the name
        `hazard_ratio`, `odds_ratio` or `difference`.
        """
        return self._required_effects.table()

    @property
    def adjusted(self) -> Effect | None:
        """The `Effect` of one standard deviation beside the covariates, where all are known.

        If the score holds covariates, it is that of the features' own part: what those leave of it.
        """
        return self._required_effects.adjusted

    @property
    def adds_to_covariates(self) -> bool | None:
        """The verdict, at the 5% level: by the p-value of `adjusted`, or else by its interval.

        Without a positive class it goes by the interval of `added_value`.
        """
        if self._effects is not None:
            return self._effects.adds
        return None if (added := self.added_value) is None else bool(added.interval[0] > 0)

    @property
    def proportional_hazards(self) -> float | None:
        """For survival, the p-value of a hazard ratio that changes with time, as in `cox.zph`."""
        return self._required_effects.proportional_hazards

    @property
    def calibration_slope(self) -> Effect:
        """The slope of the outcome on the score. 1 is right; below it, scores are too extreme."""
        return self._required_effects.slope

    @property
    def calibration_in_the_large(self) -> InTheLarge | None:
        """The mean prediction against what was seen: its `estimate`, `interval` and `measure`."""
        found = self._required_effects.regression.in_the_large()
        return found and InTheLarge(found[2], found[3], found[0])

    @property
    def differences(self) -> pd.DataFrame:
        """This signature's figures less those of each in `against`, paired by patient.

        The error has McNemar's exact test, and the other figures Student's.
        """
        return rivals.differences(self)

    def expected_cost(self, costs: Any = None, prevalence: Any = None) -> float:
        """For classes, the mean cost of a call. The arguments are those of `jsig.minimum_risk`.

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
    def by_batch(self) -> pd.DataFrame:
        """Given `batch`, the main figure and its 95% interval in each batch or cohort.

        Under `leave_one_batch_out`, each row is an external test of the fit on all the others.
        """
        return batches.by_batch(self)

    @functools.cached_property
    def _parts(self) -> dict[Any, Self]:
        return batches.parts_of(self)

    @functools.cached_property
    def pooled(self) -> Pooled | None:
        """The main figure over the batches or cohorts of an external test, by random effects."""
        return batches.pooled_figure(self) if self._shows_batches else None

    @property
    def _headline(self) -> Pooled | None:
        return self.pooled if self._names.has_cohorts and self._is_one else None

    @functools.cached_property
    def _cohort_effects(self) -> dict[str, Any]:
        has_effects = self._names.has_cohorts and self.pooled and self._effects
        return batches.effects_by_cohort(self) if has_effects else {}

    @property
    def _is_one(self) -> bool:
        return not (is_traced(self._tally) or np.ndim(self._tally.patients))

    def at(self, horizon: float | None = None, *, risk_groups: int | None = None) -> Self:
        """For survival: this result at another horizon, or with 2, 3 or 4 risk groups."""
        if "horizon" not in self._names.outcome.options:
            raise ValueError("A horizon and risk groups are for survival alone.")
        if horizon is not None:
            horizon = Range(0).checked(horizon, "horizon")
        groups = self._risk_groups if risk_groups is None else len(require_risk_groups(risk_groups))
        moved = dataclasses.replace(
            self,
            _horizon=self._horizon if horizon is None else horizon,
            _risk_groups=groups,
            clinical=self.clinical and self.clinical.at(horizon, risk_groups=groups),
            against={
                name: own.at(horizon, risk_groups=groups) for name, own in self.against.items()
            },
            _permuted=self._permuted
            if groups == self._risk_groups
            else Permuted(self._permuted.score),
        )
        _ = moved.horizon  # which refuses one beyond the follow-up
        if self.error_kind != "conditional":
            return moved
        notes = tuple(own for own in self.notes if not own.startswith(MISCALIBRATED))
        return dataclasses.replace(moved, notes=notes + on_calibration(moved))

    @property
    def _main(self) -> Row:
        return self._figures.row(self._names.outcome.metric())

    def _summary(self, is_wanted: Callable[[Metric], Any]) -> dict[str, Any]:
        """For a row of a table: the main metric with its interval, then others."""
        main, *others = self._figures.metrics()
        low, high = self.interval
        row = {main.name: self._main.estimate, "interval_low": low, "interval_high": high}
        row |= {own.name: getattr(self, own.name) for own in others if is_wanted(own)}
        if self.clinical is not None and (added := self.added_value) is not None:
            row |= {"clinical": self.clinical._main.estimate, "added_value": added.estimate}
        return row

    @property
    def table(self) -> pd.DataFrame:
        """A row for each measure, with its `estimate` and, where it has one, its 95% interval."""
        rows = {own.metric.name: own for own in self._figures.rows()}
        rows |= dict(zip(("clinical", "added_value"), added_rows(self), strict=False))
        cells = [(own.estimate, *(own.interval or (np.nan, np.nan))) for own in rows.values()]
        columns = ["estimate", "interval_low", "interval_high"]
        return pd.DataFrame(cells, pd.Index(list(rows), name="measure"), columns, float)

    def to_frame(self) -> pd.DataFrame:
        """The scalar metrics as one row."""
        pooling = {"auc_is_pooled": self.auc_is_pooled} if hasattr(self, "auc_is_pooled") else {}
        return pd.DataFrame([self._whole_summary(bool) | pooling])

    def _whole_summary(self, is_wanted: Callable[[Metric], Any]) -> dict[str, Any]:
        row = self._summary(is_wanted)
        if (added := self.added_value) is not None:
            row["added_value_low"], row["added_value_high"] = added.interval
        return row | {"n_patients": self.n_patients}

    def to_dict(self) -> dict[str, Any]:
        """The metrics, ready for JSON. One that the data leave undefined is None."""
        told = self._figures.to_dict() | {"n_patients": self.n_patients, "outcome": self.outcome}
        told["error_kind"] = self.error_kind
        if self.clinical is not None and (added := self.added_value) is not None:
            told["clinical"] = self.clinical.to_dict()
            told["added_value"] = for_json(added)
        if self._shows_batches:
            told["batches"] = with_nones(self.by_batch.rename(index=str)).to_dict("index")
            for key, (each, _) in self._cohort_effects.items():
                for name, effect in each.items():
                    told["batches"][str(name)][key] = for_json(effect)
        return (
            told
            | clinical_summaries.to_dict(self)
            | layers.to_dict(self)
            | {"notes": list(self.notes)}
        )

    @property
    def _shows_batches(self) -> bool:
        return bool(self._names.batches)

    def _describe(self) -> str:
        return describe_test_set(self)

    def _shown(self) -> dict[str, pd.DataFrame] | None:
        if not self._is_one:
            return None
        tables = (
            self._figures.tables() | clinical_summaries.effect_tables(self) | layers.tables(self)
        )
        return {"": self.table.reset_index()} | {
            caption: own.reset_index(allow_duplicates=True) for caption, own in tables.items()
        }

    def __repr__(self) -> str:
        if not self._is_one:
            return f"<{type(self).__name__}, traced or batched>"
        return self._describe()
