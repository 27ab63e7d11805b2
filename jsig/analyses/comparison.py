"""Several learners on the same splits."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jsig.analyses.picking import Rule, picked_in_folds
from jsig.core.contracts import Learner, require_learner
from jsig.core.plans import TEN_FOLDS
from jsig.engine.compiling import under_trace
from jsig.outcomes.measures import Measure, gain
from jsig.recipes import recipe
from jsig.results import estimates
from jsig.results.performance import CrossValidation
from jsig.results.summaries import describe
from jsig.results.winner import Winner, best_by
from jsig.results.wording import (
    LOWER_IS_BETTER,
    Decision,
    counted,
    listed,
    measure_in_words,
    metric_for,
)
from jsig.verbs.cross_validation import cross_validate
from jsig.verbs.experiment import Experiment, compiled_ahead
from jsig.verbs.inputs.observed import Observed
from jsig.verbs.inputs.splits import as_plan

_MOST_PAIRS_PRINTED = 10
_BESIDE_THE_MAIN = {
    "classes": ["balanced_error", "auc"],
    "survival": ["auc", "brier"],
    "continuous": ["r2"],
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Learners that were validated on the same splits.

    Attributes:
        results: Each learner's `CrossValidation`, by name.
        differences: For each pair, the first's `metric` less the second's, its standard error,
            the p-value of the paired test, and that p-value after Holm's adjustment.
    """

    results: dict[str, CrossValidation]
    differences: pd.DataFrame
    _winner: Winner

    @property
    def reported(self) -> CrossValidation | None:
        """The result of picking the best anew in every fold; None if `nested` was False."""
        return self._winner.nested

    @property
    def is_nested(self) -> bool:
        """Whether there is such a result."""
        return self.reported is not None

    @property
    def honest_error(self) -> float | None:
        """For classes, the error of trying all these learners and keeping the best."""
        return getattr(self.reported, "error", None)

    @property
    def metric(self) -> str:
        """What the best learner was picked by."""
        return self._winner.metric

    @property
    def best(self) -> str:
        """The name of the learner that did best; of equals, the first."""
        return self._winner.name

    @property
    def corrected(self) -> pd.DataFrame:
        """Every figure of the best learner: its `own`, and `corrected` for having been picked.

        Its own figures flatter it. The corrected ones, with `interval_low` and `interval_high`, are
        those of `reported`.
        """
        return self._winner.table.copy()

    @property
    def table(self) -> pd.DataFrame:
        """The metrics, a row for each learner."""
        rows = pd.concat([result.to_frame() for result in self.results.values()])
        return rows.set_axis(pd.Index(list(self.results), name="learner"))

    @property
    def _headline(self) -> pd.DataFrame:
        first, table = self.results[self.best], self.table
        shown = [first._main[0], "interval_low", "interval_high", *_BESIDE_THE_MAIN[first.outcome]]
        shown += [self.metric, *["added_value"] * (first.clinical is not None)]
        return table[list(dict.fromkeys(shown))]

    def to_dict(self) -> dict[str, Any]:
        """What the comparison adds to the learners' own results, ready for JSON."""
        return {
            "best": self.best,
            "honest_error": self.honest_error,
            "is_nested": self.is_nested,
            "differences": self.differences.reset_index().to_dict("records"),
            "winner": self._winner.to_dict(),
        }

    def _corrected_in_words(self) -> str:
        _, estimate, low, high = self._winner.table.loc[self.metric]
        return f"{estimate:.3f}" + f"  (95% interval {low:.3f} to {high:.3f})" * (low == low)

    def __repr__(self) -> str:
        pairs, name = self.differences, measure_in_words(self.metric)
        if len(pairs) > _MOST_PAIRS_PRINTED:
            pairs = pairs[[self.best in pair for pair in pairs.index]]
        own = self._winner.table["own"][self.metric]
        extreme = "lowest" if self.metric in LOWER_IS_BETTER else "highest"
        rows = {
            f"{extreme} {name}": f"{own:.3f}  ({self.best})",
            "picking the best": f"{self._corrected_in_words()}  report this if you keep the winner"
            if self.is_nested
            else "not estimated, so there is no figure to report for the winner",
        }
        style: dict[str, Any] = {"float_format": "{:.3f}".format, "na_rep": "-"}
        return describe(
            f"Comparison of {counted(len(self.results), 'learner')} on the same splits",
            rows,
            (),
            self._headline.to_string(index_names=False, **style),
            pairs.reset_index().to_string(index=False, **style),
            self._winner.table.rename_axis(None).rename_axis(self.best, axis=1).to_string(**style),
        )


