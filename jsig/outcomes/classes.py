"""The outcome of classification."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jsig.numerics.axes import along
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.likelihoods import Logistic
from jsig.outcomes import class_figures, giveaways, univariate
from jsig.outcomes.held_out import HeldOut
from jsig.outcomes.measures import COMPLEMENT
from jsig.outcomes.outcome import Criterion, Outcome, Rows
from jsig.outcomes.predictors import ClassPredictor
from jsig.outcomes.regressions import OnClasses
from jsig.text.wording import counted

# One confident mistake must not outweigh every other patient without bound.
_SMALLEST_PROBABILITY = 1e-15
_UNBALANCED = 2


@along(row_log_proba="n.")
class ClassSums(NamedTuple):
    confusion: Float[Array, "repeats true predicted"]
    auc: Float[Array, ""]
    auc_is_pooled: Bool[Array, ""]
    brier: Float[Array, ""]
    row_log_proba: Float[Array, "repeats n classes"]


def _error(held: HeldOut) -> tuple[Array, Array]:
    return held.wrong.astype(float), held.counts.astype(float)


def _balanced_error(held: HeldOut) -> tuple[Array, Array]:
    wrong, counts = _error(held)
    return wrong, ratio(counts, held.members.sum(axis=0)[held.y])


def _log_loss(held: HeldOut) -> tuple[Array, Array]:
    own = jnp.take_along_axis(held.log_proba, held.y[:, None], axis=1)[:, 0]
    return -jnp.maximum(own, jnp.log(_SMALLEST_PROBABILITY)), held.counts.astype(float)


@dataclasses.dataclass(frozen=True)
class Classes(Outcome):
    """`y` is a code from 0 to `count` - 1. `positive` is the disease class, if there is one."""

    count: int
    positive: int | None = None

    name: ClassVar[str] = "classes"
    in_words = "classes"
    order_metric = "auc"
    metrics = class_figures.METRICS
    figures = class_figures.ClassFigures
    predictor, regression = ClassPredictor, OnClasses
    options = (
        "positive",
        "prevalence",
        "specificity",
        "coverage",
        "calibrate",
        "bootstrap",
        "bates",
    )
    given_as = "labels (--label)"
    default_recipe, default_score = "pam", "f"
    strata_in_words, strata_are_labels = "the label", True
    scores_are_log_ratios = True
    criteria: ClassVar[Mapping[str, Criterion]] = {
        "error": Criterion(_error),
        "auto": Criterion(_error),  # unless `is_unbalanced`
        "balanced_error": Criterion(_balanced_error),
        "log_loss": Criterion(_log_loss, needs_scale=True),
        "auc": Criterion(HeldOut.misordered, compares_pairs=True, scale=COMPLEMENT),
    }

    @classmethod
    def of(cls, names: Any) -> Self:
        return cls(len(names.classes), names.positive)

    def strata_names(self, names: Any) -> tuple[Any, ...]:
        return names.classes

    def sizes_in_words(self, sizes: Any, names: Any) -> str:
        smallest = np.where(sizes > 0, sizes, sizes.sum()).argmin()
        return f"class {names.classes[smallest]!r} has {counted(int(sizes[smallest]), names.unit)}"

    def given_away(self, covariate: Any, is_number: bool, columns: Any) -> str:
        return giveaways.of_classes(covariate, is_number, *columns)

    def feature_tests(self, x: Any, columns: Any) -> univariate.Tested:
        return univariate.t_or_f_test(x, columns[0], self.positive)

    @property
    def n_scores(self) -> int:
        return self.count

    @property
    def n_strata(self) -> int:
        return self.count

    @property
    def positive_or_last(self) -> int:
        return self.count - 1 if self.positive is None else self.positive

    def strata(self, rows: Rows) -> Array:
        return rows.y

    def is_valid(self, rows: Rows) -> Array:
        return (rows.y >= 0) & (rows.y < self.count)

    def blank(self, zeros: Array) -> Array:
        return zeros

    def likelihood(self, rows: Rows, ties: str | None = None) -> Logistic:
        return Logistic.of(rows.class_weights())

    def held_out(self, scores: Array, fold: Array, rows: Rows) -> HeldOut:
        return HeldOut.of(scores, fold, rows)

    def criterion(self, given: Any) -> Criterion:
        if isinstance(given, str):
            return super().criterion(given)
        return Criterion(functools.partial(given.losses, positive=self.positive_or_last))

    def is_unbalanced(self, rows: Rows) -> Array:
        """Whether the error could be won by always naming the largest class."""
        sizes = rows.class_weights().sum(axis=1)
        return sizes.max() >= _UNBALANCED * jnp.where(sizes > 0, sizes, jnp.inf).min()

    def sums(self, held: HeldOut, scores: Array, is_loo: Array) -> ClassSums:
        def one_repeat(held: HeldOut) -> tuple[Array, Array, Array]:
            predicted = jax.nn.one_hot(held.predicted, self.count)
            misses = ((jnp.exp(held.log_proba) - held.members) ** 2).sum(axis=1)
            brier = (misses * held.counts).sum() / held.counts.sum() / (1 + (self.count == 2))
            share, weight = jax.vmap(lambda pooled: held.misordered(pooled=pooled))(
                jnp.arange(2) > 0
            )
            pairs = jnp.stack([(share * weight).sum(axis=1), weight.sum(axis=1)], axis=1)
            return matmul(held.members.T, predicted), brier, pairs

        confusion, brier, pairs = jax.lax.map(one_repeat, held)
        within, pooled = pairs.sum(axis=0)
        is_pooled = is_loo | ((within[1] == 0) & (pooled[1] > 0))
        wrong, compared = jnp.where(is_pooled, pooled, within)
        auc = 1 - ratio(wrong, compared, jnp.nan)
        return ClassSums(confusion, auc, is_pooled, brier.mean(), jax.nn.log_softmax(scores))

    def fingerprint(self) -> str:
        return f"{self.count} {self.positive_or_last}"
