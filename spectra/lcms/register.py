"""The ions that aligned runs have in common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spectra.lcms.detection import PEAK, POLARITY_STEP, best_of_each, near, position

_FARTHEST_WANDER = 3.0  # peak widths
_LIKE_HEIGHT = 5.0  # times
_MOST_TOGETHER = 0.25  # of the rarer one's runs, if two clusters are one ion


class Register(NamedTuple):
    """Ions, and each one's peak in each run: runs x ions, with height 0 where there is none."""

    ions: np.ndarray
    times: np.ndarray
    heights: np.ndarray
    wander: np.ndarray  # the seconds by which an ion strays from its neighbours' drift, or 0

    @property
    def frequency(self) -> np.ndarray:
        return (self.heights > 0).mean(axis=0)


def time_tolerance(width: np.ndarray, jitter: float) -> np.ndarray:
    """How far from an ion's time its peak may be, given the scatter left after alignment."""
    return np.hypot(0.6 * width, 4 * jitter)


def cluster(peaks: np.ndarray, ppm: float, jitter: float) -> np.ndarray:
    """A number for each peak, shared by those of one ion. The tallest gather the others."""
    at = position(peaks, ppm)
    order = np.argsort(at, kind="stable")
    at, time, limit = at[order], peaks["time"][order], time_tolerance(peaks["width"][order], jitter)
    first, stop = np.searchsorted(at, [at - 2, at + 2])
    ion = np.full(len(peaks), -1)
    for seed in np.argsort(-peaks["height"][order], kind="stable").tolist():
        if ion[seed] >= 0:
            continue
        free = first[seed] + np.flatnonzero(ion[first[seed] : stop[seed]] < 0)
        members = np.array([seed])
        for _ in range(3):  # the seed may lie at the edge of its ion
            centre, when, within = (own[members].sum() / len(members) for own in (at, time, limit))
            close = free[(np.abs(at[free] - centre) <= 1) & (np.abs(time[free] - when) <= within)]
            if len(close) <= len(members):
                break
            members = close
        ion[members] = ion[seed] = seed
    return ion[np.argsort(order)]


def register_ions(runs: Sequence[np.ndarray], ppm: float, jitter: float, least: int) -> Register:
    """The ions that `least` of the runs show, in order of polarity and m/z."""
    peaks = np.concatenate(runs)
    run = np.repeat(np.arange(len(runs)), [len(own) for own in runs])
    first_guess = cluster(peaks, ppm, jitter)
    ion = _merge_drifting(peaks, run, first_guess, ppm)
    kept = best_of_each(ion * len(runs) + run, -peaks["height"])
    kept = kept[np.bincount(ion[kept])[ion[kept]] >= least]
    _, column = np.unique(ion[kept], return_inverse=True)
    ions = np.zeros(column.max(initial=-1) + 1, PEAK)
    ions["polarity"][column] = peaks["polarity"][kept]
    counts = np.bincount(column)
    starts = np.cumsum(counts) - counts
    for field in ("mz", "time", "width", "height"):
        ranked = peaks[field][kept][np.lexsort([peaks[field][kept], column])]
        ions[field] = (ranked[starts + (counts - 1) // 2] + ranked[starts + counts // 2]) / 2
    times, heights = np.zeros((2, len(runs), len(ions)))
    times[run[kept], column] = peaks["time"][kept]
    heights[run[kept], column] = peaks["height"][kept]
    wander, is_joined = np.zeros(len(ions)), (ion != first_guess)[kept]
    np.maximum.at(wander, column, np.abs(peaks["time"][kept] - ions["time"][column]))
    wander *= np.isin(np.arange(len(ions)), column[is_joined])
    whole = np.flatnonzero(~_are_split_off(ions, heights > 0, ppm, jitter))
    whole = whole[np.lexsort([ions["time"][whole], position(ions[whole], ppm)])]
    return Register(ions[whole], times[:, whole], heights[:, whole], wander[whole])


def _merge_drifting(peaks: np.ndarray, run: np.ndarray, ion: np.ndarray, ppm: float) -> np.ndarray:
    """Some compounds drift on their own, and leave like clusters that no run has two of.

    Not where a run has many like peaks of one m/z: a background ion's would add up to a column.
    """
    at = position(peaks, ppm)
    in_run = at + 4 * POLARITY_STEP * run
    peak, rival = near(in_run, in_run, 1)
    like_peaks = np.bincount(peak, _LIKE_HEIGHT * peaks["height"][rival] > peaks["height"][peak])
    names, member, counts = np.unique(ion, return_inverse=True, return_counts=True)
    at, time, width, height, like_peaks = (
        np.bincount(member, own) / counts
        for own in (at, peaks["time"], peaks["width"], np.log(peaks["height"]), like_peaks)
    )
    lone = np.flatnonzero(like_peaks <= 2)
    host, guest = (lone[own] for own in near(at[lone], at[lone], 1))
    apart = np.abs(time[host] - time[guest]) / width[host]
    is_like = (host != guest) & (apart < _FARTHEST_WANDER)
    is_like &= np.abs(height[host] - height[guest]) < np.log(_LIKE_HEIGHT)
    is_like &= np.abs(np.log(width[host] / width[guest])) < np.log(2)
    host, guest, apart = host[is_like], guest[is_like], apart[is_like]
    runs_of = [set(own) for own in np.split(run[np.argsort(member)], np.cumsum(counts)[:-1])]
    home, has_guests = np.arange(len(names)), np.zeros(len(names), bool)
    for pair in np.lexsort([apart, host, -counts[host]]):
        one, other = host[pair], guest[pair]
        is_free = home[one] == one and home[other] == other and not has_guests[other]
        together = len(runs_of[one] & runs_of[other]) / min(counts[one], counts[other])
        if is_free and together < _MOST_TOGETHER:
            home[other], has_guests[one] = one, True
            runs_of[one] |= runs_of[other]
    return names[home[member]]


def _are_split_off(ions: np.ndarray, seen: np.ndarray, ppm: float, jitter: float) -> np.ndarray:
    """Peaks that fell just outside a commoner ion. True neighbours show in the same runs."""
    at, counts = position(ions, ppm), seen.sum(axis=0)
    one, other = near(at, at, 1.5)
    tolerance = time_tolerance(ions["width"][other], jitter)
    apart = np.abs(ions["time"][one] - ions["time"][other]) / tolerance
    is_rarer = (counts[one] < counts[other]) | ((counts[one] == counts[other]) & (one > other))
    one, other, apart = (own[is_rarer & (apart < 2)] for own in (one, other, apart))
    together = (seen[:, one] & seen[:, other]).sum(axis=0) / counts[one]
    is_same = (apart < 0.5) & (np.abs(at[one] - at[other]) < 1)
    return np.isin(np.arange(len(ions)), one[(together < _MOST_TOGETHER) | is_same])
