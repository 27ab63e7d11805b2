"""Small sets of samples that are far more alike than the rest, as replicates are."""

import numpy as np
import pandas as pd

from jsig.results.profile import LARGEST_LOG

_MOST_FEATURES_COMPARED, _ROWS_AT_ONCE = 1000, 512
# With few features, unrelated patients come close by chance.
_FEWEST_FEATURES, _FEWEST_FOR_A_LONE_SET = 5, 50
# A larger set could be a subtype or a species, unless the cohort is made of many such.
_SMALL_SET, _LARGEST_SET, _FEWEST_LARGE_SETS = 4, 24, 8
# A set's squared distances as a share of those to its nearest outsider, and the share of samples
# that must be in such sets. Public cohorts without replicates stay well short of each.
_ALONE, _WIDESPREAD = 0.3, ((0.8, 0.6), (0.5, 0.15))
_BEYOND_CHANCE = 2


def look_alikes(values: np.ndarray, outcome: np.ndarray, has_classes: bool) -> np.ndarray:
    """For each row the first row of its set. Rows that share an `outcome` code share an outcome."""
    sets = np.arange(len(values))
    points = _standardized(values)
    if len(values) >= 2 * _SMALL_SET and points.shape[1] >= _FEWEST_FEATURES:
        sets = _near_sets(points, outcome, has_classes)
    twin = _first_copies(values)
    if (twin == np.arange(len(values))).all():
        return sets
    return np.arange(len(values)) if _may_coincide(values) else joined(sets, twin)


def copies(values: np.ndarray) -> np.ndarray:
    """For each row the first that is identical, unless that may be chance."""
    twin, rows = _first_copies(values), np.arange(len(values))
    return rows if (twin != rows).any() and _may_coincide(values) else twin


def _first_copies(values: np.ndarray) -> np.ndarray:
    first_with: dict[bytes, int] = {}
    return np.array([first_with.setdefault(row.tobytes(), at) for at, row in enumerate(values)])


def joined(*partitions: np.ndarray) -> np.ndarray:
    """For each row, the first row that shares a set with it in any partition, at any remove."""
    first, before = np.arange(len(partitions[0])), None
    while before is None or (first != before).any():
        before = first
        for own in partitions:
            first = pd.Series(first).groupby(own).transform("min").to_numpy()
    return first


