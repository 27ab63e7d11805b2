"""The outcome of prognosis: a time to an event, which may be censored."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.numerics.axes import along
from jsig.numerics.batching import numpy_for, row_by_row
from jsig.numerics.linalg import ratio
from jsig.numerics.risk_sets import RiskSets, relative_hazards
from jsig.numerics.solvers.cox import Cox
from jsig.outcomes import giveaways, survival_figures
from jsig.outcomes.measures import COMPLEMENT
from jsig.outcomes.outcome import Criterion, Outcome, Rows
from jsig.outcomes.predicted import Predicted
from jsig.outcomes.predictors import RiskPredictor
from jsig.outcomes.regressions import OnSurvival
from jsig.outcomes.survival_curves import Baseline, Times, fails_first
from jsig.outcomes.univariate import cox_test
from jsig.text.wording import counted


def _pair_totals(held: Predicted) -> tuple[Array, Array]:
    time, event, counts, fold = map(jnp.asarray, (*held.y[:2], held.counts, held.fold))
    score = jnp.where(counts > 0, held.scores[:, 0], 0)

    def totals(row: Array) -> tuple[Array, Array]:
        # 1 where the row should score higher, and -1 where lower.
        order = 1.0 * fails_first(time, event, row, ...) - fails_first(time, event, ..., row)
        # Scores of different fits are not comparable.
        order *= counts[row] * counts * (fold == fold[row])
        pairs = jnp.abs(order).sum()
        return (pairs - (order * jnp.sign(score[row] - score)).sum()) / 2, pairs

    return row_by_row(totals, len(fold))


def _discordance(held: Predicted) -> tuple[Array, Array]:
    wrong, pairs = _pair_totals(held)
    return ratio(wrong, pairs), pairs


def _held_out_deviance(scores: Array, training: Array, rows: Rows) -> Float[Array, " n"]:
    """What the held-out rows add to the fit's negative log partial likelihood, for each's weight.

    That is Verweij and van Houwelingen's criterion, as in cv.glmnet. A row has its own event's
    term, and a part of each training event's in proportion to the risk that it adds. The same
    for a model without features is taken off, which leaves the standard error of a difference.
    """
    order = rows.y.order
    weight, trained, event = (order.sorted(own) for own in (rows.weight, training, rows.y.event))
    held = jnp.where(trained > 0, 0, weight)
    sets = RiskSets(order, event * trained, None)

    def added(predictor: Array) -> Array:
        hazard, _ = relative_hazards(order.sorted(predictor), weight > 0)
        before, more = sets.sums(jnp.stack([trained, held]) * hazard)
        own = jnp.where(event, jnp.log(ratio(before + more, hazard, 1.0)), 0)
        per_risk = ratio(sets.mass * jnp.log1p(ratio(more, before)), more)
        return own + hazard * sets.exposure(per_risk)

    return order.by_row(added(scores[:, 0]) - added(jnp.zeros(len(scores), scores.dtype)))


def _deviance(held: Predicted) -> tuple[Array, Array]:
    return 2 * held.scores[:, -1], held.counts.astype(float)


@along(misranked="n", pairs="n")
class SurvivalSums(NamedTuple):
    """Each patient's totals over all repeats, at their first row."""

    misranked: Float[Array, " n"]
    pairs: Float[Array, " n"]
    events: Float[Array, ""]  # among the patients who were tested


_CONCORDANCE = Criterion(_discordance, compares_pairs=True, scale=COMPLEMENT, pools_repeats=True)
_DEVIANCE = Criterion(_deviance, needs_scale=True, of_fold=_held_out_deviance)


@dataclasses.dataclass(frozen=True)
class Survival(Outcome):
    """`y` is `Times`. A score is a log relative hazard: higher is worse."""

    ties: str = "breslow"  # for a Cox model that names no rule of its own

    name: ClassVar[str] = "survival"
    in_words = "survival"
    metrics = survival_figures.METRICS
    figures = survival_figures.SurvivalFigures
    predictor, regression = RiskPredictor, OnSurvival
    options = ("horizon", "at")
    given_as = "jsig.survival(...) (--time and --event)"
    default_score, strata_in_words = "cox", "who has an event"
    reads_training_scores: ClassVar[bool] = True
    has_intercept: ClassVar[bool] = False
    scores_are_log_ratios: ClassVar[bool] = True
    criteria: ClassVar[Mapping[str, Criterion]] = {
        "concordance": _CONCORDANCE,
        "deviance": _DEVIANCE,
        "error": _CONCORDANCE,
        "auto": _CONCORDANCE,
        "log_loss": _DEVIANCE,
    }

    @classmethod
    def of(cls, names: Any) -> Self:
        return cls("efron" if names.has_heavy_ties else "breslow")

    def strata_names(self, names: Any) -> tuple[str, ...]:
        return "censored", "event"

    def sizes_in_words(self, sizes: Any, names: Any) -> str:
        return f"{super().sizes_in_words(sizes, names)} with {counted(int(sizes[1]), 'event')}"

    def given_away(self, covariate: Any, is_number: bool, columns: Any) -> str:
        return giveaways.of_survival(covariate, is_number, *columns)

    def feature_tests(self, x: Any, columns: Any) -> Any:
        return cox_test(x, *columns)

    @property
    def n_scores(self) -> int:
        return 1

    @property
    def n_strata(self) -> int:
        return 2

    def strata(self, rows: Rows) -> Array:
        return rows.y.event.astype("int32")

    def limiting_counts(self, sizes: Any) -> Any:
        # A fold needs an event, and somebody to compare it with.
        return numpy_for(sizes).minimum(sizes[..., 1:], sizes.sum(axis=-1, keepdims=True) // 2)

    def events(self, rows: Rows) -> Array:
        return jnp.where(rows.y.event, rows.weight, 0)

    def is_valid(self, rows: Rows) -> Array:
        return jnp.isfinite(rows.y.time) & (rows.y.time >= 0)

    def columns(self, y: Times) -> tuple[Any, ...]:
        return y.time, y.event

    def of_columns(self, *columns: Any) -> Times:
        return Times.of(*columns)

    def likelihood(self, rows: Rows, ties: str | None = None) -> Cox:
        return Cox.of(rows.y.order, rows.y.event, rows.weight, ties or self.ties)

    def fingerprint(self) -> str:
        return "Survival()" if self.ties == "breslow" else repr(self)

    def reference(self, training_scores: Any, rows: Rows) -> Baseline:
        return Baseline.of(rows.y, rows.weight, training_scores)

    def held_out(self, scores: Array, fold: Array, rows: Rows) -> Predicted:
        return Predicted.of(scores, fold, rows)

    def sums(self, held: Predicted, scores: Array, is_loo: Array) -> SurvivalSums:
        events = (held.counts & held.y.event).any(axis=0).sum(dtype=scores.dtype)
        wrong, pairs = map(held.by_patient, jax.lax.map(_pair_totals, held))
        return SurvivalSums(wrong, pairs, events)
