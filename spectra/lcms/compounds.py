"""Which registered ions are isotopes and adducts of one compound."""

from collections.abc import Iterator

import numpy as np

from spectra.lcms.detection import near, position
from spectra.lcms.register import Register

_CARBON = 1.003355
# The mass that a heavy isotope adds, and how tall it can be beside the light one.
_OTHER_ISOTOPES = {"15N": (0.997035, 0.1), "34S": (1.995796, 0.2), "37Cl or 81Br": (1.9975, 2.2)}
# The mass beyond [M+H]+ and [M-H]-.
_ADDUCTS = {
    1: {"NH4": 17.026549, "Na": 21.981944, "K": 37.955882},
    -1: {"Na": 21.981944, "Cl": 35.976678, "formate": 46.005479, "acetate": 60.021129},
}
_MOST_APART = 0.2  # of a peak's width
_STEADY_RATIO = 0.25  # the deviation of its logarithm
_MIN_CORRELATION, _RUNS_FOR_CORRELATION = 0.8, 6

RELATIONS = ("", "isotope", "adduct")


def group_ions(register: Register, ppm: float) -> tuple[np.ndarray, np.ndarray]:
    """For each ion, the one that stands for its compound, and an index into `RELATIONS`.

    Two ions are joined if their masses differ as they should, they peak at the same time run by
    run, and their heights rise and fall together. The commonest, then tallest, monoisotopic ion
    stands for the compound.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ions, count = register.ions, len(register.ions)
    is_isotope, links = np.zeros(count, bool), []
    for pairs, tallest in _isotope_pairs(ions, ppm):
        links.append(pairs[:, _covary(register, pairs, tallest)])
        is_isotope[links[-1][1]] = True
    for pairs in _adduct_pairs(ions, ppm):
        links.append(pairs[:, ~is_isotope[pairs].any(axis=0) & _covary(register, pairs)])
    light, heavy = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(light)), (light, heavy)), (count, count))
    compound = connected_components(graph, directed=False)[1]
    # Rounded, so that one run more or less seldom changes the ion that is measured.
    order = np.lexsort([-ions["height"], -register.frequency.round(1), is_isotope, compound])
    main = order[np.unique(compound[order], return_index=True)[1]][compound]
    return main, np.where(main == np.arange(count), 0, np.where(is_isotope, 1, 2))


def _isotope_pairs(ions: np.ndarray, ppm: float) -> Iterator[tuple[np.ndarray, np.ndarray | float]]:
    for charge in (1, 2, 3):
        pairs = _pairs(ions, _CARBON / charge, ppm)
        # Twice as tall as if the ion were all carbon.
        yield pairs, 2 * 0.011 * charge * ions["mz"][pairs[0]] / 12
    for mass, tallest in _OTHER_ISOTOPES.values():
        yield _pairs(ions, mass, ppm), tallest


def _adduct_pairs(ions: np.ndarray, ppm: float) -> Iterator[np.ndarray]:
    for polarity, adducts in _ADDUCTS.items():
        for mass in adducts.values():
            pairs = _pairs(ions, mass, ppm)
            yield pairs[:, ions["polarity"][pairs[0]] != -polarity]


def _pairs(ions: np.ndarray, mass: float, ppm: float) -> np.ndarray:
    """A row of light ions, over a row of those that elute with them and are `mass` heavier."""
    heavier = ions.copy()
    heavier["mz"] += mass
    light, heavy = near(position(heavier, ppm), position(ions, ppm), 1)
    coelute = np.abs(ions["time"][light] - ions["time"][heavy]) < ions["width"][light]
    coelute &= ions["mz"][heavy] > ions["mz"][light]
    return np.array([light[coelute], heavy[coelute]])


def _covary(
    register: Register, pairs: np.ndarray, tallest: np.ndarray | float = np.inf
) -> np.ndarray:
    heights = register.heights.T[pairs]  # 2 x pairs x runs
    both = (heights > 0).all(axis=0)
    together = both.sum(axis=1)

    def mean(values: np.ndarray) -> np.ndarray:
        return (values * both).sum(axis=-1) / np.maximum(together, 1)

    def variance(values: np.ndarray) -> np.ndarray:
        return mean((values - mean(values)[..., None]) ** 2)

    apart = np.abs(np.subtract(*register.times.T[pairs]))
    limit = _MOST_APART * register.ions["width"][pairs].max(axis=0)
    logs = np.log(np.where(both, heights, 1))
    ratio = logs[1] - logs[0]
    # With equal variances, this is a correlation above the limit.
    covary = variance(ratio) < (1 - _MIN_CORRELATION) * variance(logs).sum(axis=0)
    return (
        (2 * together > (heights > 0).sum(axis=2).min(axis=0))
        & (mean(apart <= limit[:, None]) >= 0.5)
        & (mean(ratio) <= np.log(tallest))
        & ((variance(ratio) < _STEADY_RATIO**2) | (covary & (together >= _RUNS_FOR_CORRELATION)))
    )
