"""Fits that are judged by their calls alone: one predicted class for each patient and label."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from jsig.core.contracts import Problems
from jsig.engine.outer import Fold, Shared, Usage, fit_fold
from jsig.numerics.axes import along
from jsig.outcomes.held_out import error_rate


@along(predicted="n", wrong="n", trained="n", tested="n", used="p")
class Calls(NamedTuple):
    """Replicates are averaged, and count at their first row. Stacked, the calls of many fits."""

    predicted: Int[Array, "*fits n"]
    wrong: Bool[Array, "*fits n"]
    trained: Bool[Array, "*fits n"]
    tested: Bool[Array, "*fits n"]
    features_used: Int[Array, " *fits"]
    problems: Problems
    used: Array | None  # kept only where the fits have features of their own

    def error_among(self, rows: Array) -> np.ndarray:
        """Each fit's error on its `trained` or its `tested` rows."""
        return error_rate(self.wrong, rows)


def call_fold(shared: Shared, fold: Fold) -> tuple[Calls, Usage]:
    """Fit, and classify both the training and the test rows. Also gives the features used."""
    involved = fold.test | (fold.train > 0)
    fit, used = fit_fold(shared, fold._replace(test=involved))
    held = shared.data.outcome.held_out(fit.scores, jnp.where(involved, 0, -1), shared.data)
    calls = Calls(
        predicted=held.predicted.astype(jnp.int8),
        wrong=held.wrong,
        trained=held.counts & ~fold.test,
        tested=held.counts & fold.test,
        features_used=fit.features_used,
        problems=fit.problems,
        used=fit.used,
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
