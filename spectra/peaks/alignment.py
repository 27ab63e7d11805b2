"""Warping each spectrum's axis onto a set of landmarks.

The arithmetic is NumPy's, in float64, over many spectra at once; no row affects another.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spectra.peaks.grouping import PeakPool, pool
from spectra.signal.settings import MIN_MATCHES, Settings
from spectra.signal.threads import in_threads
from spectra.signal.widths import PeakWidth

_N_KNOTS = 32
_CHUNK = 256  # spectra at a time in each thread
_N_ROUNDS = 5
_LAST_RADIUS = 0.75  # peak widths within which a peak matches a landmark
_LOWESS_SPAN = 0.5


class Warp(NamedTuple):
    """An increasing, piecewise linear map from one spectrum's m/z to aligned m/z.

    Attributes:
        observed: knots on the spectrum's own axis.
        aligned: where they go.
        matches: the number of landmarks found. With fewer than three, nothing moves.
        shift_ppm: the median distance of those peaks from their landmarks before warping.
        residual_ppm: the same afterwards.
    """

    observed: np.ndarray
    aligned: np.ndarray
    matches: int
    shift_ppm: float
    residual_ppm: float

    def __call__(self, mz: np.ndarray) -> np.ndarray:
        """Aligned m/z."""
        return np.interp(mz, self.observed, self.aligned)

    def inverse(self, mz: np.ndarray) -> np.ndarray:
        """Where an aligned m/z lies on the spectrum's own axis."""
        return np.interp(mz, self.aligned, self.observed)


def fit_warps(
    peak_mz: Sequence[np.ndarray],
    landmarks: np.ndarray,
    mz_range: tuple[float, float],
    peak_width: PeakWidth,
    settings: Settings,
) -> list[Warp]:
    """A warp for each vector of ascending peak positions.

    A Hough fit finds the drift roughly, even where it is many peak widths. Then each landmark
    takes the nearest peak, and a curve is fitted with Tukey's biweight, a few times over.
    """
    knots = np.geomspace(*mz_range, _N_KNOTS)
    # Past the range, the relative shift stays what it is at the end.
    aligned = np.concatenate([[0], knots, [1e3 * knots[-1]]])
    if settings.warp is None or not len(landmarks):
        return [Warp(aligned, aligned, 0, 0.0, 0.0)] * len(peak_mz)

    def of_chunk(start: int) -> list[Warp]:
        peaks = pool(peak_mz[start : start + _CHUNK])
        drift, matches, before, after = _fit_drift(peaks, landmarks, knots, peak_width, settings)
        observed = aligned * (1 + np.pad(drift, [(0, 0), (1, 1)], mode="edge"))
        # No stretch of the axis may shrink below half its length, let alone fold over.
        observed = np.maximum.accumulate(observed - aligned / 2, axis=1) + aligned / 2
        reports = zip(
            matches.tolist(), (1e6 * before).tolist(), (1e6 * after).tolist(), strict=True
        )
        return [Warp(row, aligned, *report) for row, report in zip(observed, reports, strict=True)]

    return list(itertools.chain.from_iterable(in_threads(of_chunk, range(0, len(peak_mz), _CHUNK))))


def _fit_drift(
    peaks: PeakPool,
    landmarks: np.ndarray,
    knots: np.ndarray,
    peak_width: PeakWidth,
    settings: Settings,
) -> tuple[np.ndarray, ...]:
    """Relative drift at the knots; matches; and the median shift before and after."""
    width = peak_width(landmarks) / landmarks
    step = max(float(np.median(width)) / 2, settings.max_shift / 40)
    expected = _hough_fit(peaks, landmarks, step, settings.max_shift)
    cell = np.clip(np.searchsorted(knots, landmarks) - 1, 0, len(knots) - 2)
    share = np.clip((landmarks - knots[cell]) / np.diff(knots)[cell], 0, 1)
    # The search starts as wide as the gaps between landmarks allow, and closes in.
    gaps = np.diff(peak_width.position(landmarks))
    widest = min(np.median(gaps) / 8, 8 * step / np.median(width)) if len(gaps) else 0
    for radius in np.geomspace(max(widest, 2 * _LAST_RADIUS), _LAST_RADIUS, _N_ROUNDS):
        shift = _nearest(peaks, landmarks * (1 + expected)) / landmarks - 1
        miss = np.abs(shift - expected) / width
        matched = miss <= radius
        cutoff = np.maximum(6 * _row_medians(miss, matched), 0.6 * radius)[:, None]
        robustness = matched * np.maximum(1 - (miss / cutoff) ** 2, 0) ** 2
        # A peak's position is known to about a tenth of its width.
        drift = _fit_curve(shift, robustness, 1 / (0.1 * width) ** 2, landmarks, knots, settings)
        expected = drift[:, cell] + share * (drift[:, cell + 1] - drift[:, cell])
    if settings.warp == "lowess":
        drift = _hold_past_matches(drift, matched, cell)
    matches = matched.sum(axis=1)
    enough = (matches >= MIN_MATCHES)[:, None]
    before, after = np.abs(shift), np.abs(shift - enough * expected)
    return enough * drift, matches, _row_medians(before, matched), _row_medians(after, matched)


