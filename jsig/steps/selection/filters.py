"""Filters: keep the features that score highest, each judged on its own."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, Bool

from jsig.core.component import COUNT, Range, hyper, upper_bound
from jsig.core.contracts import EVERY_OUTCOME, MaskStep
from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.numerics.quantiles import quantile
from jsig.steps.selection.scores import ScoredStep
from jsig.steps.selection.subset import Subset, SubsetStep


class TopK(ScoredStep, SubsetStep, name="top_k"):
    """Keep the `k` features that best predict the outcome on the training rows.

    Ties go to the earlier feature. Constant features are never kept, so fewer than `k` may be.

    Args:
        score: From means and variances: "t" (Student), "welch", "f" (analysis of variance),
            "moderated_t" (limma), "snr" (Golub's signal-to-noise), "fisher" (discriminant ratio)
            or "pearson". From ranks: "wilcoxon", "kruskal" or "stump" (accuracy of the best
            threshold). Also "mutual_information", and "variance", which ignores the labels. With
            more than two classes, a two-sample score takes the class that stands out most.
            For survival "cox" (the score test), and for a value "pearson". "association" is F,
            "cox" or "pearson", as the outcome requires.
            Or your own `jax.numpy` function `(x, y, weight) -> scores`, higher being better. It
            gets every row; held-out ones have weight 0 and are blanked.
        k: How many to keep. A grid costs one ranking, not one for each value.
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    k: int = hyper(default=50, simpler="smaller", range=COUNT)
    max_k: int = upper_bound("k")

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def fit(self, data: TrainingSet, key: Array) -> Subset:
        return Subset.best(self.scored(data), self.k, self.max_k)


class VarianceFilter(MaskStep, name="variance_filter"):
    """Drop the features that vary least on the training rows. Labels play no part.

    Args:
        threshold: Keep features whose variance (divisor n - 1) is above this.
        keep_fraction: Also keep no more than about this share of the features, the most
            variable ones. Features tied at the cut are all kept.
    """

    threshold: float = hyper(default=0.0, simpler="larger", range=Range(0))
    keep_fraction: float | None = hyper(
        default=None, simpler="smaller", range=Range(0, 1, above_low=True)
    )

    uses_labels: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> Bool[Array, " p"]:
        variance = moments(data).variance()
        keep = variance > self.threshold
        if self.keep_fraction is None:
            return keep
        cut = quantile(variance, data.features.mask, 1 - jnp.asarray(self.keep_fraction))
        return keep & (variance >= cut)
