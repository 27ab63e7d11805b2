"""Where in a run each registered ion is integrated."""

import numpy as np

from spectra.lcms.detection import best_of_each, near, position
from spectra.lcms.register import time_tolerance

_HALF_WINDOW = 1.5  # widths: all of a Gaussian peak, and most of a tailing one


def peak_centres(
    ions: np.ndarray, peaks: np.ndarray, ppm: float, jitter: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each ion's time in this run, on the reference's clock, and whether a peak showed it."""
    ion, peak = near(position(ions, ppm), position(peaks, ppm), 1)
    limit = time_tolerance(ions["width"], jitter) + ions["wander"]
    apart = np.abs(peaks["time"][peak] - ions["time"][ion]) / limit[ion]
    pairs = best_of_each(peak, apart)  # a peak serves one ion
    pairs = pairs[apart[pairs] <= 1]
    pairs = pairs[best_of_each(ion[pairs], apart[pairs])]
    centre = ions["time"].copy()
    centre[ion[pairs]] = peaks["time"][peak[pairs]]
    return centre, np.isin(np.arange(len(ions)), ion[pairs])


def peak_bounds(ions: np.ndarray, centre: np.ndarray, ppm: float) -> tuple[np.ndarray, np.ndarray]:
    """Each ion's first and last time. Isomers share out the time between them."""
    width, at = ions["width"], position(ions, ppm)
    start, end = centre - _HALF_WINDOW * width, centre + _HALF_WINDOW * width
    one, other = near(at, at, 1)
    is_before = centre[other] - centre[one] > np.minimum(width[one], width[other]) / 2
    early, late = one[is_before], other[is_before]
    border = (centre[early] * width[late] + centre[late] * width[early]) / (
        width[early] + width[late]
    )
    np.minimum.at(end, early, border)
    np.maximum.at(start, late, border)
    return start, end
