"""How the error and the chosen features change with the training set and its size."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jsig.analyses.draws import Units
from jsig.analyses.refitting import Refitting, whole_number
from jsig.core.contracts import Learner
from jsig.core.plans import Plan
from jsig.results.estimates import nogueira_index
from jsig.results.summaries import NOT_BIOMARKERS, describe
from jsig.text.notebook import Tabular
from jsig.text.wording import counted
from jsig.verbs.cohort import Cohort, takes_cohort

_DEFAULT_SIZES = 6
_LARGEST_DEFAULT_SHARE = 0.85


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class RandomSplitStudy(Tabular):
    """Many signatures from random training sets of several sizes.

    Attributes:
        table: For each number of training patients, the mean `training_error` and `error`, the
            range of the errors of 95% of the splits (`split_low`, `split_high`), the mean number
            of `features`, and Nogueira's `stability`. The range is no confidence interval.
            For survival or a value, `concordance` or `rmse` stands for `error`, here and below.
        errors: The test error of each split (rows) at each size.
        selection_frequency: The share of splits that used each feature (rows) at each size.
        notes: Anything that qualifies the figures.
    """

    table: pd.DataFrame
    errors: pd.DataFrame
    selection_frequency: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        title = f"Random-split study with {counted(len(self.errors), 'split')} of each size"
        table = self.table.reset_index().to_string(float_format="{:.3f}".format, index=False)
        return describe(title, {}, (*self.notes, NOT_BIOMARKERS), table)


@takes_cohort
def random_split_study(
    learner: Learner,
    cohort: Cohort,
    *,
    sizes: Sequence[int] | None = None,
    splits: int = 500,
    balanced: bool = True,
    key: Any = None,
) -> RandomSplitStudy:
    """Fit on many random training sets, and test each on all other patients.

    This is the study of Michiels, Koscielny and Hill (2005): it shows how much both the error and
    the list of genes owe to which patients happened to be in the training set.

    Args:
        sizes: Numbers of training patients. By default six, from small to nearly all.
        splits: How many training sets of each size.
        balanced: Take equally many patients from each class, as the paper does. If False, or if
            some patients have several labels, classes keep their shares, as the strata of other
            outcomes always do. The other arguments are those of `cross_validate`.
    """
    experiment = Refitting.of("random_split_study", learner, cohort, key)
    return _study(experiment, sizes, splits, balanced)


@takes_cohort
def learning_curve(
    learner: Learner,
    cohort: Cohort,
    *,
    sizes: Sequence[int] | None = None,
    splits: int = 30,
    key: Any = None,
) -> pd.DataFrame:
    """Training and test error against the number of training patients: would more patients help?

    It is the `table` of a `random_split_study` in which the classes keep their shares.
    """
    experiment = Refitting.of("learning_curve", learner, cohort, key)
    return _study(experiment, sizes, splits, balanced=False).table


def _study(experiment: Refitting, sizes: Any, splits: int, balanced: bool) -> RandomSplitStudy:
    splits = whole_number(splits, "splits", 1)
    experiment.require_room(splits, "splits")
    patients = Units.of(experiment.cohort.data)
    balanced = balanced and experiment.cohort.data.outcome.strata_are_labels
    if balanced and patients.has_pairs:
        experiment.note("Some patients have several labels, so training sets are not balanced.")
        balanced = False
    # Two patients give a class a variance, and inner folds hold out one more.
    fewest = 2 + any(isinstance(part, Plan) for part in experiment.learner.walk())
    sizes = _sizes(sizes, patients, fewest, balanced)
    place = patients.queue(splits, fewest, balanced, experiment.generator())

    rows, errors, frequency = [], {}, {}
    for size in sizes:
        calls, times_used = experiment.refit(place < size, place >= size, f"training on {size}")
        assert times_used is not None
        losses, frequency[size] = calls.error_among(calls.tested), times_used / splits
        if np.isnan(losses).all():
            raise ValueError(f"Training on {size} leaves no pair of patients to order. Use fewer.")
        errors[size] = experiment.scale.shown(losses)
        low, high = np.nanquantile(errors[size], [0.025, 0.975])
        rows.append(
            {
                **experiment.training_figure(np.nanmean(calls.error_among(calls.trained))),
                experiment.metric: experiment.scale.shown(np.nanmean(losses)),
                "split_low": low,
                "split_high": high,
                "features": np.mean(calls.features_used),
                "stability": nogueira_index(times_used.to_numpy(), splits),
            }
        )
    index = pd.Index(sizes, name="patients")
    # A source's features are matched within a size; a feature absent at another was not used.
    shares = pd.DataFrame(frequency).fillna(0.0).set_axis(index, axis=1)
    return RandomSplitStudy(
        pd.DataFrame(rows, index, dtype=float),
        pd.DataFrame(errors).set_axis(index, axis=1).rename_axis("split"),
        shares.sort_values(sizes[-1], ascending=False, kind="stable"),
        experiment.notes,
    )


def _sizes(given: Any, patients: Units, fewest: int, balanced: bool) -> list[int]:
    """Each stratum keeps `fewest` patients for training, where it has them, and one for testing."""
    spare = np.array([len(members) - 1 for members in patients.strata])
    least = int(np.minimum(spare, fewest).sum())
    most = int(spare.min() * len(spare) if balanced else spare.sum())
    if spare.min() < (1 if patients.has_pairs else fewest) or least < fewest:
        raise ValueError(
            f"The smallest class has {counted(int(spare.min()) + 1, 'patient')}, and this learner "
            f"needs {fewest + 1} to split. Merge the class with another, or leave it out."
        )
    if given is not None:
        if np.size(given) == 0:
            raise ValueError("sizes needs one or more numbers of training patients.")
        name = f"Each size{' of a balanced training set' * balanced}"
        return sorted({whole_number(size, name, least, most) for size in np.ravel(given)})
    top = max(min(most, _LARGEST_DEFAULT_SHARE * patients.total), least)
    step = len(spare) if balanced else 1
    steps = np.linspace(max(least, top / _DEFAULT_SIZES), top, _DEFAULT_SIZES) // step
    return np.unique(steps.astype(int) * step).tolist()
