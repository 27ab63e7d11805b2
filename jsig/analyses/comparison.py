"""Several learners on the same splits."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jsig.analyses.picking import Rule, picked_in_folds
from jsig.core.contracts import Learner, require_learner
from jsig.outcomes.figures import Metric, for_json
from jsig.outcomes.measures import Measure, gain
from jsig.recipes import recipe
from jsig.results import estimates
from jsig.results.cross_validation import CrossValidation
from jsig.results.summaries import as_text, describe, in_words
from jsig.text.notebook import Tabular
from jsig.text.wording import Decision, counted, listed
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.cross_validation import cross_validate
from jsig.verbs.experiment import Experiment, compiled_ahead, require_host
from jsig.verbs.inputs.splits import as_plan

_MOST_PAIRS_PRINTED = 10
# Either means little without the other.
_WITH = dict.fromkeys(["sensitivity", "specificity"], ("sensitivity", "specificity"))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """Learners that were validated on the same splits.

    Attributes:
        results: Each learner's `CrossValidation`, by name.
        metric: What the best learner was picked by.
        best: The name of the learner that did best; of equals, the first.
        reported: The result of picking the best anew in every fold; None if `nested` was False.
    """

    results: Mapping[str, CrossValidation]
    metric: str
    best: str
    reported: CrossValidation | None

    @classmethod
    def of(
        cls,
        results: Mapping[str, CrossValidation],
        metric: str,
        experiments: Iterable[Experiment] | None,
        rule: Rule | None = None,
    ) -> Comparison:
        """The `experiments` that gave the results let the pick be nested."""
        rule, rivals = rule or functools.partial(best_by, metric), list(results.values())
        found = cls(results, metric, list(results)[rule(rivals)], None)
        if experiments is None:
            return found
        nested = picked_in_folds(rivals, experiments, rule, found._metric.needs_probabilities)
        note = Decision(f"The pick among {listed(results, 40)} was made anew inside every fold.")
        return cls(
            results, metric, found.best, dataclasses.replace(nested, notes=(*nested.notes, note))
        )

    @property
    def is_nested(self) -> bool:
        """Whether there is a `reported` result."""
        return self.reported is not None

    @functools.cached_property
    def differences(self) -> pd.DataFrame:
        """For each pair: the first's `metric` less the second's, its standard error, the p-value
        of the paired test, and that p-value after Holm's adjustment."""
        pairs, figures = (
            list(itertools.combinations(self.results, 2)),
            self.results[self.best]._figures,
        )
        if figures.wrong_calls(self.metric) is not None:
            tests = [_by_fold(self.results[a], self.results[b], self.metric) for a, b in pairs]
        else:
            measures = {
                name: own._figures.measure(self.metric) for name, own in self.results.items()
            }
            tests = [_by_patient(measures[a], measures[b], figures._inflation) for a, b in pairs]
        table = pd.DataFrame(tests, pd.MultiIndex.from_tuples(pairs, names=["first", "second"]))
        return table.assign(p_holm=estimates.holm(table["p_value"].to_numpy()))

    @property
    def corrected(self) -> pd.DataFrame:
        """Every figure of the best learner: its `own`, and `corrected` for having been picked.

        Its own are optimistic. The corrected ones, with `interval_low` and `interval_high`,
        are those of `reported`.
        """
        best, nested, rows = self.results[self.best], self.reported, {}
        for metric, own, *_ in (row for row in best._figures.rows() if row.metric.measure):
            _, estimate, interval, _ = (
                nested._figures.row(metric) if nested else (0, np.nan, None, 0)
            )
            rows[metric.name] = [own, estimate, *(interval or (np.nan, np.nan))]
        if nested and (added := nested.added_value) and best.added_value:
            rows["added_value"] = [best.added_value.estimate, added.estimate, *added.interval]
        columns = ["own", "corrected", "interval_low", "interval_high"]
        return pd.DataFrame(rows, columns).T.rename_axis("measure")

    @property
    def table(self) -> pd.DataFrame:
        """The metrics, a row for each learner."""
        rows = pd.concat([result.to_frame() for result in self.results.values()])
        return rows.set_axis(pd.Index(list(self.results), name="learner"))

    @property
    def _headline(self) -> pd.DataFrame:
        def is_shown(metric: Metric) -> bool:
            return metric.is_headline or metric.name in _WITH.get(self.metric, [self.metric])

        rows = [own._summary(is_shown) for own in self.results.values()]
        table = pd.DataFrame(rows, pd.Index(list(self.results), name="learner"))
        return table.drop(columns="clinical", errors="ignore")

    @property
    def _metric(self) -> Metric:
        return self.results[self.best]._names.outcome.metric(self.metric)

    @property
    def _corrected_table(self) -> pd.DataFrame:
        return in_words(in_words(self.corrected.T).T).rename_axis(self.best)

    def to_dict(self) -> dict[str, Any]:
        """What the comparison adds to the learners' own results, ready for JSON."""
        winner: dict[str, Any] = {"name": self.best, "picked_by": self.metric}
        for name, _, estimate, *interval in self.corrected.itertuples():
            figure = {"estimate": for_json(estimate), "interval": for_json(interval)}
            if name == "added_value" and self.reported and self.reported.clinical:
                winner |= {"clinical": self.reported.clinical.to_dict(), name: figure}
            else:
                prefix = "" if name == self.results[self.best]._main.metric.name else f"{name}_"
                winner |= {name: figure["estimate"], f"{prefix}interval": figure["interval"]}
        pairs = self.differences.reset_index().to_dict("records")
        return {
            "best": self.best,
            "is_nested": self.is_nested,
            "differences": pairs,
            "winner": winner,
        }

    def _corrected_in_words(self) -> str:
        _, estimate, *interval = self.corrected.loc[self.metric]
        return self._metric.shown(estimate, tuple(interval))

    def _shown(self) -> dict[str, pd.DataFrame]:
        return {
            "": in_words(self._headline).reset_index(),
            "The best, corrected for having been picked": self._corrected_table.reset_index(),
        }

    def __repr__(self) -> str:
        pairs, metric = self.differences, self._metric
        if len(pairs) > _MOST_PAIRS_PRINTED:
            pairs = pairs[[self.best in pair for pair in pairs.index]]
        extreme = "highest" if metric.higher_is_better else "lowest"
        own = metric.shown(self.corrected["own"][metric.name])
        rows = {
            f"{extreme} {metric.label}": f"{own}  ({self.best})",
            "picking the best": f"{self._corrected_in_words()}  report this if you keep the winner"
            if self.is_nested
            else "not estimated, so there is no figure to report for the winner",
        }
        pairs = pairs.set_axis([f"{first} less {second}" for first, second in pairs.index])
        title = f"Comparison of {counted(len(self.results), 'learner')} on the same splits"
        return describe(
            title, rows, (), *map(as_text, (self._headline, pairs, self._corrected_table))
        )


