"""Score intervals for proportions and for the AUC. They work on tracers too."""

from typing import Any

import numpy as np

NORMAL_975 = 1.959963984540054
_BISECTIONS = 40


def student_975(freedom: Any) -> Any:
    """Student's 97.5% quantile by Fisher's series: within 1% from 3 degrees of freedom."""
    return NORMAL_975 + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3


def wilson(share: Any, size: Any) -> tuple[Any, Any]:
    """Wilson's 95% score interval for a proportion."""
    pull = NORMAL_975**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return (centre - half).clip(0, 1), (centre + half).clip(0, 1)


def auc_interval(auc: Any, sizes: Any, thinning: Any) -> tuple[Any, Any]:
    """The AUCs that lie within 1.96 of their own standard errors of `auc`, as Wilson's does.

    The variance is Hanley and McNeil's, in Newcombe's symmetric form, averaged over the pairs of
    classes. `sizes` has each class's effective size on its last axis.

    Taking pairs only within k folds, R times over, multiplies the part of the variance that is
    due to single pairs by 1 + `thinning`, where `thinning` is (k - 1) / R.
    """
    first, second = np.triu_indices(sizes.shape[-1], 1)
    m, n = sizes[..., first], sizes[..., second]
    is_pair = m * n > 0
    weight = is_pair / (m * n + ~is_pair) / is_pair.sum(axis=-1, keepdims=True).clip(1)
    constant, slope = weight.sum(axis=-1), (weight * ((m + n) / 2 - 1).clip(0)).sum(axis=-1)

    def limit(outside: Any) -> Any:
        inside = auc
        for _ in range(_BISECTIONS):
            a = (inside + outside) / 2
            of_patients = (1 - a) / (2 - a) + a / (1 + a)
            of_pairs = constant * (1 + thinning * (1 - of_patients))
            variance = a * (1 - a) * (of_pairs + slope * of_patients)
            fits = (a - auc) ** 2 <= NORMAL_975**2 * variance
            inside, outside = inside + fits * (a - inside), a + fits * (outside - a)
        return inside

    return limit(0.0), limit(1.0)
