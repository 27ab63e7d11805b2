"""Each feature alone against an outcome: the name of its effect, the effects and the p-values."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from jsig.numerics.maximum_likelihood import Cox
from jsig.numerics.risk_sets import TimeOrder

Tested = tuple[str, Any, Any]
_CELLS_AT_ONCE = 2**16


def t_or_f_test(x: pd.DataFrame, y: np.ndarray, positive: int | None) -> Tested:
    by_class = x.groupby(y)
    mean, variance, count = by_class.mean(), by_class.var(), by_class.count()
    if positive is None:
        effect = mean.max() - mean.min()
    else:
        effect = x[y == positive].mean() - x[y != positive].mean()
    if len(mean) == 2:
        sides = [part.to_numpy()[at] for at in range(2) for part in (mean, variance**0.5, count)]
        return (
            "log2_fold_change",
            effect,
            scipy.stats.ttest_ind_from_stats(*sides, equal_var=False).pvalue,
        )
    between, within = (count > 0).sum() - 1, count.sum() - (count > 0).sum()
    f = (count * (mean - x.mean()) ** 2).sum() / between / (((count - 1) * variance).sum() / within)
    return "log2_fold_change", effect, scipy.stats.f.sf(f, between, within)


def correlation_test(x: pd.DataFrame, y: np.ndarray) -> Tested:
    own = pd.DataFrame(np.where(x.notna(), y[:, None], np.nan), x.index)
    first, second = x - x.mean(), own - own.mean()
    r = (first * second).sum() / np.sqrt((first**2).sum() * (second**2).sum())
    freedom = x.count() - 2
    return (
        "correlation",
        r,
        2 * scipy.stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r**2).clip(0)), freedom),
    )


def cox_test(x: pd.DataFrame, time: np.ndarray, event: np.ndarray) -> Tested:
    """The hazard ratio for one standard deviation, and the score test, among those measured."""
    model, found = Cox(TimeOrder.of(time, event), event), []
    values = ((x - x.mean()) / x.std()).to_numpy(float).T
    for some in np.array_split(values, min(1 + values.size // _CELLS_AT_ONCE, len(values))):
        terms, members = np.nan_to_num(some)[None], np.isfinite(some)[:, None]
        _, score, information = model.local(terms, 0 * terms[0], members)
        found.append(
            [model.fit(terms, members).slopes[:, 0], score[:, 0] ** 2 / information[:, 0, 0]]
        )
    slopes, statistics = np.concatenate(found, axis=1)
    return (
        "hazard_ratio",
        np.exp(np.where(np.isnan(slopes), 0, slopes)),
        scipy.stats.chi2.sf(statistics, 1),
    )
