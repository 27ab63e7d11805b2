"""Whether a batch of new samples is shifted as a whole, or only holds another mix of patients."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

_MOST_FEATURES, _FEWEST_SAMPLES = 100, 5
# The shift must be this many standard deviations within a class, and this many standard errors.
_LEAST_SHIFT, _CLEAR = 0.5, 3.0
# The log likelihood ratio that counts, and the weight of the pooled variance in a stratum's own.
_EVIDENCE, _POOLED_PATIENTS = 1.5, 10


class Shift(NamedTuple):
    size: float = 0.0  # in standard deviations within a class; 0 unless it is beyond chance
    is_certain: bool = False  # whether no mix of patients would look the same


class CaseMix(NamedTuple):
    """Of the strongest features, after steps such as a log."""

    columns: np.ndarray
    means: np.ndarray  # in each stratum
    variances: np.ndarray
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
        patients = patients[patients > 0]
        own = np.nan_to_num(table.groupby(strata).var().to_numpy())
        trust = ((patients - 1) / (patients - 1 + _POOLED_PATIENTS))[:, None]
        variances = trust * own + (1 - trust) * spread**2
        kept = columns[is_clear].astype(np.int32)
        return cls(kept, means.to_numpy()[:, is_clear], variances[:, is_clear], patients)

    def shift(self, values: np.ndarray) -> Shift:
        if len(values) < _FEWEST_SAMPLES:
            return Shift()
        batch = pd.DataFrame(values[:, self.columns], dtype=float)
        trained = self.patients / self.patients.sum()
        away = np.nan_to_num(
            (self.means - batch.mean().to_numpy()) / (trained @ self.variances) ** 0.5
        ).T
        # Least squares over the mixes: any positive weights serve, once scaled to sum to 1.
        target = np.append(np.zeros(len(away)), 1)
        mix = scipy.optimize.nnls(np.vstack([away, np.ones(len(self.means))]), target)[0]
        mix /= mix.sum()

        def misfit(shares: np.ndarray) -> float:
            expected = shares @ (self.variances + (self.means - shares @ self.means) ** 2)
            observed = batch.var().fillna(pd.Series(expected)).to_numpy()
            return len(batch) / 2 * np.mean(np.log(expected) + observed / expected)

        def distance(shares: np.ndarray) -> float:
            size = float(np.sqrt(np.mean((away @ shares) ** 2)))
            by_chance = np.sqrt(1 / len(values) + (shares**2 / self.patients).sum())
            # The mean square of many features varies less than that of one.
            reach = 1 + (_CLEAR - 1) / min(len(away), 4) ** 0.5
            return size if size > max(_LEAST_SHIFT, reach * by_chance) else 0.0

        if size := distance(mix):
            return Shift(size, True)
        # A shift can mimic the means of one class. Only the variances may then tell.
        evidence = misfit(mix) - misfit(trained)
        return Shift() if evidence < -_EVIDENCE else Shift(distance(trained), evidence > _EVIDENCE)
