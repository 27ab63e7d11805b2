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
_FEWEST_FOR_A_SHIFT, _MOST_FOR_A_SHIFT, _FOLDS = 5, 300, 8


class Totals(NamedTuple):
    """Of each sample as a whole, before any step. NaN where unknown or of no concern."""

    reads: np.ndarray
    level: np.ndarray  # as from `Profile.levels`


class Ranges(NamedTuple):
    """Of each used feature, after steps such as a log."""

    low: np.ndarray
    high: np.ndarray
    slack: np.ndarray  # how far beyond one a new sample may go, in widths of that range
    centre: np.ndarray
    gauge: np.ndarray  # the weights that best tell what was added to all of them
    shifts: np.ndarray  # the limits of that
    levels: np.ndarray  # the limits of a sample's level
    fewest_reads: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, patient: np.ndarray, totals: Totals) -> Ranges | None:
        values, patient = values.astype(float), pd.factorize(patient)[0]
        by_patient = pd.DataFrame(values).groupby(patient)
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
        centre = np.nan_to_num(pd.DataFrame(values).mean().to_numpy())
        deviations, shifts = np.nan_to_num(values - centre), np.zeros(len(values))
        for fold in range(_FOLDS):
            held = patient % _FOLDS == fold
            mean = deviations[~held].mean(axis=0)
            shifts[held] = (deviations[held] - mean) @ _gauge(deviations[~held] - mean)
        limits = _widened(shifts), _widened(totals.level), totals.reads.min()
        fields = low, high, max(slack, _LEAST_SLACK), centre, _gauge(deviations), *limits
        return cls(*map(np.asarray, fields))

    def remarks(
        self, values: np.ndarray, names: Sequence[Any], totals: Totals
    ) -> tuple[list[str], np.ndarray]:
        """For each row, why it is unlike the training samples or nothing, and whether far off."""
        excess = _excess(values, self.low, self.high)
        is_outside, is_shallow = excess > self.slack, totals.reads * _SHALLOWER < self.fewest_reads
        of_used = _side(np.nan_to_num(values - self.centre) @ self.gauge, self.shifts)
        # A wild feature or two move the gauge, but are no shift of the whole.
        is_local = is_outside.any(axis=1) & (2 * (excess > 0).sum(axis=1) < len(names))
        of_all = _side(totals.level, self.levels)
        found = []
        for row, side in enumerate(np.where(of_all, of_all, of_used * ~is_local)):
            said = []
            if is_shallow[row]:
                reads = f"{totals.reads[row]:,.0f} reads, against {self.fewest_reads:,.0f} or more"
                said.append(f"shallow library ({reads})")
            if side:
                said.append(
                    f"shifted (its features are {'high' if side > 0 else 'low'} as a whole)"
                )
            if count := (excess[row] > 0 if side else is_outside[row]).sum():
                farthest = np.argsort(-excess[row])[: min(count, _MOST_NAMED)]
                more = f" and {count - _MOST_NAMED} more" * int(count > _MOST_NAMED)
                said.append(f"out of range ({', '.join(str(names[at]) for at in farthest)}{more})")
            found.append("; ".join(said))
        return found, is_shallow | (excess > _FAR * self.slack).any(axis=1)


def _excess(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    beyond = np.maximum(low - values, values - high).clip(0)
    return np.nan_to_num(beyond / np.where(high > low, high - low, np.inf))


def _gauge(deviations: np.ndarray) -> np.ndarray:
    """Generalised least squares, which tells a common shift from features that rise together."""
    spread, gauge = deviations.std(axis=0), np.zeros(deviations.shape[1])
    if len(varying := np.flatnonzero(spread)) >= _FEWEST_FOR_A_SHIFT:
        own = varying[:: -(-len(varying) // _MOST_FOR_A_SHIFT)]
        scores, shrinkage = deviations[:, own] / spread[own], len(own) / (4 * len(deviations))
        correlation = scores.T @ scores / len(scores) + shrinkage * np.eye(len(own))
        gauge[own] = np.linalg.solve(correlation, 1 / spread[own]) / spread[own]
        gauge /= gauge.sum()
    return gauge


def _widened(seen: np.ndarray) -> np.ndarray:
    """With few patients, their range alone would be passed too often."""
    margin = np.ptp(seen) * max(_MARGIN - 1, 10 / len(seen)) / 2
    return np.array([seen.min() - margin, seen.max() + margin])


def _side(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return (values > limits[1]).astype(int) - (values < limits[0])
