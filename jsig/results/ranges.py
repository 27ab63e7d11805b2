"""The range of the training samples, and which new samples lie outside it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_FEWEST_PATIENTS, _MOST_NAMED = 8, 5
# The share of training patients who would pass, had each been left out, and a margin beyond it.
_PASSING, _MARGIN, _LEAST_SLACK = 0.98, 1.25, 0.5
_SHALLOWER, _FAR = 5, 2
# One wild feature is no shift of the whole.
_FEWEST_FOR_A_SHIFT, _MOST_DEVIATION = 5, 4


class Ranges(NamedTuple):
    """Of each used feature, after steps such as a log."""

    low: np.ndarray
    high: np.ndarray
    slack: np.ndarray  # how far beyond one a new sample may go, in widths of that range
    centre: np.ndarray
    spread: np.ndarray
    shifts: np.ndarray  # the limits of a sample's mean over those features, in their spreads
    fewest_reads: np.ndarray  # 0 unless the values are counts

    @classmethod
    def of(cls, values: np.ndarray, patient: np.ndarray, reads: np.ndarray | None) -> Ranges | None:
        by_patient = pd.DataFrame(values, dtype=float).groupby(patient)
        if by_patient.ngroups < _FEWEST_PATIENTS:
            return None
        lowest, highest = by_patient.min().to_numpy(), by_patient.max().to_numpy()
        low, next_low = np.partition(lowest, 1, axis=0)[:2]
        next_high, high = np.partition(highest, -2, axis=0)[-2:]
        # Each patient, against the range of all the others.
        others = np.where(lowest == low, next_low, low), np.where(highest == high, next_high, high)
        beyond = np.maximum(_excess(lowest, *others), _excess(highest, *others))
        usual = np.sort(beyond.max(axis=1, initial=0))
        slack = _MARGIN * usual[min(int(_PASSING * (len(usual) + 1)), len(usual) - 1)]
        centre, spread = values.mean(axis=0), values.std(axis=0)
        shifts = _mean_deviation(values, centre, spread)
        reach = np.array([-1, 1]) * (_MARGIN - 1) * np.ptp(shifts) / 2
        fields = (
            low,
            high,
            max(slack, _LEAST_SLACK),
            centre,
            spread,
            np.quantile(shifts, [0, 1]) + reach,
        )
        return cls(*map(np.asarray, (*fields, 0.0 if reads is None else reads.min())))

    def remarks(
        self, values: np.ndarray, names: Sequence[Any], reads: np.ndarray
    ) -> tuple[list[str], np.ndarray]:
        """For each row, why it is unlike the training samples or nothing, and whether far off."""
        excess = _excess(values, self.low, self.high)
        shifts = _mean_deviation(values, self.centre, self.spread)
        is_shifted = (shifts < self.shifts[0]) | (shifts > self.shifts[1])
        is_shifted &= len(names) >= _FEWEST_FOR_A_SHIFT
        found, is_shallow = [], (self.fewest_reads > 0) & (reads * _SHALLOWER < self.fewest_reads)
        for row, (own, shifted, shift) in enumerate(zip(excess, is_shifted, shifts, strict=True)):
            said, depth = [], reads[row]
            if is_shallow[row]:
                said.append(
                    f"shallow library ({depth:,.0f} reads, against {self.fewest_reads:,.0f} "
                    "or more)"
                )
            if shifted:
                said.append(
                    "shifted (its features are "
                    f"{'high' if shift > self.shifts[1] else 'low'} as a whole)"
                )
            if (own > self.slack).any() or (shifted and own.any()):
                outside = np.argsort(-own)[: (own > (0 if shifted else self.slack)).sum()]
                more = f" and {len(outside) - _MOST_NAMED} more" * (len(outside) > _MOST_NAMED)
                said.append(
                    "out of range "
                    f"({', '.join(str(names[at]) for at in outside[:_MOST_NAMED])}{more})"
                )
            found.append("; ".join(said))
        return found, is_shallow | (excess > _FAR * self.slack).any(axis=1)


def _excess(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    beyond = np.maximum(low - values, values - high).clip(0)
    return np.nan_to_num(beyond / np.where(high > low, high - low, np.inf))


def _mean_deviation(values: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    deviations = np.nan_to_num((values - centre) / np.where(spread > 0, spread, np.inf))
    deviations = deviations.clip(-_MOST_DEVIATION, _MOST_DEVIATION)
    return deviations.sum(axis=1) / max(deviations.shape[1], 1)
