"""Scores of single features; higher is better.

A feature that separates the classes without varying inside them scores infinity. A constant or
masked feature scores minus infinity, and is never selected. With more than two classes, the
two-sample scores take the class that stands out most from the rest.
"""

import functools
from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import static
from jsig.core.contracts import EVERY_OUTCOME, Step
from jsig.core.data import TrainingSet
from jsig.core.moments import Moments, moments
from jsig.numerics.linalg import ratio
from jsig.outcomes import Classes
from jsig.steps.contrasts import Contrast, one_against_rest
from jsig.steps.selection.association import univariate
from jsig.steps.selection.information import mutual_information
from jsig.steps.selection.moderation import moderated
from jsig.steps.selection.ranks import kruskal_wallis, stump_accuracy, wilcoxon

Score = Callable[[TrainingSet], Float[Array, " p"]]


def f_statistic(data: TrainingSet) -> Array:
    """One-way analysis of variance."""
    stats = moments(data)
    between = ratio(stats.between_squares, (stats.count > 0).sum() - 1)
    return jnp.where(stats.varies, ratio(between, stats.pooled_variance(), jnp.inf), -jnp.inf)


def t_statistic(data: TrainingSet) -> Array:
    """Student's |t|, with a pooled variance."""
    if data.n_classes == 2:
        # t squared is F, which needs no variance per class.
        f = f_statistic(data)
        return jnp.where(f >= 0, jnp.sqrt(jnp.maximum(f, 0)), -jnp.inf)

    def standard_error(pair: Contrast) -> Array:
        pooled = ratio(pair.squares + pair.rest_squares, pair.count + pair.rest_count - 2)
        return jnp.sqrt(pooled * (ratio(1.0, pair.count) + ratio(1.0, pair.rest_count)))

    return _strongest_contrast(moments(data), standard_error)


def welch_statistic(data: TrainingSet) -> Array:
    """Welch's |t|, with a variance for each side."""
    return _strongest_contrast(moments(data), lambda pair: jnp.sqrt(sum(mean_variances(pair))))


def mean_variances(pair: Contrast) -> tuple[Array, Array]:
    """The variance of each side's mean."""
    return ratio(pair.variance, pair.count), ratio(pair.rest_variance, pair.rest_count)


def moderated_t(data: TrainingSet) -> Array:
    """limma's moderated |t|; with more than two classes, the root of its moderated F."""
    stats = moments(data)
    between = ratio(stats.between_squares, (stats.count > 0).sum() - 1)
    return jnp.where(stats.varies, jnp.sqrt(ratio(between, moderated(stats).variance)), -jnp.inf)


def fisher_ratio(data: TrainingSet) -> Array:
    """Squared difference of means / sum of variances."""
    root = _strongest_contrast(
        moments(data), lambda pair: jnp.sqrt(pair.variance + pair.rest_variance)
    )
    return root * jnp.abs(root)


def pearson(data: TrainingSet) -> Array:
    """|correlation| with the indicator of a class, or with a value."""
    if not isinstance(data.outcome, Classes):
        return univariate(data).strength
    stats = moments(data)
    return _strongest_contrast(
        stats,
        lambda pair: jnp.sqrt(
            stats.total_squares * ratio(stats.count.sum(), pair.count * pair.rest_count)
        ),
    )


def association(data: TrainingSet) -> Array:
    """The outcome's own test: F, the |z| of Cox's score test, or |correlation|."""
    return f_statistic(data) if isinstance(data.outcome, Classes) else univariate(data).strength


def variance(data: TrainingSet) -> Array:
    """Over all training rows; labels play no part."""
    stats = moments(data)
    return jnp.where(stats.varies, stats.variance(), -jnp.inf)


def signal_to_noise(data: TrainingSet) -> Array:
    """|difference of means| / sum of standard deviations (Golub et al. 1999)."""
    return _strongest_contrast(moments(data), Contrast.summed_deviations)


def _strongest_contrast(stats: Moments, noise: Callable[[Contrast], Array]) -> Array:
    pair = one_against_rest(stats)
    gap = jnp.abs(pair.gap)
    strength = ratio(gap, noise(pair), jnp.where(gap > 0, jnp.inf, 0))
    return jnp.where(stats.varies, functools.reduce(jnp.maximum, strength), -jnp.inf)


SCORES: dict[str, Score] = {
    "t": t_statistic,
    "welch": welch_statistic,
    "f": f_statistic,
    "snr": signal_to_noise,
    "moderated_t": moderated_t,
    "fisher": fisher_ratio,
    "pearson": pearson,
    "wilcoxon": wilcoxon,
    "kruskal": kruskal_wallis,
    "stump": stump_accuracy,
    "mutual_information": mutual_information,
    "variance": variance,
    "cox": association,
    "association": association,
}
# The others are for classes alone.
_SERVED = {"cox": ("survival",), "pearson": ("classes", "continuous")}
_SERVED |= dict.fromkeys(["association", "variance"], EVERY_OUTCOME)
BY_RANK = ("wilcoxon", "kruskal", "stump")


class ScoredStep(Step):
    """A step whose `score` is the name of one of `SCORES`, or a user's function."""

    score: str | Callable[[Array, Array, Array], Array] = static(default="t")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.score in SCORES if isinstance(self.score, str) else callable(self.score)):
            raise ValueError(
                f"{self.name}'s score must be one of {', '.join(map(repr, SCORES))}, or a "
                f"function of (x, y, weight), not {self.score!r}."
            )

    @property
    def sorts(self) -> bool:  # type: ignore[override]
        return self.score in BY_RANK

    def serves(self, outcome: str) -> bool:
        served = EVERY_OUTCOME if callable(self.score) else _SERVED.get(self.score, ("classes",))
        return outcome in served and super().serves(outcome)

    def arguments(self) -> list[str]:
        return [getattr(self.score, "__name__", repr(self.score)), *super().arguments()[1:]]

    def scored(self, data: TrainingSet) -> Float[Array, " p"]:
        if isinstance(self.score, str):
            return SCORES[self.score](data)
        # Held-out rows are blanked, so that a function which forgets the weights cannot leak.
        live = data.weight > 0
        x = jnp.where(live[:, None], data.features.dense(), 0)
        columns = (jnp.where(live, own, False) for own in data.outcome.columns(data.y))
        y = data.outcome.of_columns(*columns)
        scores = jnp.asarray(self.score(x, y, data.weight), x.dtype)
        if scores.shape != x.shape[1:]:
            raise TypeError(
                f"{self.name}'s score must return one number for each of the {x.shape[1]} "
                f"features, not an array of shape {scores.shape}."
            )
        return jnp.where(moments(data).varies & ~jnp.isnan(scores), scores, -jnp.inf)
