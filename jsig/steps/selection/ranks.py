"""Scores that depend only on the order of a feature's values among the training rows."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.data import TrainingSet
from jsig.core.moments import sum_rows
from jsig.learners.splits import ACCURACY, Node, Sorted, best_gains
from jsig.numerics.linalg import ratio


class RankSums(NamedTuple):
    """Sums of midranks less their mean. A row of weight w is w tied rows."""

    count: Float[Array, "classes 1"]  # type: ignore[assignment]
    of_class: Float[Array, "classes p"]
    variance: Float[Array, " p"]  # of all ranks, which holds the correction for ties; 0 if masked

    @classmethod
    def of(cls, data: TrainingSet) -> "RankSums":
        weights = data.class_weights()
        total = weights.sum()

        def step(state: Any, entries: list[Array], rises: Array) -> Any:
            # A run of equal values is gathered, and ranked when it ends.
            below, run, sums, squares = state
            run = [before + entry for before, entry in zip(run, entries, strict=True)]
            size = jnp.where(rises, functools.reduce(jnp.add, run), 0)
            rank = jnp.where(rises, below + (size - total) / 2, 0)
            sums = [before + own * rank for before, own in zip(sums, run, strict=True)]
            # Zero unless the run has company, so that rounding gives a constant no variance.
            squares += jnp.where(size < total * (1 - 1e-5), size * rank**2, 0)
            return below + size, [jnp.where(rises, 0, own) for own in run], sums, squares

        zeros = jnp.zeros(data.features.width, weights.dtype)
        start = (zeros, [zeros] * data.n_classes, [zeros] * data.n_classes, zeros)
        _, _, sums, squares = Sorted.of(data.features).sweep(step, start, weights)
        variance = jnp.where(data.features.mask, ratio(squares, total - 1), 0)
        return cls(weights.sum(axis=1, keepdims=True), jnp.stack(sums), variance)

    def z_against_rest(self) -> Float[Array, "classes p"]:
        """Wilcoxon's |z| of each class against all the others."""
        spread = jnp.sqrt(self.count * (1 - self.count / self.count.sum()) * self.variance)
        return jnp.where(self.variance > 0, ratio(jnp.abs(self.of_class), spread), -jnp.inf)


def wilcoxon(data: TrainingSet) -> Array:
    """The rank-sum |z|, corrected for ties but not for continuity."""
    return functools.reduce(jnp.maximum, RankSums.of(data).z_against_rest())


def kruskal_wallis(data: TrainingSet) -> Array:
    """The H statistic, corrected for ties."""
    count, sums, variance = RankSums.of(data)
    return ratio(sum_rows(ratio(sums**2, count)), variance, -jnp.inf)


def stump_accuracy(data: TrainingSet) -> Array:
    """One less the training error of the best single threshold."""
    gains = best_gains(Node(ACCURACY, data.class_weights()), Sorted.of(data.features))
    # Rounded, so that equal counts of errors tie in whatever order they were summed.
    return jnp.where(data.features.mask, jnp.round(gains * 2**14) / 2**14, -jnp.inf)
