"""The outcome of regression: a measured value."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsig.numerics.axes import along
from jsig.numerics.batching import numpy_for, row_by_row
from jsig.numerics.solvers.likelihoods import Squares
from jsig.outcomes import giveaways, value_figures
from jsig.outcomes.measures import ROOT
from jsig.outcomes.outcome import Criterion, Outcome, Rows
from jsig.outcomes.predicted import Predicted
from jsig.outcomes.regressions import OnValues

_QUARTERS = 4


def _squared_error(held: Predicted) -> tuple[Array, Array]:
    return (held.scores[:, 0] - held.y) ** 2, held.counts.astype(float)


@along(squares="n", squares_of_mean="n", tests="n")
class ValueSums(NamedTuple):
    """Each patient's totals over all repeats, at their first row."""

    squares: Float[Array, " n"]
    squares_of_mean: Float[Array, " n"]  # had the training mean been the prediction
    tests: Float[Array, " n"]


@dataclasses.dataclass(frozen=True)
class Continuous(Outcome):
    """`y` is the value. A fold keeps each prediction and, beside it, the training mean."""

    name: ClassVar[str] = "continuous"
    in_words = "a continuous outcome"
    metrics = value_figures.METRICS
    figures, regression = value_figures.ValueFigures, OnValues
    given_as = "jsig.continuous(...) (--value)"
    unit_free_metric, strata_in_words = "r2", "the value"
    criteria: ClassVar[Mapping[str, Criterion]] = dict.fromkeys(
        ["rmse", "error", "auto", "log_loss"],
        Criterion(_squared_error, needs_scale=True, scale=ROOT),
    )

    def strata_names(self, names: Any) -> tuple[str, ...]:
        return "lowest quarter", "second quarter", "third quarter", "highest quarter"

    def given_away(self, covariate: Any, is_number: bool, columns: Any) -> str:
        return giveaways.of_value(covariate, is_number, *columns)

    @property
    def n_scores(self) -> int:
        return 1

    @property
    def n_kept(self) -> int:
        return 2

    @property
    def n_strata(self) -> int:
        return _QUARTERS

    def strata(self, rows: Rows) -> Array:
        if numpy_for(rows.y, rows.weight) is jnp:
            y = jnp.asarray(rows.y)
            below = row_by_row(lambda row: ((y < y[row]) * rows.weight).sum(), len(y))
        else:
            order = rows.y.argsort()
            below = np.append([0], rows.weight[order].cumsum())[rows.y[order].searchsorted(rows.y)]
            below = below.astype(rows.weight.dtype)
        quarter = (_QUARTERS * below / rows.weight.sum()).astype("int32")
        return quarter.clip(0, _QUARTERS - 1)

    def limiting_counts(self, sizes: Any) -> Any:
        return sizes.sum(axis=-1, keepdims=True)

    def is_valid(self, rows: Rows) -> Array:
        return jnp.isfinite(rows.y)

    def likelihood(self, rows: Rows, ties: str | None = None) -> Squares:
        return Squares.of(rows.y, rows.weight)

    def reference(self, training_scores: Any, rows: Rows) -> Array:
        if numpy_for(rows.y, rows.weight) is np:
            return np.average(rows.y, weights=rows.weight)
        fitted = self.likelihood(rows)
        return fitted.base[0, 0] * fitted.unit

    def kept(self, scores: Any, reference: Any) -> Any:
        numpy = numpy_for(scores, reference)
        return numpy.concatenate([scores, numpy.full_like(scores, reference)], axis=1)

    def held_out(self, scores: Array, fold: Array, rows: Rows) -> Predicted:
        return Predicted.of(scores, fold, rows)

    def sums(self, held: Predicted, scores: Array, is_loo: Array) -> ValueSums:
        squares = (held.scores - held.y[..., None]) ** 2
        per_row = squares[..., 0], squares[..., 1], jnp.ones_like(held.y)
        return ValueSums(*map(held.by_patient, per_row))
