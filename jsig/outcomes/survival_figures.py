"""The figures by which a prognosis is judged. Scores are only ever ranked within a fold."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.numerics.intervals import wilson
from jsig.numerics.maximum_likelihood import chi_square_p
from jsig.numerics.pooling import LOGIT
from jsig.numerics.risk_sets import running_sums
from jsig.outcomes import survival_curves as curves
from jsig.outcomes.figures import (
    Figures,
    Interval,
    Metric,
    as_number,
    as_written,
    on_host,
    with_nones,
)
from jsig.outcomes.measures import COMPLEMENT, Measure, influences, log_limits, share_limits
from jsig.outcomes.survival_curves import Baseline, Times, fails_first
from jsig.text.wording import counted

_PAIRS_AT_ONCE = 2**21


class SurvivalFigures(Figures):
    def _discordance(self) -> tuple[Any, Callable[[Any], Any]]:
        wrong, pairs, events = on_host(self._tally.sums)
        loss, pull = influences(wrong, pairs, of_pairs=True)
        return loss, share_limits(loss, (pull**2).sum(axis=-1), events, self._inflation)

    @property
    def concordance(self) -> float:
        """Harrell's C: how often, of two patients of one fold, the higher score failed first."""
        return as_number(1 - self._discordance()[0])

    @property
    def interval(self) -> tuple[float, float]:
        loss, limits = self._discordance()
        low, high = map(as_number, COMPLEMENT.interval(*limits(loss)))
        return low, high

    @property
    def n_events(self) -> int:
        """How many of the tested patients had the event."""
        return int(self._tally.sums.events)

    @property
    def _overcount(self) -> float:
        """Times from each of a patient's visits end in one event. This is Kish's design effect."""
        return max(float((self._visits**2).sum() / self._visits.sum().clip(1)), 1.0)

    @functools.cached_property
    def _y(self) -> Times:
        return jax.tree.map(lambda part: np.asarray(part)[0], self._tally.held_out.y)

    @functools.cached_property
    def _scores(self) -> np.ndarray:
        return np.asarray(self._tally.held_out.scores, float)[..., 0]

    @functools.cached_property
    def _baselines(self) -> tuple[Baseline, np.ndarray]:
        """One for each fit, and which of them each repeat's rows were held out of."""
        reference = jax.device_get(self._result._reference)
        fold = np.asarray(self._tally.held_out.fold).clip(0)
        if isinstance(reference, Baseline):
            cuts = np.atleast_2d(reference.cuts)  # a row for each cohort, if they are its own
            each = (np.broadcast_to(part, (len(cuts), *np.shape(part))) for part in reference[1:])
            return Baseline(reference.times, *each)._replace(cuts=cuts), fold.clip(0, len(cuts) - 1)
        train, test = jax.device_get(self._result._folds)
        # Under a trace, folds that test nothing are run too.
        was_run = test.any(axis=-1) | (len(reference) == math.prod(test.shape[:2]))
        fit = np.take_along_axis(was_run.cumsum().reshape(was_run.shape) - 1, fold, axis=1)
        return Baseline.of(self._y, train[was_run].astype(float), reference.astype(float)), fit

    @functools.cached_property
    def _longest(self) -> float:
        """A horizon must come before this: somebody has to be followed beyond it."""
        tested = self._y.time[self._counts_in.any(axis=0)].max()
        return as_written(min(tested, self._baselines[0].follow_up.max()))

    @functools.cached_property
    def _first(self) -> float:
        """Nor may it come before the first event."""
        events = self._y.time[self._counts_in.any(axis=0) & self._y.event]
        return as_written(events.min()) if len(events) else math.inf

    def _reaches(self, time: float) -> bool:
        return self._first <= time < self._longest

    @functools.cached_property
    def horizon(self) -> float:
        """The time at which the next figures hold. By default about the median time; see `at`."""
        time, first = (
            self._y.time[self._counts_in.any(axis=0) & (self._y.time < self._longest)],
            self._first,
        )
        if (chosen := self._result._horizon) is None:
            if not self._reaches(first):
                return math.nan
            median = max(as_written(np.median(time)), first)
            rounded = float(f"{median:.2g}")
            return rounded if self._reaches(rounded) else median
        if not self._reaches(chosen):
            raise ValueError(
                f"The horizon must lie from the first event, at {first:g}, to before the end of "
                f"follow-up, at {self._longest:g}, not at {chosen:g}. Is it in the times' unit?"
            )
        return float(chosen)

    @functools.cached_property
    def _status(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Who had the event by the horizon, who outlived it, and 1 over their chance to be seen."""
        (time, event, order), horizon = self._y, self._y.time.dtype.type(self.horizon)
        followed = curves.kaplan_meier(
            self._y, self._counts_in.any(axis=0) * 1.0, of_censoring=True
        )
        # An event comes before any censoring at its own time, so that does not bear on it.
        when = np.where(time <= horizon, np.nextafter(time, -np.inf, dtype=time.dtype), horizon)
        seen = curves.step_at(order.sorted(time), followed, when, 1.0)
        return event & (time <= horizon), time > horizon, 1 / np.where(seen > 0, seen, np.inf)

    def _of_pairs(self, weight: Callable[[Any, Any], np.ndarray], events: int) -> Measure:
        """The share of pairs, of `weight(first, second)`, in which the first is not the higher."""
        totals, folds = np.zeros((2, *self._scores.shape)), np.asarray(self._tally.held_out.fold)
        for repeat, scores in enumerate(self._scores):
            fold = np.where(self._counts_in[repeat], folds[repeat], -1)
            for second in (np.flatnonzero(fold == own) for own in np.unique(fold[fold >= 0])):
                for first in np.array_split(second, 1 + len(second) ** 2 // _PAIRS_AT_ONCE):
                    pairs = weight(first[:, None], second)
                    wrong = (1 - np.sign(scores[first, None] - scores[second])) / 2
                    for total, own in zip(totals[:, repeat], (wrong * pairs, pairs), strict=True):
                        total[first] += own.sum(axis=1)
                        total[second] += own.sum(axis=0)
        part, whole = map(self.by_patient, totals)
        measure = Measure(part, whole, COMPLEMENT, of_pairs=True)
        return measure.with_limits(share_limits, events, self._inflation)

    def _fails_first(self, first: Any, second: Any) -> np.ndarray:
        return fails_first(self._y.time, self._y.event, first, second)

    def _among_tested(self, rows: np.ndarray) -> int:
        return int((rows & self._counts_in.any(axis=0)).sum())

    @functools.cached_property
    def _uno(self) -> Measure:
        cases, _, weight = self._status
        return self._of_pairs(
            lambda first, second: self._fails_first(first, second) * (cases * weight**2)[first],
            self._among_tested(cases),
        )

    @functools.cached_property
    def _auc(self) -> Measure:
        cases, controls, weight = self._status
        fewer = min(map(self._among_tested, (cases, controls)))
        return self._of_pairs(lambda i, j: (cases * weight)[i] * controls[j], fewer)

    @functools.cached_property
    def _survival(self) -> np.ndarray:
        """(repeats, rows): the predicted chance of no event up to the horizon."""
        baselines, fit = self._baselines
        return baselines.survival_at([self.horizon], self._scores, fit)[..., 0]

    @property
    def _has_probabilities(self) -> bool:
        """An imported signature may come without a baseline at the horizon."""
        return not (math.isnan(self.horizon) or np.isnan(self._survival[self._counts_in]).any())

    def metrics(self) -> tuple[Metric, ...]:
        is_whole = not self._is_test_set or math.isnan(self.horizon) or self._has_probabilities
        lacking = () if is_whole else ("brier", "baseline_brier", "predicted_survival")
        return tuple(own for own in super().metrics() if own.name not in lacking)

    def _brier(self, survival: np.ndarray) -> Measure:
        cases, controls, weight = self._status
        squares = weight * (cases * survival**2 + controls * (1 - survival) ** 2)
        measure = Measure(self.by_patient(squares + 0 * self.horizon), self.by_patient(1))
        unbounded: Any = measure.with_limits(log_limits, len(measure.part), self._inflation).limits
        return measure._replace(limits=lambda centre: np.minimum(unbounded(centre), 1))

    @property
    def baseline_brier(self) -> float:
        """The Brier score of the Kaplan-Meier null model, which is the figure to beat.

        That is the training patients' curve, but a test set's own.
        """
        if self._is_test_set:
            survival, _, _ = self._observed(self._counts_in[0] * 1.0)
            return self._brier(np.full(self._scores.shape, survival)).estimate
        baselines, fit = self._baselines
        plain = curves.step_at(baselines.times, baselines.survival, [self.horizon], 1.0)
        return self._brier(plain[fit, 0]).estimate

    def _observed(self, weight: np.ndarray) -> tuple[float, float, float]:
        """Kaplan-Meier at the horizon, and Wilson's interval on the n of Greenwood's variance."""
        order, (cases, controls, _) = self._y.order, self._status
        curve = curves.kaplan_meier(self._y, weight)
        survival = float(curves.step_at(order.sorted(self._y.time), curve, self.horizon, 1.0))
        if survival > 0 and not weight[self._y.time >= self._y.time.dtype.type(self.horizon)].any():
            return math.nan, math.nan, math.nan  # nobody was followed that long
        size = weight[cases | controls].sum()
        if 0 < survival < 1:
            before, after = (
                running_sums(order.sorted(weight), backwards=True, own=own) for own in (True, False)
            )
            steps = order.sorted(weight * cases) / np.where(after > 0, before * after, np.inf)
            size = (1 - survival) / survival / steps.sum()
        low, high = wilson(
            np.float64(survival), max(size / self._inflation / self._overcount, 1e-9)
        )
        return survival, float(low), float(high)

    @property
    def survival(self) -> float:
        """The observed probability of no event up to the horizon, by Kaplan-Meier."""
        return self._observed(self._counts_in.mean(axis=0))[0]

    @property
    def survival_interval(self) -> Interval:
        """Its 95% interval."""
        return self._observed(self._counts_in.mean(axis=0))[1:]

    @property
    def predicted_survival(self) -> float:
        """The mean of the predicted probabilities of that."""
        return float(self._survival[self._counts_in].mean() + 0 * self.horizon)

    def _calibration(self, bins: int) -> pd.DataFrame:
        """For patients of alike predictions: those, and the share that reached the horizon."""
        if not self._has_probabilities:
            raise ValueError("This result has no survival probabilities at its horizon.")
        predicted, counts = self._survival, self._counts_in
        edges = np.quantile(predicted[counts], np.arange(1, bins) / bins)
        place, rows = np.searchsorted(edges, predicted), []
        for members in (counts & (place == own) for own in np.unique(place[counts])):
            weight = members.mean(axis=0)
            rows.append((predicted[members].mean(), *self._observed(weight), weight.sum()))
        names = ["probability", "observed", "interval_low", "interval_high", "patients"]
        return pd.DataFrame(rows, columns=names)

    @functools.cached_property
    def _group(self) -> np.ndarray:
        baselines, fit = self._baselines
        return curves.risk_group(self._scores, baselines.cuts[fit], self._result._risk_groups)

    def _members(self) -> dict[str, np.ndarray]:
        """For each risk group that has any, each row's share of the repeats that put it there."""
        names = curves.RISK_GROUPS[self._result._risk_groups]
        shares = [(self._counts_in & (self._group == at)).mean(axis=0) for at in range(len(names))]
        return {name: own for name, own in zip(names, shares, strict=True) if own.any()}

    @property
    def risk_groups(self) -> pd.DataFrame:
        """Each risk group's patients, its events by the horizon, and its survival there.

        A patient's group comes from cut points of the training scores of the fit that held them
        out. Counts are those of a mean repeat. Survival is NaN if none was followed that long.
        """
        rows = {
            name: (own.sum(), own[self._status[0]].sum(), *self._observed(own))
            for name, own in self._members().items()
        }
        names = ["patients", "events", "survival", "interval_low", "interval_high"]
        return pd.DataFrame(rows, names).T.rename_axis("risk_group")

    @property
    def kaplan_meier(self) -> pd.DataFrame:
        """Each risk group's curve: `at_risk`, `events`, `censored` and `survival` by `time`.

        `interval_low` and `interval_high` are the ends of a 95% band, found as for `risk_groups`.
        """
        time, event, order = self._y
        tables = {}
        for name, weight in self._members().items():
            counts = {"at_risk": weight, "events": weight * event, "censored": weight * ~event}
            table = pd.DataFrame({kind: order.sorted(own) for kind, own in counts.items()})
            table["survival"] = curves.kaplan_meier(self._y, weight)
            is_member = order.sorted(weight) > 0
            by_time = table[is_member].groupby(as_written(order.sorted(time))[is_member])
            tables[name] = table = by_time.sum().assign(survival=by_time["survival"].last())
            table["at_risk"] = table["at_risk"][::-1].cumsum()
            table["interval_low"], table["interval_high"] = self._band(table)
        return pd.concat(tables, names=["risk_group", "time"]).reset_index()

    def _band(self, curve: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        at_risk, events, survival = curve[["at_risk", "events", "survival"]].to_numpy().T
        with np.errstate(divide="ignore", invalid="ignore"):
            size = (1 - survival) / survival / (events / at_risk / (at_risk - events)).cumsum()
        size = np.where(
            (survival > 1e-9) & (survival < 1), size, at_risk + events.cumsum() - events
        )
        return wilson(survival, (size / self._inflation / self._overcount).clip(1e-9))

    def _roc_weights(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each test's score, and its weight as a case and as a control at the horizon."""
        cases, controls, weight = self._status
        row = np.nonzero(self._counts_in)[1]
        return self._scores[self._counts_in], (cases * weight)[row], (controls * weight)[row]

    @property
    def log_rank(self) -> float:
        """The z of the log-rank test for trend over the risk groups, averaged over repeats.

        After cross-validation it does not follow the normal curve: `permutation_test` judges it.
        In a test set of several cohorts, each is a stratum.
        """
        fold = np.asarray(self._tally.held_out.fold)[0]
        strata = fold == np.unique(fold)[:, None] if self._is_test_set else None
        return float(curves.log_rank(self._y, self._counts_in * 1.0, self._group, strata).mean())

    @property
    def _log_rank_p_value(self) -> float | None:
        """Two-sided, and for a test set alone."""
        return chi_square_p(self.log_rank**2 / self._overcount) if self._is_test_set else None

    @property
    def _is_test_set(self) -> bool:
        return isinstance(self._result._reference, Baseline)

    @property
    def predictions(self) -> pd.DataFrame:
        y, names = self._tally.held_out.y, np.array(curves.RISK_GROUPS[self._result._risk_groups])
        known = {"time": as_written(y.time), "event": y.event, "risk": self._scores}
        return self._tests(**known, risk_group=names[self._group], survival=self._survival)

    def to_dict(self) -> dict[str, Any]:
        told = super().to_dict() | {"log_rank_p_value": self._log_rank_p_value}
        if math.isnan(self.horizon):
            return told | {"risk_groups": None, "calibration": None}
        return told | {
            "risk_groups": with_nones(self.risk_groups).to_dict("index"),
            "calibration": with_nones(self._calibration(5)).to_dict("records")
            if self._has_probabilities
            else None,
        }

    def tables(self) -> dict[str, pd.DataFrame]:
        if math.isnan(self.horizon):
            return {}
        groups = self.risk_groups.rename_axis("risk group")
        counts = groups[["patients", "events"]].round().astype(int)
        caption = f"Events and survival up to time {self.horizon:g}, in groups of the risk score"
        return {caption: groups.assign(**counts)}

    def null_model(self) -> tuple[float, str]:
        return 0.5, "Chance is 0.5."

    def calibration_in_the_large(self) -> tuple[str, float, float, Interval] | None:
        if math.isnan(self.horizon):
            return None
        what = f"survival at time {self.horizon:g}"
        return what, self.predicted_survival, self.survival, self.survival_interval

    def composition(self) -> str:
        return counted(self.n_events, "event")

    def methods(self) -> list[str]:
        return [
            *super().methods(),
            "Concordance is Harrell's, over pairs that one fit held out. Uno's concordance, the "
            "time-dependent AUC and the Brier score use inverse probability of censoring weights. "
            "Risk groups were cut at quantiles of each fit's training scores.",
        ]


def _on_log_rank(own: SurvivalFigures) -> str:
    p_value = own._log_rank_p_value
    return "over risk groups; " + (
        "p takes permutations" if p_value is None else f"p = {p_value:.2g}"
    )


METRICS = (
    Metric(
        "concordance",
        "concordance",
        "how often the higher score fails first",
        lambda own: own._of_pairs(own._fails_first, own.n_events),
        higher_is_better=True,
        link=LOGIT,
    ),
    Metric("n_events", "events", is_by_batch=True, digits=",d"),
    Metric("log_rank", "log-rank z", _on_log_rank, digits=".2f"),
    Metric("horizon", "horizon", "the time at which the next figures hold", digits="g"),
    Metric(
        "uno_concordance", "Uno's concordance", "allowing for censoring", lambda own: own._uno, True
    ),
    Metric("auc", "AUC", "time-dependent; 0.5 is chance", lambda own: own._auc, True, True),
    Metric(
        "brier",
        "Brier score",
        "mean squared error of the probabilities",
        lambda own: own._brier(own._survival),
        is_headline=True,
    ),
    Metric("baseline_brier", "null Brier score", "of the Kaplan-Meier null model"),
    Metric("survival", "observed survival", "by Kaplan-Meier"),
    Metric("predicted_survival", "predicted survival", "the mean survival probability"),
)
