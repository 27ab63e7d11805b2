"""Signatures with no feature in common."""

import dataclasses
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.analyses.calls import score_disjoint
from jsig.analyses.refitting import Refitting, whole_number
from jsig.core.contracts import Learner
from jsig.engine import batches, outer
from jsig.results.summaries import NOT_BIOMARKERS, describe
from jsig.text.notebook import Tabular
from jsig.text.wording import counted
from jsig.verbs.cohort import Cohort, takes_cohort

_MOST_SIGNATURES = 1000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class DisjointSignatures(Tabular):
    """A run of signatures, each fitted without the features of those before it.

    Attributes:
        table: For each signature, from 1: the `training_error`, the cross-validated `error`, its
            95% interval (`interval_low`, `interval_high`), and the mean number of `features`.
            For survival or a value, `concordance` or `rmse` stands for `error`.
        features: The features of each signature, from the run on all patients.
        majority_error: For classes, the error of always naming the largest.
        notes: Anything that qualifies the figures.
    """

    table: pd.DataFrame
    features: dict[int, pd.Index]
    majority_error: Any
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        error = self.majority_error
        rows = {} if error is None else {"majority-class error": f"{error:.3f}"}
        table = self.table.reset_index().to_string(float_format="{:.3f}".format, index=False)
        title = f"{counted(len(self.table), 'signature')} with no feature in common"
        return describe(title, rows, (*self.notes, NOT_BIOMARKERS), table)


@takes_cohort
def disjoint_signatures(
    learner: Learner, cohort: Cohort, plan: Any = None, *, count: int = 8, key: Any = None
) -> DisjointSignatures:
    """Fit a signature, bar its features, and fit again: is the first list of genes special?

    With a filter for the best 70 genes, the signatures are the genes ranked 1 to 70, 71 to 140
    and so on, as in Ein-Dor et al. (2005). The whole run is repeated inside every fold, so no
    held-out patient has a say in what is barred.

    Args:
        learner: One that selects features.
        count: How many signatures. The other arguments are those of `cross_validate`, and `x`
            must be a matrix.
    """
    cohort.require_one_layer("disjoint_signatures")
    count = whole_number(count, "count", 2, _MOST_SIGNATURES)
    experiment = Refitting.of("disjoint_signatures", learner, cohort, key)
    experiment.require_matrix("its lists of features must mean the same in every fold")
    folds = experiment.folds(cohort.plan(plan))
    train, test = (np.asarray(part) for part in folds.flat())
    real = np.flatnonzero(test.any(axis=1))
    experiment.require_room(len(real) * count, "count or the number of folds")

    # One more run, on all patients, names the features.
    everyone = np.ones_like(test[:1])
    items: Any = (
        np.append(real, [len(test)]),
        np.r_[train[real], everyone],
        np.r_[test[real], ~everyone],
    )
    shared = experiment.shared(), np.arange(count, dtype=np.int32)
    calls, (taken_in,) = batches.run(score_disjoint, shared, outer.Fold(*items), "barring features")
    experiment.note_problems(calls.problems)
    found = int(calls.features_used.any(axis=0).cumprod().sum())
    if found < 2:
        raise ValueError(
            "The learner finds no second signature: it uses every feature at once, or none. Give "
            "it a selection step, such as jsig.top_k."
        )
    if found < count:
        experiment.note(f"The learner found no features for more than {found} signatures.")

    table = experiment.errors(folds, jax.tree.map(lambda part: part[:-1], calls))
    names, sizes = experiment.cohort.names, experiment.cohort.patients_per_stratum()
    features = names.feature_index(len(taken_in))
    return DisjointSignatures(
        table[:found].set_axis(pd.RangeIndex(1, found + 1, name="signature")),
        {number: features[taken_in == number] for number in range(1, found + 1)},
        float(1 - sizes.max() / sizes.sum()) if names.outcome.strata_are_labels else None,
        experiment.notes,
    )
