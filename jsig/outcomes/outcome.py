"""What plans, tuning, the engine and the verbs may ask about the thing that is predicted."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.numerics.linalg import ratio

# A `TrainingSet`, of which an outcome reads `y`, `weight`, `groups` and `batch`.
Rows = Any


class Criterion(NamedTuple):
    """What tuning minimises: a weighted mean of one loss for each patient."""

    losses: Callable[[Any], tuple[Array, Array]]  # of one repeat's `held_out`: losses and weights
    # The loss is the share of a fold's pairs that are misordered; users are shown 1 less that.
    compares_pairs: bool = False
    needs_probabilities: bool = False


class Tally(NamedTuple):
    """All that the metrics are made from."""

    held_out: Any  # with a leading axis over repeats
    patients: Int[Array, ""]
    folds: Int[Array, ""]
    interval_size: Float[Array, ""]
    sums: Any  # the outcome's own


@dataclasses.dataclass(frozen=True)
class Outcome:
    """A kind of `y`. It is a hashable value with no arrays, and a static part of a training set."""

    criteria: ClassVar[Mapping[str, Criterion]]

    @property
    def n_scores(self) -> int:
        """The columns of a learner's scores."""
        raise NotImplementedError

    @property
    def n_strata(self) -> int:
        raise NotImplementedError

    def strata(self, rows: Rows) -> Int[Array, " n"]:
        """Each row's stratum, from 0. Folds and bootstrap draws keep the strata's shares."""
        raise NotImplementedError

    def held_out(self, scores: Array, fold: Int[Array, " n"], rows: Rows) -> Any:
        """One repeat's predictions, from scores and the fold that held each row out (or -1).

        A record with `fold` and `counts`, which marks one tested row of each set of replicates.
        """
        raise NotImplementedError

    def sums(self, held: Any, scores: Array, is_loo: Array) -> Any:
        """What `metrics` needs of all repeats' `held_out`, found inside a compiled program."""
        raise NotImplementedError

    def metrics(self, tally: Tally, calibrated: Callable[[], Tally]) -> Any:
        """An object whose attributes are the figures. `calibrated` may cost further fits."""
        raise NotImplementedError

    def exchange(self, rows: Rows) -> Any:
        """Which rows may swap outcomes under the null hypothesis; its `labels(key)` is a new y."""
        raise NotImplementedError

    def fingerprint(self) -> str:
        """How a checkpoint knows this outcome. It must never change."""
        return repr(self)

    def criterion(self, given: Any) -> Criterion:
        if given not in self.criteria:
            known = ", ".join(map(repr, self.criteria))
            raise ValueError(f"For this outcome the criterion must be {known}, not {given!r}.")
        return self.criteria[given]

    def held_out_repeats(self, scores: Array, fold: Int[Array, "repeats n"], rows: Rows) -> Any:
        return jax.vmap(lambda *repeat: self.held_out(repeat[0], repeat[1], rows))(scores, fold)

    def loss(self, criterion: Any, scores: Array, fold: Array, rows: Rows) -> tuple[Array, Array]:
        """The criterion over all repeats' held-out scores, and its standard error over patients."""
        own = self.criterion(criterion)
        losses, weights = jax.vmap(own.losses)(self.held_out_repeats(scores, fold, rows))
        weights = ratio(weights, weights.sum(axis=1, keepdims=True))
        losses = jnp.where(weights > 0, losses, 0)
        loss = ratio((losses * weights).sum(axis=0), weights.sum(axis=0))
        weight = ratio(weights.sum(axis=0), weights.sum())
        mean = (weight * loss).sum()
        # Each pair is shared by two patients, which halves their apparent influence.
        influence = (2 if own.compares_pairs else 1) * weight * (loss - mean)
        return mean, jnp.sqrt((influence**2).sum())
