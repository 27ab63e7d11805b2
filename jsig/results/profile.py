"""What the training values were like, to stand in for absent ones and to notice another scale."""

from typing import NamedTuple

import numpy as np
import pandas as pd

_MOST_ROWS, _ROWS_INSPECTED, _FEWEST_COUNTED = 200, 10, 20
# Logs to base 2 of intensities stay below this; raw intensities pass it.
LARGEST_LOG = 50
_FEWEST_VALUES_FOR_A_FACTOR = 20
_FEATURES_FOR_A_LEVEL, _FOLDS = 1000, 8


def are_counts(values: np.ndarray) -> bool:
    """Intensities may be whole and skewed too, but go below 0, or have a floor, or stay high."""
    rows = some_rows(values)
    positive = rows[rows > 0]
    small = positive[positive < 100]
    if values.shape[1] < _FEWEST_COUNTED or not len(small) or (least := np.nanmin(rows)) < 0:
        return False
    # A table of well-expressed genes has no zeros, but nor has it an array's pile at a floor.
    if least > 1 and ((positive % 1).any() or (positive == least).mean() > 0.005):
        return False
    # Salmon shares a read among the genes that it fits, so only some of its counts are whole.
    are_whole = (small == small.round()).mean() > 0.3
    return bool(are_whole and positive.max() > 200 and positive.mean() > 1.5 * np.median(positive))


def some_rows(values: np.ndarray) -> np.ndarray:
    return values[:: max(1, len(values) // _ROWS_INSPECTED)]


def _for_a_level(values: np.ndarray) -> slice:
    return slice(None, None, max(values.shape[1] // _FEATURES_FOR_A_LEVEL, 1))


class Profile(NamedTuple):
    """For each feature, before any step. NaN where it had no training value."""

    median: np.ndarray
    mean_size: np.ndarray
    largest_size: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weight: np.ndarray) -> "Profile":
        rows = np.flatnonzero(weight)
        ordered = np.sort(values[rows[:: -(-len(rows) // _MOST_ROWS)]], axis=0)
        count = (~np.isnan(ordered)).sum(axis=0)
        middle = np.take_along_axis(ordered, np.stack([(count - 1) // 2, count // 2]), axis=0)
        size = np.abs(ordered)
        mean_size = np.nansum(size, axis=0) / np.where(count, count, np.nan)
        return cls(middle.mean(axis=0), mean_size.astype(size.dtype), np.fmax.reduce(size))

    def take(self, columns: np.ndarray) -> "Profile":
        return Profile(*(np.asarray(part)[columns] for part in self))

    def other_scale(self, values: np.ndarray, rescales: bool) -> tuple[str, np.ndarray]:
        """What to warn of, and in which rows. A learner that `rescales` bears any brightness."""
        seen = np.isfinite(values) & np.isfinite(self.mean_size)
        size = np.where(seen, np.abs(values), 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            factor = size.sum(axis=1) / np.where(seen, self.mean_size, 0).sum(axis=1)
        was_raw = np.fmax.reduce(self.largest_size, initial=0) > LARGEST_LOG
        is_raw = size.max(axis=1, initial=0) > LARGEST_LOG
        crossed = (is_raw != was_raw) & ((factor < 1 / 3) if was_raw else (factor > 3))
        if crossed.any():
            new, old = ("logs", "raw values") if was_raw else ("raw values", "logs")
            return f"look like {new}, and the training data like {old}", crossed
        known = factor[np.isfinite(factor)]
        if not rescales and len(known) and seen.sum() >= _FEWEST_VALUES_FOR_A_FACTOR:
            typical, allowed = np.median(known), 5 if was_raw else 3
            if not 1 / allowed < typical < allowed:
                return f"are {typical:.2g} times the size of the training data", ~crossed
        return "", crossed

    def levels(self, values: np.ndarray, of_width: int) -> np.ndarray:
        """How far each sample's typical feature lies above its training median, in logs.

        NaN for a sample with too few of the `of_width` features to tell.
        """
        some = _for_a_level(values)
        values, median = values[:, some].astype(float), self.median[some]
        if np.fmax.reduce(self.largest_size, initial=0) > LARGEST_LOG:
            values, median = (np.log2(np.where(own > 0, own, np.nan)) for own in (values, median))
        above = pd.DataFrame(values - median)
        enough = max(min(of_width, _FEATURES_FOR_A_LEVEL) // 2, _FEWEST_VALUES_FOR_A_FACTOR)
        return above.median(axis=1).where(above.count(axis=1) >= enough).to_numpy()

    def held_out_levels(self, values: np.ndarray, patient: np.ndarray) -> np.ndarray:
        """Of training samples, which lie too near medians that they helped to set."""
        fold, some = pd.factorize(patient)[0] % _FOLDS, _for_a_level(values)
        found, median = np.full(len(values), np.nan), self.median.copy()
        if not fold.any():  # one patient has nobody to be compared with
            return found
        for held in fold == np.unique(fold)[:, None]:
            median[some] = Profile.of(values[:, some], ~held).median
            found[held] = self._replace(median=median).levels(values[held], values.shape[1])
        return found

    def stand_ins(self, values: np.ndarray, rescales: bool) -> np.ndarray:
        """The training medians. If the learner rescales samples, on each sample's own scale."""
        median = np.nan_to_num(self.median, nan=1)
        guesses = np.tile(median, (len(values), 1))
        for guess, row in zip(guesses, values if rescales else [], strict=False):
            if (seen := np.isfinite(row) & ~np.isnan(self.median)).any():
                guess[:] = np.interp(median, np.sort(median[seen]), np.sort(row[seen]))
        return guesses
