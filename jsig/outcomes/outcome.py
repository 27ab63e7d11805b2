"""What plans, tuning, the engine and the verbs may ask about the thing that is predicted."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.numerics.linalg import ratio
from jsig.outcomes.figures import Figures, Metric
from jsig.outcomes.measures import AS_IS, Scale
from jsig.outcomes.predictors import Predictor
from jsig.outcomes.regressions import Regression
from jsig.outcomes.univariate import correlation_test
from jsig.text.wording import counted

# A `TrainingSet`, of which an outcome reads `y`, `weight`, `groups` and `batch`.
Rows = Any
OUTCOMES: dict[str, type["Outcome"]] = {}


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
    """A kind of `y`. It is a hashable value with no arrays, and a static part of a training set.

    A subclass with a `name` of its own is known by it from then on.
    """

    name: ClassVar[str]
    in_words: ClassVar[str] = "this outcome"
    criteria: ClassVar[Mapping[str, Criterion]]  # of which "error" is the main metric's
    metrics: ClassVar[tuple[Metric, ...]]  # the main one first
    figures: ClassVar[type[Figures]] = Figures
    predictor: ClassVar[type[Predictor]] = Predictor
    regression: ClassVar[type[Regression] | None] = None  # for effects and calibration
    options: ClassVar[tuple[str, ...]] = ()  # those of the verbs that suit only some outcomes
    given_as: ClassVar[str] = "of its own kind"  # how users say that y is this
    default_recipe: ClassVar[str] = "lasso"
    default_score: ClassVar[str] = "pearson"  # of `top_k`
    unit_free_metric: ClassVar[str | None] = None  # if the main one is not, for ranking in studies
    order_metric: ClassVar[str | None] = None  # if the main one is too coarse to show a small gain
    strata_in_words: ClassVar[str] = "the outcome"
    # Whether the strata are what is learned, so that every fit needs each and they can be swapped.
    strata_are_labels: ClassVar[bool] = False
    reads_training_scores: ClassVar[bool] = False  # in `reference`
    has_intercept: ClassVar[bool] = True
    scores_are_log_ratios: ClassVar[bool] = False  # of odds or hazards, and so without a unit

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            OUTCOMES[cls.name] = cls

    @classmethod
    def of(cls, names: Any) -> Self:
        """The one that goes with a cohort's `Names`."""
        return cls()

    @classmethod
    def learned_as(cls) -> str:
        """The name under which learners serve it: that of the outcome that it refines, if any."""
        return [vars(own)["name"] for own in cls.__mro__ if "name" in vars(own)][-1]

    @classmethod
    def comparable(cls) -> dict[str, Metric]:
        return {own.name: own for own in cls.metrics if own.measure}

    @classmethod
    def metric(cls, name: str | None = None) -> Any:
        """One by which learners can be compared. None and "error" stand for the main one."""
        known, spelled = cls.comparable(), str(name or "error").strip().lower().replace("-", "_")
        if spelled not in ("error", *known):
            raise ValueError(
                f"For {cls.in_words}, metric must be one of {', '.join(known)}, not {name!r}."
            )
        return known.get(spelled, cls.metrics[0])

    def strata_names(self, names: Any) -> tuple[Any, ...]:
        return tuple(range(1, self.n_strata + 1))

    def sizes_in_words(self, sizes: Any, names: Any) -> str:
        """What limits the number of folds, from the patients in each stratum."""
        return f"the data have {counted(int(sizes.sum()), names.unit)}"

    def given_away(self, covariate: Any, is_number: bool, columns: Any) -> str:
        """How a covariate tells the outcome, if it does."""
        return ""

    def feature_tests(self, x: Any, columns: Any) -> Any:
        """Each feature alone: the name of its effect, the effects and the p-values."""
        return correlation_test(x, columns[0])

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

    def blank(self, zeros: Int[Array, " n"]) -> Any:
        """A `y` of the right form."""
        return self.of_columns(zeros.astype(float), zeros > 0)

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
