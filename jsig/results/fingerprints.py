"""Recognising training samples without holding their values or their ids.

Of a few hundred features, only the remainder of each value is kept, on division by a round number
near the feature's spread. It says nothing of whether the value was high or low. Remainders of
different patients are unrelated, while those of a copy agree, however it is named or rounded.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

_MOST_FEATURES, _MOST_USED, _CANDIDATES, _ROWS_INSPECTED = 256, 64, 2048, 200
_STEPS, _MISSING, _ROWS_AT_ONCE = 255, 255, 512
_ROUND_NUMBERS = np.array([1, 2, 5, 10])
# A copy lies within this share of the squared distance from its original to any other sample.
_NEAR = 0.36
_FALSE_MATCHES, _SPREAD = 0.005, 5
# This many matches are no accident, and then to miss one does more harm than a false one.
_MANY, _FALSE_AMONG_MANY = 8, 0.1


class Fingerprints(NamedTuple):
    columns: np.ndarray
    periods: np.ndarray
    remainders: np.ndarray  # in no telling order, a row for each distinct training sample

    @classmethod
    def of(cls, values: np.ndarray, live: np.ndarray, used: np.ndarray) -> Fingerprints | None:
        """Some `used` features come first, since a new cohort may have no others."""
        first = np.flatnonzero(used)[:_MOST_USED]
        columns = np.union1d(first, np.arange(0, len(used), -(-len(used) // _CANDIDATES)))
        rows = np.flatnonzero(live)
        table = pd.DataFrame(values[np.ix_(rows[:: -(-len(rows) // _ROWS_INSPECTED)], columns)])
        spread = table.std().to_numpy()
        quartiles = table.quantile([0.25, 0.75]).to_numpy()
        is_thin = ~(quartiles[1] > quartiles[0]) | (table.count() < len(table) / 2)
        spread = np.where(is_thin, spread, quartiles[1] - quartiles[0])
        # Rounding blurs the widest features least.
        order = np.lexsort((-spread, is_thin, ~np.isin(columns, first)))
        if not len(order := order[spread[order] > 0][:_MOST_FEATURES]):
            return None
        decade = 10 ** np.floor(np.log10(spread[order].astype(float)))
        nearest = np.abs(np.log(spread[order, None] / decade[:, None] / _ROUND_NUMBERS)).argmin(1)
        columns, periods = columns[order].astype(np.int32), decade * _ROUND_NUMBERS[nearest]
        remainders = _remainders(values[np.ix_(rows, columns)], periods)
        return cls(columns, periods, np.unique(remainders, axis=0))

    def with_more(self, values: np.ndarray) -> Fingerprints:
        more = _remainders(values[:, self.columns], self.periods)
        return self._replace(remainders=np.unique(np.vstack([self.remainders, more]), axis=0))

    def recognised(self, values: np.ndarray) -> np.ndarray:
        """Which rows are training samples. Features that they lack are NaN."""
        new = _remainders(values[:, self.columns], self.periods)
        is_shared = (new != _MISSING).any(axis=0)
        new, known = new[:, is_shared], np.unique(self.remainders[:, is_shared], axis=0)
        if not is_shared.any() or len(known) < 3:
            return np.zeros(len(values), bool)
        distance, nearest, compared = _nearest(new, known)
        to_others = _nearest(known, known, others=True)[0][nearest]
        # Coarse values agree by chance, so no distance counts as less than their own step.
        repeats = [np.bincount(column) for column in known.T]
        step = np.array([(own * (own - 1)).sum() for own in repeats]) / len(known) ** 2
        least = np.mean(np.maximum(step, 1 / _STEPS) ** 2) * np.pi**2 / 6
        closeness = np.minimum((distance + least) / (to_others + least), 1)
        chance = np.where(distance < _NEAR * to_others, closeness ** (compared / 2), 1)
        # Benjamini and Hochberg's rule: with few features, many matches vouch for each other.
        ordered = np.sort(chance)
        rank = np.arange(1, len(new) + 1)
        rate = np.where(rank < _MANY, _FALSE_MATCHES, _FALSE_AMONG_MANY)
        passing = ordered[ordered <= rate * rank / len(new)]
        if not (is_passing := chance <= passing.max(initial=-1)).any():
            return is_passing
        # But only for one that is about as close as they are.
        is_as_close = distance <= _SPREAD * (np.median(distance[is_passing]) + least)
        return is_passing & (is_as_close | (chance <= _FALSE_MATCHES / len(new)))


def _remainders(values: np.ndarray, periods: np.ndarray) -> np.ndarray:
    steps = np.round(np.nan_to_num(values.astype(float)) / periods * _STEPS) % _STEPS
    return np.where(np.isnan(values), _MISSING, steps).astype(np.uint8)


def _nearest(
    new: np.ndarray, known: np.ndarray, *, others: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each new row: its least mean 1 - cosine, the known row, and how many features count."""

    def on_circle(remainders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        angle, seen = 2 * np.pi / _STEPS * remainders, (remainders != _MISSING) * 1.0
        return np.hstack([np.cos(angle) * seen, np.sin(angle) * seen]), seen

    points, seen = on_circle(known)
    found = []
    for rows in np.array_split(np.arange(len(new)), -(-len(new) // _ROWS_AT_ONCE)):
        own_points, own_seen = on_circle(new[rows])
        compared = own_seen @ seen.T
        distance = (1 - own_points @ points.T / compared.clip(1)).clip(0)
        distance[2 * compared <= own_seen.sum(axis=1, keepdims=True)] = 1
        if others:
            distance[np.arange(len(rows)), rows] = 2
        best = np.arange(len(rows)), distance.argmin(axis=1)
        found.append((distance[best], best[1], compared[best]))
    distance, nearest, compared = map(np.concatenate, zip(*found, strict=True))
    return distance, nearest, compared
