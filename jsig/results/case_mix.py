"""Whether a batch of new samples is shifted as a whole, or only holds another mix of patients."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

_MOST_FEATURES, _FEWEST_SAMPLES = 100, 5
# The shift must be this many standard deviations within a class, and this many standard errors.
_LEAST_SHIFT, _CLEAR = 0.5, 3.0


class CaseMix(NamedTuple):
    """Of the strongest features, after steps such as a log."""

    columns: np.ndarray
    means: np.ndarray  # in each stratum
    spread: np.ndarray  # within them
    patients: np.ndarray

    @classmethod
    def of(
        cls, values: np.ndarray, importance: np.ndarray, strata: np.ndarray, patients: np.ndarray
    ) -> CaseMix | None:
        columns = np.argsort(-importance, kind="stable")[
            : min((importance > 0).sum(), _MOST_FEATURES)
        ]
        table = pd.DataFrame(values[:, columns], dtype=float)
        means = table.groupby(strata).mean()
        spread = (table - means.loc[strata].to_numpy()).std().to_numpy()
        if not (is_clear := (spread > 0) & means.notna().all().to_numpy()).any():
            return None
        kept = columns[is_clear].astype(np.int32), means.to_numpy()[:, is_clear], spread[is_clear]
        return cls(*kept, patients[patients > 0])

    def shift(self, values: np.ndarray) -> float:
        """How far the batch's means lie from those of any mix of the strata; 0 unless clearly."""
        if len(values) < _FEWEST_SAMPLES:
            return 0.0
        mean = pd.DataFrame(values[:, self.columns], dtype=float).mean().to_numpy()
        away = np.nan_to_num((self.means - mean) / self.spread).T
        # Least squares over the mixes: any positive weights serve, once scaled to sum to 1.
        target = np.append(np.zeros(len(away)), 1)
        mix = scipy.optimize.nnls(np.vstack([away, np.ones(len(self.means))]), target)[0]
        mix /= mix.sum()
        shift = float(np.sqrt(np.mean((away @ mix) ** 2)))
        by_chance = np.sqrt(1 / len(values) + (mix**2 / self.patients).sum())
        # The mean square of many features varies less than that of one.
        reach = 1 + (_CLEAR - 1) / min(len(away), 4) ** 0.5
        return shift if shift > max(_LEAST_SHIFT, reach * by_chance) else 0.0
