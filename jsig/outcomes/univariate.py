"""Each feature alone against an outcome: the name of its effect, the effects and the p-values."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

Tested = tuple[str, Any, Any]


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
