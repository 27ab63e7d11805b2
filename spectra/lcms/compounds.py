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
    is_isotope, links = np.zeros(count, bool), [(0, 0)]
    for light, heavy, tallest in _isotope_pairs(ions, ppm):
        if _go_together(register, light, heavy, tallest):
            is_isotope[heavy] = True
            links.append((light, heavy))
    for light, heavy in _adduct_pairs(ions, ppm):
        if not is_isotope[[light, heavy]].any() and _go_together(register, light, heavy):
            links.append((light, heavy))
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), (count, count))
    compound = connected_components(graph, directed=False)[1]
    # Rounded, so that one run more or less seldom changes the ion that is measured.
    order = np.lexsort([-ions["height"], -register.frequency.round(1), is_isotope, compound])
    main = order[np.unique(compound[order], return_index=True)[1]][compound]
    return main, np.where(main == np.arange(count), 0, np.where(is_isotope, 1, 2))


def _isotope_pairs(ions: np.ndarray, ppm: float) -> Iterator[tuple[int, int, float]]:
    for charge in (1, 2, 3):
        for light, heavy in zip(*_pairs(ions, _CARBON / charge, ppm), strict=True):
            # Twice as tall as if the ion were all carbon.
            yield light, heavy, 2 * 0.011 * charge * ions["mz"][light] / 12
    for mass, tallest in _OTHER_ISOTOPES.values():
        for light, heavy in zip(*_pairs(ions, mass, ppm), strict=True):
            yield light, heavy, tallest


def _adduct_pairs(ions: np.ndarray, ppm: float) -> Iterator[tuple[int, int]]:
    for polarity, adducts in _ADDUCTS.items():
        for mass in adducts.values():
            light, heavy = _pairs(ions, mass, ppm)
            is_possible = ions["polarity"][light] != -polarity
            yield from zip(light[is_possible], heavy[is_possible], strict=True)


def _pairs(ions: np.ndarray, mass: float, ppm: float) -> tuple[np.ndarray, np.ndarray]:
    heavier = ions.copy()
    heavier["mz"] += mass
    light, heavy = near(position(heavier, ppm), position(ions, ppm), 1)
    coelute = np.abs(ions["time"][light] - ions["time"][heavy]) < ions["width"][light]
    coelute &= ions["mz"][heavy] > ions["mz"][light]
    return light[coelute], heavy[coelute]


def _go_together(register: Register, light: int, heavy: int, tallest: float = np.inf) -> bool:
    pair = [light, heavy]
    seen = register.heights[:, pair] > 0
    both = seen.all(axis=1)
    if 2 * both.sum() <= seen.sum(axis=0).min():
        return False
    apart = np.median(np.abs(np.diff(register.times[:, pair][both])))
    if apart > _MOST_APART * register.ions["width"][pair].max():
        return False
    logs = np.log(register.heights[:, pair][both])
    if np.diff(logs).mean() > np.log(tallest):
        return False
    scatter = np.diff(logs).std()
    # With equal variances, this is a correlation above the limit.
    covary = scatter**2 < (1 - _MIN_CORRELATION) * logs.var(axis=0).sum()
    return bool(scatter < _STEADY_RATIO or (covary and both.sum() >= _RUNS_FOR_CORRELATION))