def _standardized(values: np.ndarray) -> np.ndarray:
    varying = np.flatnonzero(np.fmax.reduce(values) > np.fmin.reduce(values))
    points = values[:, varying[:: max(-(-len(varying) // _MOST_FEATURES_COMPARED), 1)]]
    if not points.size:
        return points
    is_wide = points.shape[1] >= _FEWEST_FOR_A_LONE_SET
    if is_wide and np.fmax.reduce(np.abs(points), None) > LARGEST_LOG:
        points = np.arcsinh(points)  # or all but the few brightest samples look alike
    points = np.nan_to_num(points - np.nanmean(points, axis=0))
    points = _over(points, np.abs(points).max(axis=0))
    points = _over(points, points.std(axis=0)).clip(-3, 3)
    if not is_wide:
        return points
    # Replicates may differ in brightness.
    points -= points.mean(axis=1, keepdims=True)
    return _over(points, points.std(axis=1, keepdims=True))


def _over(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


def _neighbours(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row itself and then its nearest, and their squared distances."""
    squares, found = (points**2).sum(axis=1), []
    for rows in np.array_split(np.arange(len(points)), -(-len(points) // _ROWS_AT_ONCE)):
        # einsum, as the threads of a BLAS product would spin on and slow the folds that follow.
        own = points[rows]
        gram = np.einsum("ij,kj->ik", own, points) if len(points) < 300 else own @ points.T
        distance = (squares[rows, None] + squares - 2 * gram).clip(1e-6 * points.shape[1])
        distance[np.arange(len(rows)), rows] = 0
        nearest = distance.argpartition(count - 1, axis=1)[:, :count]
        near = np.take_along_axis(distance, nearest, axis=1)
        found.append([np.take_along_axis(own, near.argsort(axis=1), 1) for own in (nearest, near)])
    nearest, distance = map(np.concatenate, zip(*found, strict=True))
    return nearest, distance


def _near_sets(points: np.ndarray, outcome: np.ndarray, has_classes: bool) -> np.ndarray:
    rows = len(points)
    largest = int(np.clip(rows // _FEWEST_LARGE_SETS, _SMALL_SET, _LARGEST_SET))
    nearest, distance = _neighbours(points, min(2 * largest + 1, rows))
    room = np.bincount(outcome)[outcome] if has_classes else np.full(rows, rows)
    # Among unrelated samples, a share of about t ** power has a neighbour nearer by the factor t.
    growth = np.log(distance[:, -1] / distance[:, largest]).mean()
    power = np.log((distance.shape[1] - 1) / largest) / max(growth, 1e-3)

    # By size: the rows whose nearest are a set that all its members agree on, and its tightness.
    tightness = np.full((largest + 1, rows), np.inf)
    names = np.random.default_rng(0).integers(2**56, size=rows)[nearest].cumsum(axis=1)
    for size in range(2, largest + 1):
        members, name = nearest[:, :size], names[:, size - 1]
        is_set = (name[members] == name[:, None]).all(axis=1)
        agrees = (outcome[members] == outcome[:, None]).all(axis=1)
        is_small = size <= _SMALL_SET
        # Most of a class is a class, however tight.
        is_set &= np.where(agrees, size * (2 if is_small else 3) <= room, is_small)
        inside, outside = (distance[members, at].sum(axis=1) for at in (size - 1, size))
        tightness[size] = np.where(is_set, inside / outside, np.inf)

    def sets_below(limit: float, most: int) -> np.ndarray:
        size = ((tightness[: most + 1] < limit) * np.arange(most + 1)[:, None]).max(axis=0).clip(1)
        return np.minimum.accumulate(nearest, axis=1)[np.arange(rows), size - 1]

    for limit, share in _WIDESPREAD:
        sizes = np.bincount(sets := sets_below(limit, largest))
        if (sizes > 1).sum() < _FEWEST_LARGE_SETS:
            sizes = np.bincount(sets := sets_below(limit, _SMALL_SET))
        found = sizes[sizes > 1].sum() / rows
        if found >= max(share, _BEYOND_CHANCE * limit**power) and (sizes > 1).sum() > 2:
            return _with_strays(sets, nearest, distance, np.minimum(room // 3, largest))
    if points.shape[1] < _FEWEST_FOR_A_LONE_SET:
        return np.arange(rows)
    return sets_below(min(_ALONE, (1 / rows) ** (1 / power)), _SMALL_SET)


def _with_strays(
    sets: np.ndarray, nearest: np.ndarray, distance: np.ndarray, most: np.ndarray
) -> np.ndarray:
    """Once a cohort is known to have replicates, rows as close as those are taken for such too."""
    size, rows = np.bincount(sets)[sets], np.arange(len(sets))
    inside, outside = (np.median(distance[rows, at][size > 1]) for at in (size - 1, size))
    is_close = distance < np.sqrt(inside * outside)
    first, second = np.nonzero(is_close)[0], nearest[is_close]
    sets = sets.copy()
    for pair in np.argsort(distance[is_close], kind="stable"):
        if (one := sets[first[pair]]) != (other := sets[second[pair]]):
            both = (sets == one) | (sets == other)
            if both.sum() <= most[both].min():
                sets[both] = min(one, other)
    return sets


def _may_coincide(values: np.ndarray) -> bool:
    """Whether the features have so few values, like age and grade, that patients share them all."""
    distinct = np.unique(np.nan_to_num(values[:, :_MOST_FEATURES_COMPARED]), axis=0)
    counts = [np.unique(column, return_counts=True)[1] for column in distinct.T]
    pairs = max(len(distinct) * (len(distinct) - 1), 1)
    chance = np.prod([(own * (own - 1)).sum() / pairs for own in counts])
    # Among distinct rows, a lone feature never repeats, and so seems to leave nothing to chance.
    is_lone = sum(len(own) > 1 for own in counts) < 2
    has_few_values = is_lone or max(map(len, counts)) <= len(distinct) / 4
    return bool(has_few_values or chance * len(values) ** 2 / 2 > 0.05)
