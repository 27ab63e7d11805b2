"""Whether the batch or centre gives the label away."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from jsig.outcomes import OUTCOMES
from jsig.results.summaries import describe
from jsig.text.notebook import Tabular
from jsig.text.patients import named_patients
from jsig.text.wording import warn
from jsig.verbs.cohort import Cohort
from jsig.verbs.inputs.encoding import Encoded, encoded
from jsig.verbs.inputs.matrix import as_matrix
from jsig.verbs.inputs.per_sample import named_by

_LEVEL, _SHUFFLES = 0.01, 1999


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Confounding(Tabular):
    """How closely batch and label go together.

    Attributes:
        table: Patients by batch (rows) and class.
        cramers_v: From 0, if every batch has the same mix of classes, to 1.
        p_value: Of the chi-square statistic, from 1,999 permutations.
        outcome: For survival the classes are censored and event, and for a value its quarters.
        is_held_out: Whether whole batches are held out already, so that the verdict need not ask.
    """

    table: pd.DataFrame
    cramers_v: float
    p_value: float
    outcome: str = "classes"
    is_held_out: bool = False

    @property
    def batch_error(self) -> float:
        """The error of naming each batch's largest class, with no measurement at all."""
        counts = self.table.to_numpy()
        return float(1 - counts.max(axis=1).sum() / counts.sum())

    @property
    def majority_error(self) -> float:
        """The error of naming the largest class overall."""
        return float(1 - self.table.sum().max() / self.table.to_numpy().sum())

    @property
    def predicts_label(self) -> bool:
        """Whether p is at most 0.01, or batches of several patients hold one class each."""
        is_fixed = self.batch_error == 0 and self.table.sum(axis=1).median() > 1
        return bool(self.p_value <= _LEVEL or is_fixed)

    @property
    def verdict(self) -> str:
        """The finding in plain words."""
        evidence = f"(Cramér's V {self.cramers_v:.2f}, p = {self.p_value:.2g})"
        what = OUTCOMES[self.outcome].strata_in_words
        if not self.predicts_label:
            return f"The batch does not clearly predict {what} {evidence}."
        remedy = (
            " No batch holds two outcomes, so these data cannot tell the two apart."
            if self.batch_error == 0
            else " Compare with holding out whole batches (leave_one_batch_out)."
            * (not self.is_held_out)
        )
        errors = f"{self.batch_error:.0%}", f"{self.majority_error:.0%}"
        guess = ": guessing from it alone is wrong for {}, and without it for {}".format(*errors)
        return (
            f"The batch predicts {what} {evidence}{guess * (errors[0] != errors[1])}. A signature "
            f"may have learned the batch.{remedy}"
        )

    def to_dict(self) -> dict[str, Any]:
        """The findings, ready for JSON."""
        names = ("predicts_label", "cramers_v", "p_value", "batch_error", "majority_error")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return describe("Batch and outcome", {"finding": self.verdict}, (), self.table.to_string())


def batch_confounding(y: Any, batch: Any = None, *, groups: Any = None) -> Confounding:
    """Cross-tabulate batches and classes, and test whether the batch predicts the label.

    `cross_validate` runs this whenever it is given `batch`, and warns if it does.

    Args:
        y: A `Cohort`, or the outcome. Series given as `batch` and `groups` are joined to it by id.
        batch: The centre or day of each sample.
        groups: The patient of each sample. Replicates in one batch count once.
    """
    rows = None
    if isinstance(y, Cohort):
        rows = None if y.ids is None else as_matrix(pd.DataFrame(0, y.ids, [0]))
        y, batch, groups = (
            y.y,
            y.batch if batch is None else batch,
            y.groups if groups is None else groups,
        )
    if batch is None:
        raise TypeError("batch_confounding needs the batch of each sample.")
    rows = rows or named_by(y, as_matrix(np.zeros((len(y), 1))))
    if groups is None:
        groups, _ = named_patients(rows.samples, y, batch)
    cohort = encoded(rows, y, groups=groups, batch=batch)
    found = confounding_in(cohort)
    found.table.index = pd.Index(
        [cohort.names.batches[at] for at in found.table.index], name="batch"
    )
    return found


def confounding_in(cohort: Encoded) -> Confounding:
    data, names = cohort.data, cohort.names
    groups = np.arange(len(data.weight)) if data.groups is None else data.groups
    rows = np.stack([groups, data.batch, cohort.strata])[:, data.weight > 0]
    _, batch, label = np.unique(rows, axis=1)
    counts = np.zeros((batch.max() + 1, data.outcome.n_strata), int)
    np.add.at(counts, (batch, label), 1)
    table = pd.DataFrame(counts, columns=pd.Index(names.strata, name="class", tupleize_cols=False))
    codes = (np.unique(own, return_inverse=True)[1] for own in (batch, label))
    return Confounding(table[counts.any(axis=1)], *association(*codes), names.kind)


def warn_of_confounding(cohort: Encoded) -> tuple[str, ...]:
    if cohort.data.batch is None or not (found := confounding_in(cohort)).predicts_label:
        return ()
    warn(found.verdict)
    return (found.verdict,)


def association(batch: np.ndarray, label: np.ndarray) -> tuple[float, float]:
    """Cramer's V of two arrays of codes from 0, and the permutation p-value of its chi-square."""
    per_batch, per_label = np.bincount(batch), np.bincount(label)
    expected = np.outer(per_batch, per_label).ravel() / len(label)

    def chi_square(labels: np.ndarray) -> float:
        found = np.bincount(batch * len(per_label) + labels, minlength=len(expected))
        return ((found - expected) ** 2 / expected).sum()

    observed, rng = chi_square(label), np.random.default_rng(0)
    as_large = sum(chi_square(rng.permutation(label)) >= observed - 1e-9 for _ in range(_SHUFFLES))
    most = len(label) * max(min(len(per_batch), len(per_label)) - 1, 1)
    return float(np.sqrt(observed / most)), float((as_large + 1) / (_SHUFFLES + 1))
