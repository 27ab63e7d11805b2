"""Spectra whose truth is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from spectra.reading.spectrum import Spectrum, shared_axis


class Simulation(NamedTuple):
    """Simulated spectra, and the truth behind them.

    Attributes:
        spectra: named s001, s002, and so on.
        labels: "control" and "case" in turn, indexed by name.
        peaks: a row for each true peak: `mz`, `snr` (its typical height in controls over the
            standard deviation of the raw noise) and `fold_change` (cases over controls).
        observed_mz: spectra x peaks: where drift has put each peak.
        baseline: under every spectrum, before its overall gain.
    """

    spectra: list[Spectrum]
    labels: pd.Series
    peaks: pd.DataFrame
    observed_mz: np.ndarray
    baseline: np.ndarray


def simulate(
    n_spectra: int = 40,
    *,
    n_peaks: int = 80,
    n_markers: int = 5,
    fold_change: float = 2.0,
    resolution: float = 600.0,
    mz_range: tuple[float, float] = (2000.0, 12000.0),
    n_points: int | None = None,
    snr_range: tuple[float, float] = (3.0, 200.0),
    drift: float = 0.001,
    seed: int = 0,
) -> Simulation:
    """Simulate time-of-flight spectra of cases and controls.

    Gaussian peaks, two widths apart or more, stand on a falling baseline with a hump. The
    noise grows with the square root of the intensity. Each peak's height varies by 25% between
    spectra, and each spectrum's gain by 30%.

    Args:
        n_spectra: how many.
        n_peaks: true peaks, shared by all spectra.
        n_markers: how many of those differ between the classes, alternately up and down.
        fold_change: by what factor.
        resolution: m/z over a peak's full width at half maximum.
        mz_range: the axis, whose points are evenly spaced in the square root of m/z.
        n_points: by default, enough for five points across the narrowest peak.
        snr_range: signal-to-noise ratios are drawn log-uniformly from it.
        drift: the size of each spectrum's calibration error, relative to m/z: a random
            parabola, whose offset is uniform within this bound.
        seed: of NumPy's generator.
    """
    low, high = mz_range
    slack = resolution * np.log(high / low) * 0.96 - 2 * n_peaks if 0 < low < high else -1
    if slack <= 0 or not 0 <= n_markers <= n_peaks:
        raise ValueError(
            f"{n_peaks} peaks, {n_markers} of them markers, do not fit m/z {low:g} to {high:g} "
            f"at resolution {resolution:g}"
        )
    rng = np.random.default_rng(seed)
    n_points = n_points or int(10 * resolution * (np.sqrt(high / low) - 1))
    mz = shared_axis(np.linspace(np.sqrt(low), np.sqrt(high), n_points) ** 2)
    along = np.log(mz / low) / np.log(high / low)
    baseline = 200 + 3000 * np.exp(-4 * along) + 400 * np.exp(-(((along - 0.45) / 0.1) ** 2))

    widths_along = np.sort(rng.uniform(0, slack, n_peaks)) + 2 * np.arange(n_peaks)
    place = 0.02 + widths_along / (resolution * np.log(high / low))
    true_mz = low * (high / low) ** place
    snr = np.exp(rng.uniform(np.log(snr_range[0]), np.log(snr_range[1]), n_peaks))
    change = np.ones(n_peaks)
    markers = rng.choice(n_peaks, n_markers, replace=False)
    change[markers] = fold_change ** ((-1.0) ** np.arange(n_markers))

    is_case = np.arange(n_spectra) % 2 == 1
    heights = snr * np.sqrt(np.interp(true_mz, mz, baseline)) * change ** is_case[:, None]
    heights *= rng.lognormal(0, 0.25, heights.shape)
    parabolas = drift * rng.uniform(-1, 1, (n_spectra, 3)) * [1, 0.5, 0.25]
    observed_mz = true_mz * (1 + parabolas @ np.vander(2 * place - 1, 3, increasing=True).T)

    names = [f"s{number:03}" for number in range(1, n_spectra + 1)]
    spectra = []
    for name, centres, tops in zip(names, observed_mz, heights, strict=True):
        clean = baseline + _gaussians(mz, centres, centres / resolution, tops)
        noisy = rng.lognormal(0, 0.3) * rng.normal(clean, np.sqrt(clean))
        spectra.append(Spectrum(mz, noisy.astype(np.float32), name))
    labels = pd.Series(np.where(is_case, "case", "control"), names, name="label")
    peaks = pd.DataFrame({"mz": true_mz, "snr": snr, "fold_change": change})
    return Simulation(spectra, labels, peaks, observed_mz, baseline)


def _gaussians(
    mz: np.ndarray, centres: np.ndarray, widths: np.ndarray, heights: np.ndarray
) -> np.ndarray:
    total = np.zeros(len(mz))
    for centre, width, height in zip(centres, widths, heights, strict=True):
        near = slice(*np.searchsorted(mz, [centre - 3 * width, centre + 3 * width]))
        total[near] += height * 0.5 ** ((2 * (mz[near] - centre) / width) ** 2)
    return total
