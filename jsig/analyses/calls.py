"""Fits that are judged by their calls alone: one prediction for each patient and outcome."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jsig.core.contracts import Problems
from jsig.engine.outer import Fold, Shared, Usage, fit_fold
from jsig.numerics.axes import along
from jsig.outcomes import Classes
from jsig.outcomes.held_out import error_rate
from jsig.outcomes.measures import quotient


@along(predicted="n", wrong="n", trained="n", tested="n", used="p", weight="n")
class Calls(NamedTuple):
    """Replicates are averaged, and count at their first row. Stacked, the calls of many fits.

    Unless the outcome is classes, nothing is `predicted`, and `wrong` is a loss with a `weight`.
    """

    predicted: Any
    wrong: Any
    trained: Bool[Array, "*fits n"]
    tested: Bool[Array, "*fits n"]
    features_used: Int[Array, " *fits"]
    problems: Problems
    used: Array | None  # kept only where the fits have features of their own
    weight: Float[Array, "*fits n"] | None = None

    def totals(self, rows: Array) -> tuple[np.ndarray, np.ndarray]:
        whole = np.where(rows, 1.0 if self.weight is None else self.weight, 0).astype(float)
        return np.where(whole > 0, self.wrong, 0) * whole, whole

    def error_among(self, rows: Array) -> np.ndarray:
        """Each fit's loss on its `trained` or its `tested` rows."""
        if self.weight is None:
            return error_rate(self.wrong, rows)
        return quotient(*(own.sum(axis=-1) for own in self.totals(rows)))


def call_fold(shared: Shared, fold: Fold) -> tuple[Calls, Usage]:
    """Fit, and predict both the training and the test rows. Also gives the features used."""
    involved, outcome = fold.test | (fold.train > 0), shared.data.outcome
    fit, used = fit_fold(shared, fold._replace(test=involved))
    # Pairs are then taken among the training rows, or among the test rows.
    held = outcome.held_out(fit.scores, jnp.where(involved, fold.test, -1), shared.data)
    if isinstance(outcome, Classes):
        predicted, wrong, weight = held.predicted.astype(jnp.int8), held.wrong, None
    else:
        predicted, (wrong, weight) = None, outcome.criterion("error").losses(held)
    calls = Calls(
        predicted=predicted,
        wrong=wrong,
        trained=held.counts & ~fold.test,
        tested=held.counts & fold.test,
        features_used=fit.features_used,
        problems=fit.problems,
        used=fit.used,
        weight=weight,
    )
    return calls, used


def call_disjoint(shared: tuple[Shared, Array], fold: Fold) -> tuple[Calls, Usage]:
    """Fit once for each of `rounds`, each time without the features that earlier fits used.

    Also gives the round, from 1, in which a fit that tests nothing used each feature.
    """
    common, rounds = shared

    def next_round(taken_in: Array, number: Array) -> tuple[Array, Calls]:
        left = common.data.features.masked(taken_in == 0)
        calls, used = call_fold(common._replace(data=common.data.with_features(left)), fold)
        # With nothing left the fit means nothing, and its count of 0 features says so.
        problems = jax.tree.map(lambda count: count * left.mask.any(), calls.problems)
        return taken_in + used.times * (number + 1), calls._replace(problems=problems)

    unused = jnp.zeros(common.data.features.width, jnp.int32)
    taken_in, calls = jax.lax.scan(next_round, unused, rounds)
    return calls, Usage(taken_in * ~fold.test.any())
