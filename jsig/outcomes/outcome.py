"""What plans, tuning, the engine and the verbs may ask about the thing that is predicted."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.numerics.linalg import ratio
from jsig.outcomes.measures import AS_IS, Scale

# A `TrainingSet`, of which an outcome reads `y`, `weight`, `groups` and `batch`.
Rows = Any


class Criterion(NamedTuple):
    """What tuning minimises: a weighted mean of one loss for each patient."""

    losses: Callable[[Any], tuple[Array, Array]]  # of one repeat's `held_out`: losses and weights
    compares_pairs: bool = False  # the loss is the share of a fold's pairs that are misordered
    needs_scale: bool = False  # it reads more than the order of the scores
    scale: Scale = AS_IS
    # From a fit's scores of all rows, its weights, and the rows: a further column of scores.
    of_fold: Callable[[Array, Array, Rows], Array] | None = None
    pools_repeats: bool = False  # otherwise every repeat counts alike


class Tally(NamedTuple):
    """All that the metrics are made from."""

    held_out: Any  # with a leading axis over repeats
    patients: Int[Array, ""]
    folds: Int[Array, ""]
    interval_size: Float[Array, ""]
    sums: Any  # the outcome's own
    # How much more a figure varies than if every tested patient had a fit of their own.
    inflation: Float[Array, ""]


@dataclasses.dataclass(frozen=True)
class Outcome:
    """A kind of `y`. It is a hashable value with no arrays, and a static part of a training set."""

    name: ClassVar[str]
    measure: ClassVar[str]  # the main one, which the criterion "error" stands for
    criteria: ClassVar[Mapping[str, Criterion]]
    reads_training_scores: ClassVar[bool] = False  # in `reference`
    has_intercept: ClassVar[bool] = True
    scores_are_log_ratios: ClassVar[bool] = False  # of odds or hazards, and so without a unit

    @property
    def n_scores(self) -> int:
        """The columns of a learner's scores."""
        raise NotImplementedError

    @property
    def n_kept(self) -> int:
        """The columns of `kept`."""
        return self.n_scores

    @property
    def n_strata(self) -> int:
        raise NotImplementedError

    def strata(self, rows: Rows) -> Int[Array, " n"]:
        """Each row's stratum, from 0. Folds and bootstrap draws keep the strata's shares."""
        raise NotImplementedError

    def limiting_counts(self, sizes: Any) -> Any:
        """From the patients in each stratum, the counts of which every fold needs one."""
        return sizes

    def events(self, rows: Rows) -> Float[Array, " n"] | None:
        """If `y` may be censored: each row's weight, where it had the event."""
        return None

    def is_valid(self, rows: Rows) -> Array:
        """For each row, whether its `y` can be one of this outcome."""
        raise NotImplementedError

    def columns(self, y: Any) -> tuple[Any, ...]:
        """`y` as arrays with an entry for each row."""
        return (y,)

    def of_columns(self, *columns: Any) -> Any:
        return columns[0]

    def likelihood(self, rows: Rows, ties: str | None = None) -> Any:
        """The loss of a linear predictor, for the solvers."""
        raise NotImplementedError

    def reference(self, training_scores: Any, rows: Rows) -> Any:
        """What a new patient's score is set against, from the training rows."""
        return None

    def kept(self, scores: Any, reference: Any) -> Any:
        """What `sums` needs of each held-out row."""
        return scores

    def held_out(self, scores: Array, fold: Int[Array, " n"], rows: Rows) -> Any:
        """One repeat's predictions, from scores and the fold that held each row out (or -1).

        A record with `fold` and `counts`, which marks one tested row of each set of replicates.
        """
        raise NotImplementedError

    def sums(self, held: Any, scores: Array, is_loo: Array) -> Any:
        """What the metrics need of all repeats' `held_out`, found inside a compiled program."""
        raise NotImplementedError

    def fingerprint(self) -> str:
        """How a checkpoint knows this outcome. It must never change."""
        return repr(self)

    def criterion(self, given: Any) -> Criterion:
        if given == "auto" and given not in self.criteria:
            return next(iter(self.criteria.values()))
        if given not in self.criteria:
            known = ", ".join(map(repr, self.criteria))
            raise ValueError(f"For this outcome the criterion must be {known}, not {given!r}.")
        return self.criteria[given]

    def held_out_repeats(self, scores: Array, fold: Int[Array, "repeats n"], rows: Rows) -> Any:
        return jax.vmap(lambda *repeat: self.held_out(repeat[0], repeat[1], rows))(scores, fold)

    def loss(self, criterion: Any, scores: Array, fold: Array, rows: Rows) -> tuple[Array, Array]:
        """The criterion over all repeats' held-out scores, and its standard error over patients."""
        own = self.criterion(criterion)
        held = self.held_out_repeats(scores, fold, rows)
        if rows.groups is None:  # within a group, copies are replicates and count once
            held = held._replace(counts=held.counts * rows.weight)
        losses, weights = jax.vmap(own.losses)(held)
        if not own.pools_repeats:
            weights = ratio(weights, weights.sum(axis=1, keepdims=True))
        losses = jnp.where(weights > 0, losses, 0)
        loss = ratio((losses * weights).sum(axis=0), weights.sum(axis=0))
        weight = ratio(weights.sum(axis=0), weights.sum())
        mean = (weight * loss).sum()
        # Each pair is shared by two patients, which halves their apparent influence.
        influence = (2 if own.compares_pairs else 1) * weight * (loss - mean)
        return mean, jnp.sqrt((influence**2).sum())