@takes_cohort
def compare(
    learners: Mapping[str, Learner] | Sequence[str | Learner],
    cohort: Cohort,
    plan: Any = None,
    *,
    nested: bool = True,
    metric: str = "error",
    key: Any = None,
) -> Comparison:
    """Cross-validate learners on the same splits, test their differences, and price the choice.

    Differences in error are paired by fold, and tested with Nadeau and Bengio's correction for
    training sets that overlap. Where that has no spread to go on, as with a single test set,
    McNemar's exact test takes its place. Other metrics are paired by patient, in a normal test
    on the n behind the intervals.

    Args:
        learners: A dict by name, or a list of learners and names of recipes.
        nested: Pick the best anew inside each outer fold, for the figures to report. That takes
            about five more fits a fold, in the repeats that hold the first 30 folds. False saves
            them, and gives the winner no corrected figures.
        metric: What to pick by: any of the outcome's metrics, such as "auc" or "brier". "error"
            stands for its main one. The other arguments are those of `cross_validate`.
    """
    if len(named := named_learners(learners, "compare")) < 2:
        raise ValueError("compare needs two or more learners.")
    require_host("compare", named, key, cohort)
    plan, metric = as_plan(cohort.plan(plan)), cohort.outcome.metric(metric).name
    results = {
        name: cross_validate(learner, cohort, plan, key=key)
        for name, learner in compiled_ahead(named, cohort, plan, key)
    }
    experiments = (Experiment.checked("compare", own, cohort, key) for own in named.values())
    return Comparison.of(results, metric, experiments if nested else None)


def best_by(metric: str, results: Sequence[Any]) -> int:
    """The position of the best; of equals, the first."""
    losses = [round(own._figures.loss(metric), 6) for own in results]
    return int(np.argmin(np.nan_to_num(losses, nan=np.inf)))


def _by_patient(one: Measure, other: Measure, inflation: float) -> estimates.PairedTest:
    return estimates.normal_test(one.estimate - other.estimate, gain(one, other, inflation)[1])


def _by_fold(first: CrossValidation, second: CrossValidation, metric: str) -> estimates.PairedTest:
    """Test the difference in error of two results that share their splits."""
    held = first._tally.held_out
    counts = np.asarray(held.counts)
    difference = first._figures.wrong_calls(metric).astype(int) - second._figures.wrong_calls(
        metric
    )
    slot = np.asarray(held.fold) + np.arange(len(counts))[:, None] * first._folds.test.shape[1]
    fold = np.unique(slot[counts], return_inverse=True)[1]
    # Dividing by the mean fold size makes the mean over folds the difference in error.
    per_fold = np.bincount(fold, difference[counts]) / np.bincount(fold).mean()
    if np.ptp(per_fold) == 0:
        # One fold has no spread, and a few that agree by luck would make any difference certain.
        return estimates.mcnemar_test(difference[0, counts[0]])
    train, test = (np.asarray(part) > 0 for part in first._folds)
    return estimates.corrected_t_test(per_fold, test.sum() / train[test.any(axis=-1)].sum())


def named_learners(learners: Any, verb: str) -> dict[str, Learner]:
    if isinstance(learners, str | Learner):
        learners = [learners]
    pairs = learners.items() if isinstance(learners, Mapping) else ((None, one) for one in learners)
    named: dict[str, Learner] = {}
    for position, (name, given) in enumerate(pairs, 1):
        learner = recipe(given) if isinstance(given, str) else given
        require_learner(learner, verb)
        if name is None:
            name = given if isinstance(given, str) else f"learner {position}"
        if str(name) in named:
            raise ValueError(f"Two learners are named {name!r}.")
        named[str(name)] = learner
    return named


def metric_to_pick_by(cohort: Cohort, metric: str | None, specificity: float | None) -> str:
    """Once the specificity is fixed, only the sensitivity is left to differ."""
    return cohort.outcome.metric(metric or ("sensitivity" if specificity else None)).name
