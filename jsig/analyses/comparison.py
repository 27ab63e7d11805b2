"""Several learners on the same splits."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jsig.combinators.best_of import BestOf
from jsig.core.contracts import Learner, require_learner
from jsig.core.plans import TEN_FOLDS
from jsig.engine.compiling import under_trace
from jsig.recipes import recipe
from jsig.results import estimates
from jsig.results.performance import CrossValidation
from jsig.results.summaries import describe
from jsig.results.wording import counted
from jsig.verbs.cross_validation import cross_validate
from jsig.verbs.experiment import compiled_ahead
from jsig.verbs.inputs.splits import as_plan

_DRAWS = 1000
_MOST_PAIRS_PRINTED = 10


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Learners that were validated on the same splits.

    Attributes:
        results: Each learner's `CrossValidation`, by name.
        differences: For each pair, the first's error less the second's, its standard error, the
            p-value of the corrected paired t test, and that p-value after Holm's adjustment.
        honest_error: The error of trying all these learners and keeping the best. The best
            one's own error flatters it, as it was picked for that figure.
        is_nested: Whether `honest_error` comes from refitting `best_of` in every fold, and not
            from bootstrapping the held-out predictions.
    """

    results: dict[str, CrossValidation]
    differences: pd.DataFrame
    honest_error: float
    is_nested: bool

    @property
    def best(self) -> str:
        """The name of the learner with the lowest error; of equals, the first."""
        return min(self.results, key=lambda name: round(self.results[name].error, 12))

    @property
    def table(self) -> pd.DataFrame:
        """The metrics, a row for each learner."""
        rows = pd.concat([result.to_frame() for result in self.results.values()])
        return rows.set_axis(pd.Index(list(self.results), name="learner"))

    def to_dict(self) -> dict[str, Any]:
        """What the comparison adds to the learners' own results, ready for JSON."""
        return {
            "best": self.best,
            "honest_error": self.honest_error,
            "is_nested": self.is_nested,
            "differences": self.differences.reset_index().to_dict("records"),
        }

    def __repr__(self) -> str:
        columns = ["error", "interval_low", "interval_high", "balanced_error", "auc"]
        pairs = self.differences
        if len(pairs) > _MOST_PAIRS_PRINTED:
            pairs = pairs[[self.best in pair for pair in pairs.index]]
        rows = {
            "lowest error": f"{self.results[self.best].error:.3f}  ({self.best})",
            "picking the best": f"{self.honest_error:.3f}  (report this if you keep the winner)",
        }
        return describe(
            f"Comparison of {counted(len(self.results), 'learner')} on the same splits",
            rows,
            (),
            self.table[columns].to_string(float_format="{:.3f}".format, index_names=False),
            pairs.reset_index().to_string(float_format="{:.3f}".format, index=False),
        )


def compare(
    learners: Mapping[str, Learner] | Sequence[str | Learner],
    x: Any,
    y: Any,
    plan: Any = TEN_FOLDS,
    *,
    nested: bool = False,
    groups: Any = None,
    batch: Any = None,
    positive: Any = None,
    key: Any = None,
) -> Comparison:
    """Cross-validate learners on the same splits, test their differences, and price the choice.

    Differences are paired by fold, and tested with Nadeau and Bengio's correction for training
    sets that overlap. Where that has no spread to go on, as with a single test set, McNemar's
    exact test takes its place.

    Args:
        learners: A dict by name, or a list of learners and names of recipes.
        nested: How to find the error of picking the best. By default the pick is repeated on
            bootstrap draws of the held-out predictions and scored on the patients left out
            (Tsamardinos, Greasidou and Borboudakis 2018), which takes no further fits. True
            cross-validates `best_of` instead, at about 11 times the cost. The other arguments
            are those of `cross_validate`.
    """
    named = _named(learners)
    if under_trace(named, x, y, key):
        raise TypeError("compare makes tables, so it cannot go under jit or vmap.")
    plan, cohort = as_plan(plan), {"groups": groups, "batch": batch, "positive": positive}

    def validate(learner: Learner) -> CrossValidation:
        return cross_validate(learner, x, y, plan, key=key, **cohort)

    turns = compiled_ahead(named.values(), x, y, plan, key, **cohort)
    results = dict(zip(named, map(validate, turns), strict=True))
    return compare_results(results, validate(BestOf(*named.values())) if nested else None)


def compare_results(
    results: Mapping[str, CrossValidation], best_of: CrossValidation | None = None
) -> Comparison:
    """The comparison of results that share their splits."""
    pairs = list(itertools.combinations(results, 2))
    tests = [paired_test(results[first], results[second]) for first, second in pairs]
    differences = pd.DataFrame(tests, pd.MultiIndex.from_tuples(pairs, names=["first", "second"]))
    differences["p_holm"] = estimates.holm(differences["p_value"].to_numpy())
    honest = _error_of_picking(list(results.values())) if best_of is None else best_of.error
    return Comparison(dict(results), differences, honest, best_of is not None)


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


def _error_of_picking(results: list[CrossValidation]) -> float:
    tested = np.sum(results[0]._tally.held_out.counts, axis=0)
    groups = results[0]._groups
    patient = (np.arange(len(tested)) if groups is None else np.asarray(groups))[tested > 0]
    patient = np.unique(patient, return_inverse=True)[1]
    total = patient.max() + 1
    wrong = np.stack([_missed(result).sum(axis=0)[tested > 0] for result in results])
    if total == 1:
        return float(wrong.mean() / tested[tested > 0].mean())
    rng = np.random.default_rng(np.asarray(results[0]._key).tolist())
    times = rng.multinomial(total, np.full(total, 1 / total), _DRAWS)[:, patient]
    return estimates.error_of_picking(wrong, tested[tested > 0], times)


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
