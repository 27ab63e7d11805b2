"""A learner's performance under resampling, with its folds and what it chose in each."""

import dataclasses
from typing import Any, ClassVar

import jax
import numpy as np
import pandas as pd

from jsig.core.contracts import Learner
from jsig.core.plans import Folds, LeaveOneBatchOut
from jsig.outcomes.figures import as_written
from jsig.results.estimates import nogueira_index
from jsig.results.performance import STATIC, Performance
from jsig.results.summaries import describe_cross_validation


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossValidation(Performance):
    """A learner's `Performance`, and what it did in each fold."""

    error_kind: ClassVar[str] = "unconditional"

    learner: Learner
    plan: Any = dataclasses.field(metadata=STATIC)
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
    def component_scores(self) -> pd.DataFrame:
        """For PLS: where each sample lay on the first two components, when it was held out.

        They are of the first repeat. Each fit's plane is turned to match the first fit's.
        """
        if self._components is None:
            raise ValueError("Only pls and sparse_pls have components, and not inside a stack.")
        planes, test = np.asarray(self._components, float), np.asarray(self._folds.test)[0]
        scores, live = np.full(planes.shape[1:], np.nan), np.asarray(self._rows.weight) > 0
        for plane, held in zip(planes, test[test.any(axis=1)], strict=False):
            left, _, right = np.linalg.svd(plane[live & ~held].T @ planes[0, live & ~held])
            scores[held] = plane[held] @ left @ right
        table = pd.DataFrame(
            scores, self._names.sample_index(len(scores)), ["component 1", "component 2"]
        )
        return table.dropna()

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