def compare(
    learners: Mapping[str, Learner] | Sequence[str | Learner],
    x: Any,
    y: Any,
    plan: Any = TEN_FOLDS,
    *,
    nested: bool = True,
    metric: str = "error",
    groups: Any = None,
    batch: Any = None,
    positive: Any = None,
    covariates: Any = None,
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
        metric: What to pick by. "error" is the outcome's main measure. For classes also
            "balanced_error", "auc", "brier", "sensitivity" and "specificity"; for survival
            "concordance", "uno_concordance", "auc" and "brier"; for a value "rmse" and "r2". The
            other arguments are those of `cross_validate`.
    """
    named = _named(learners)
    if under_trace(named, x, y, key):
        raise TypeError("compare makes tables, so it cannot go under jit or vmap.")
    plan, kind = as_plan(plan), y.kind if isinstance(y, Observed) else "classes"
    cohort = {"groups": groups, "batch": batch, "positive": positive, "covariates": covariates}
    metric = metric_for(kind, metric)
    turns = compiled_ahead(named.values(), x, y, plan, key, **cohort)
    results = {
        name: cross_validate(learner, x, y, plan, key=key, **cohort)
        for name, learner in zip(named, turns, strict=True)
    }

    def experiment(name: str) -> Experiment:
        return Experiment.checked("compare", named[name], x, y, key, **cohort)

    return compare_results(results, winner_of(results, metric, experiment if nested else None))


def winner_of(
    results: Mapping[str, CrossValidation],
    metric: str,
    experiment_of: Callable[[str], Experiment] | None,
    rule: Rule | None = None,
) -> Winner:
    """The pick among results that share their splits. `experiment_of` a name lets it be nested."""
    rule, rivals, nested = rule or functools.partial(best_by, metric), list(results.values()), None
    name = list(results)[rule(rivals)]
    if experiment_of is not None:
        experiments = [functools.partial(experiment_of, own) for own in results]
        nested = picked_in_folds(rivals, experiments, rule, metric == "brier")
        note = Decision(f"The pick among {listed(results, 40)} was made anew inside every fold.")
        nested = dataclasses.replace(nested, notes=(*nested.notes, note))
    return Winner(name, metric, results[name], nested)


def compare_results(results: Mapping[str, CrossValidation], winner: Winner) -> Comparison:
    first = next(iter(results.values()))
    pairs = list(itertools.combinations(results, 2))
    if winner.metric == "error":
        tests = [paired_test(results[one], results[other]) for one, other in pairs]
    else:
        measures = {name: own._figures._measure(winner.metric) for name, own in results.items()}
        tests = [_by_patient(measures[one], measures[other], first) for one, other in pairs]
    differences = pd.DataFrame(tests, pd.MultiIndex.from_tuples(pairs, names=["first", "second"]))
    differences["p_holm"] = estimates.holm(differences["p_value"].to_numpy())
    return Comparison(dict(results), differences, winner)


def _by_patient(one: Measure, other: Measure, result: CrossValidation) -> estimates.PairedTest:
    _, standard_error = gain(one, other, result._figures._inflation)
    return estimates.normal_test(one.estimate - other.estimate, standard_error)


def paired_test(first: CrossValidation, second: CrossValidation) -> estimates.PairedTest:
    """Test the difference in error of two results that share their splits."""
    held = first._tally.held_out
    counts = np.asarray(held.counts)
    if not np.array_equal(held.fold, second._tally.held_out.fold):
        raise ValueError("The two results come from different splits, so they cannot be paired.")
    difference = _missed(first).astype(int) - _missed(second)
    slot = np.asarray(held.fold) + np.arange(len(counts))[:, None] * first._folds.test.shape[1]
    fold = np.unique(slot[counts], return_inverse=True)[1]
    # Dividing by the mean fold size makes the mean over folds the difference in error.
    per_fold = np.bincount(fold, difference[counts]) / np.bincount(fold).mean()
    if np.ptp(per_fold) == 0:
        # One fold has no spread, and a few that agree by luck would make any difference certain.
        return estimates.mcnemar_test(difference[0, counts[0]])
    train, test = (np.asarray(part) > 0 for part in first._folds)
    return estimates.corrected_t_test(per_fold, test.sum() / train[test.any(axis=-1)].sum())


def _missed(result: CrossValidation) -> np.ndarray:
    """(repeats, rows): where a counted patient was misclassified."""
    held = result._tally.held_out
    return np.asarray(held.counts & held.wrong)


def _named(learners: Any) -> dict[str, Learner]:
    if isinstance(learners, str | Learner):
        learners = [learners]
    pairs = learners.items() if isinstance(learners, Mapping) else ((None, one) for one in learners)
    named: dict[str, Learner] = {}
    for position, (name, given) in enumerate(pairs, 1):
        learner = recipe(given) if isinstance(given, str) else given
        require_learner(learner, "compare")
        if name is None:
            name = given if isinstance(given, str) else f"learner {position}"
        if str(name) in named:
            raise ValueError(f"Two learners are named {name!r}.")
        named[str(name)] = learner
    if len(named) < 2:
        raise ValueError("compare needs two or more learners.")
    return named
