"""Fits that are judged by their calls alone: one prediction for each patient and outcome."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jsig.core.contracts import Problems
from jsig.core.data import TrainingSet
from jsig.engine.outer import Fold, FoldFit, Shared, Usage, fit_fold
from jsig.numerics.axes import along
from jsig.outcomes.measures import quotient


@along(predicted="n", wrong="n", scores="n.", trained="n", tested="n", used="p", weight="n")
class Calls(NamedTuple):
    """Replicates are averaged, and count at their first row. Stacked, the calls of many fits.

    Where no call is `predicted`, `wrong` is a loss with a `weight`.
    """

    predicted: Any
    wrong: Any
    trained: Bool[Array, "*fits n"]
    tested: Bool[Array, "*fits n"]
    features_used: Int[Array, " *fits"]
    problems: Problems
    used: Array | None  # kept only where the fits have features of their own
    weight: Float[Array, "*fits n"] | None = None
    scores: Any = None  # kept only for `Refitting.errors`

    def error_among(self, rows: Array) -> np.ndarray:
        """Each fit's loss on its `trained` or its `tested` rows."""
        whole = rows if self.weight is None else np.where(rows, self.weight, 0)
        part = np.where(whole > 0, self.wrong * whole, False)
        return quotient(*(own.sum(axis=-1, dtype=float) for own in (part, whole)))


def call_fold(shared: Shared, fold: Fold, keeps_scores: bool = False) -> tuple[Calls, Usage]:
    """Fit, and predict both the training and the test rows. Also gives the features used."""
    fit, used = fit_fold(shared, on_every_row(fold))
    return _calls(shared.data, fold, fit, keeps_scores), used


def on_every_row(fold: Fold) -> Fold:
    return fold._replace(test=fold.test | (fold.train > 0))


def calls_of_fits(data: TrainingSet, folds: Fold, fits: FoldFit) -> Calls:
    """The rest of `call_fold`, for stacked fits that were made `on_every_row`."""
    return jax.vmap(lambda fold, fit: _calls(data, fold, fit, False))(folds, fits)


def _calls(data: TrainingSet, fold: Fold, fit: FoldFit, keeps_scores: bool) -> Calls:
    involved, outcome = on_every_row(fold).test, data.outcome
    # Pairs are then taken among the training rows, or among the test rows.
    held = outcome.held_out(fit.scores, jnp.where(involved, fold.test, -1), data)
    if hasattr(held, "predicted"):  # two bytes for each fit and sample
        predicted, wrong, weight = held.predicted.astype(jnp.int8), held.wrong, None
    else:
        predicted, (wrong, weight) = None, outcome.criterion("error").losses(held)
    return Calls(
        predicted=predicted,
        wrong=wrong,
        weight=weight,
        trained=held.counts & ~fold.test,
        tested=held.counts & fold.test,
        features_used=fit.features_used,
        problems=fit.problems,
        used=fit.used,
        scores=fit.scores if keeps_scores else None,
    )


def score_disjoint(shared: tuple[Shared, Array], fold: Fold) -> tuple[Calls, Usage]:
    """Fit once for each of `rounds`, each time without the features that earlier fits used.

    Also gives the round, from 1, in which a fit that tests nothing used each feature.
    """
    common, rounds = shared

    def next_round(taken_in: Array, number: Array) -> tuple[Array, Calls]:
        left = common.data.features.masked(taken_in == 0)
        calls, used = call_fold(common._replace(data=common.data.with_features(left)), fold, True)
        # With nothing left the fit means nothing, and its count of 0 features says so.
        problems = jax.tree.map(lambda count: count * left.mask.any(), calls.problems)
        return taken_in + used.times * (number + 1), calls._replace(problems=problems)

    unused = jnp.zeros(common.data.features.width, jnp.int32)
    taken_in, calls = jax.lax.scan(next_round, unused, rounds)
    return calls, Usage(taken_in * ~fold.test.any())