def _hold_past_matches(drift: np.ndarray, matched: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """A flexible curve says little far from its data: level it off two knots past the last."""
    first = np.where(matched, cell, _N_KNOTS).min(axis=1, keepdims=True) - 2
    last = np.where(matched, cell + 1, 0).max(axis=1, keepdims=True) + 2
    return np.take_along_axis(drift, np.clip(np.arange(_N_KNOTS), first, last), axis=1)


def _hough_fit(peaks: PeakPool, landmarks: np.ndarray, step: float, max_shift: float) -> np.ndarray:
    """Each spectrum's rough relative drift at the landmarks: a Hough transform over lines.

    Every pair of a peak and a nearby landmark votes for all the lines through its shift.
    """
    first = np.searchsorted(landmarks, peaks.mz / (1 + max_shift))
    n_pairs = np.searchsorted(landmarks, peaks.mz / (1 - max_shift)) - first
    peak = np.repeat(np.arange(len(first)), n_pairs)
    landmark = np.arange(len(peak)) - np.repeat(np.cumsum(n_pairs) - n_pairs - first, n_pairs)
    shift = (peaks.mz[peak] / landmarks[landmark] - 1) / step

    place = np.log(landmarks) - np.log(landmarks).mean()
    place /= max(np.abs(place).max(), 1e-9)
    reach = int(np.ceil(max_shift / step))
    slopes, levels = np.arange(-(reach // 2), reach // 2 + 1), np.arange(-2 * reach, 2 * reach + 1)
    level = np.rint(shift[:, None] - place[landmark, None] * slopes).astype(np.intp) + 2 * reach
    shape = (peaks.n_rows, len(slopes), len(levels))
    cells = (peaks.row[peak, None] * shape[1] + np.arange(shape[1])) * shape[2] + level
    votes = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)
    score = votes[..., 1:-1] + (votes[..., :-2] + votes[..., 2:]) / 2
    levels = levels[1:-1]
    # Among equals, the smallest drift wins.
    score = score - (np.abs(levels) + np.abs(slopes)[:, None]) / (8 * reach)
    flat = score.reshape(peaks.n_rows, -1)
    best_slope, best_level = np.divmod(flat.argmax(axis=1), len(levels))

    chance = np.bincount(peaks.row, n_pairs, peaks.n_rows) * min(step / max_shift, 1)
    clear = flat.max(axis=1) >= np.maximum(chance + 2 * np.sqrt(chance), MIN_MATCHES / 2)
    return clear[:, None] * step * (levels[best_level, None] + slopes[best_slope, None] * place)


def _nearest(peaks: PeakPool, targets: np.ndarray) -> np.ndarray:
    """For each row of targets, the m/z of that spectrum's nearest peaks; 0 if it has none."""
    row, mz = np.concatenate([[-1], peaks.row, [-1]]), np.concatenate([[0], peaks.mz, [0]])
    own, apart = np.arange(peaks.n_rows)[:, None], 2.0**25
    above = np.searchsorted(peaks.row * apart + peaks.mz, own * apart + targets) + 1
    low, high = (np.where(row[i] == own, mz[i], 0) for i in (above - 1, above))
    return np.where(np.abs(targets - low) <= np.abs(high - targets), low, high)


def _row_medians(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    ordered, count = np.sort(np.where(where, values, np.inf), axis=1), where.sum(axis=1)
    rows = np.arange(len(values))
    return np.where(count, (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2, 0)


def _fit_curve(
    shift: np.ndarray,
    robustness: np.ndarray,
    precision: np.ndarray,
    landmarks: np.ndarray,
    knots: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    """Relative drift at the knots. Linear and quadratic refer to the shift in m/z."""
    bends = settings.warp == "quadratic" or (settings.warp == "lowess" and len(landmarks) >= 10)
    powers = np.array([0, -1, 1] if bends else [0, -1])[:, None]
    centre = np.median(landmarks)
    basis, at_knots = (landmarks / centre) ** powers, (knots / centre) ** powers
    weight = robustness * precision
    normal = np.einsum("nl,ijl->nij", weight, basis[:, None] * basis)
    # The prior keeps a line through a few close landmarks from tilting wildly.
    normal += np.diag([1, 1, 25][: len(powers)]) / settings.max_shift**2
    moments = np.einsum("nl,il->ni", weight * shift, basis)
    coefficients = np.linalg.solve(normal, moments[..., None])[..., 0]
    drift = np.einsum("ni,ik->nk", coefficients, at_knots)
    if settings.warp == "lowess" and len(landmarks) >= 2 * MIN_MATCHES:
        rest = shift - np.einsum("ni,il->nl", coefficients, basis)
        drift += _lowess(rest, robustness, precision, np.log(landmarks), np.log(knots))
    return np.clip(drift, -2 * settings.max_shift, 2 * settings.max_shift)


def _lowess(
    y: np.ndarray, robustness: np.ndarray, precision: np.ndarray, x: np.ndarray, knots: np.ndarray
) -> np.ndarray:
    """Local lines with tricube weights (Cleveland 1979), shrunk to 0 where matches are few."""
    offset = x - np.clip(knots, x[0], x[-1])[:, None]
    neighbours = min(max(int(_LOWESS_SPAN * len(x)), 2 * MIN_MATCHES), len(x) - 1)
    offset /= np.sort(np.abs(offset), axis=1)[:, neighbours, None]
    kernel = np.maximum(1 - np.abs(offset) ** 3, 0) ** 3 * precision
    kernel /= kernel.sum(axis=1, keepdims=True)
    s0, s1, s2 = (np.einsum("nl,kl->nk", robustness, kernel * offset**p) for p in range(3))
    t0, t1 = (np.einsum("nl,kl->nk", robustness * y, kernel * offset**p) for p in range(2))
    s0, s2 = s0 + 0.02, s2 + 0.005
    return (s2 * t0 - s1 * t1) / (s0 * s2 - s1**2)
