"""Bruker's laws from time of flight to m/z. With u = sqrt(m/z), they are polynomials in u."""

import numpy as np

_NEWTON_STEPS = 8
_TOLERANCE_NS = 1e-6


def quadratic_mz(time: np.ndarray, ml1: float, ml3: float) -> np.ndarray:
    """Solve time = sqrt(1e12 / ML1) u + ML3 u^2, where time is counted from ML2."""
    root = _quadratic_root(time, np.sqrt(1e12 / ml1), ml3)
    return root * np.abs(root)


def cubic_mz(time: np.ndarray, ml1: float, ml3: float, cubic: float, offset: float) -> np.ndarray:
    """The same with a term in u^3, and m/z = u^2 - offset. NaN where there is no solution.

    Before ML2, Bruker's software mirrors the quadratic.
    """
    slope, elapsed = np.sqrt(1e12 / ml1), np.abs(time)
    root = mirrored = _quadratic_root(elapsed, slope, ml3)
    for _ in range(_NEWTON_STEPS):
        miss = ((cubic * root + ml3) * root + slope) * root - elapsed
        root = root - miss / ((3 * cubic * root + 2 * ml3) * root + slope)
    solved = np.where(np.abs(miss) < _TOLERANCE_NS, root**2, np.nan)
    return np.where(time < 0, -(mirrored**2), solved) - offset


def _quadratic_root(time: np.ndarray, slope: float, bend: float) -> np.ndarray:
    """In a form that allows a bend of 0."""
    return 2 * time / (slope + np.sqrt(slope**2 + 4 * bend * time))
