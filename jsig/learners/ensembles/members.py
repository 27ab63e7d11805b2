"""What ensembles share: bootstrap draws of patients, votes, and sums over their members."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.combinators.platt import ScoreMap
from jsig.combinators.temperature import fit_temperature
from jsig.core.contracts import Learner, Problems, Relevance, add_problems
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.learners.nodes import log_of_shares
from jsig.numerics.keys import uniform_table
from jsig.numerics.linalg import matmul, ratio

# Members are fitted and scored side by side as long as their matrices total about this much.
_CELLS_AT_ONCE = 2**21


def lanes_for(features: Features) -> int:
    return _CELLS_AT_ONCE // features.values.size


class ClusterBootstrap(NamedTuple):
    """It draws whole patients, so that no patient is both in a bag and out of it."""

    of_row: Int[Array, " n"]  # the patient's first row that has weight
    is_first: Bool[Array, " n"]
    own_rows: Any

    @classmethod
    def of(cls, data: TrainingSet) -> ClusterBootstrap:
        first = data.first_rows()
        return cls(first, (data.weight > 0) & (first == jnp.arange(len(first))), data.own_size()[0])

    def draw(self, key: Array, bags: int, odds: Array | None = None) -> Float[Array, "bags n"]:
        """How often each row's patient is drawn, in as many draws as there are patients.

        Patients are equally likely, or in proportion to `odds`, given at their first rows.
        """
        rows, count = len(self.of_row), self.is_first.sum()
        uniform = uniform_table(key, (bags, rows), self.own_rows)
        if odds is None:
            (firsts,) = jnp.nonzero(self.is_first, size=rows)
            drawn = firsts[jnp.minimum((uniform * count).astype(int), count - 1)]
        else:
            # A running maximum, because a parallel sum need not stay level over zeros.
            steps = jax.lax.cummax(jnp.where(odds > 0, jnp.cumsum(odds), 0))
            uniform = (1 - uniform) * steps[-1]
            drawn = jnp.searchsorted(steps, uniform, method="scan_unrolled")
        counts = (jnp.arange(rows) < count).astype(uniform.dtype)
        times = jax.vmap(lambda own: jnp.zeros_like(counts).at[own].add(counts))(drawn)
        return times[:, self.of_row]


def votes(scores: Float[Array, "*members n classes"]) -> Float[Array, "*members n classes"]:
    """1 for the winning class. A tie shares the vote, so that the classes' order has no say."""
    wins = (scores >= scores.max(axis=-1, keepdims=True) - 1e-5).astype(scores.dtype)
    return wins / wins.sum(axis=-1, keepdims=True)


def out_of_bag(
    means: Float[Array, "members n sums"],
    times: Float[Array, "members n"],
    data: TrainingSet,
    as_scores: Callable[[Array], Array] = log_of_shares,
) -> tuple[Array, Float[Array, "n scores"]]:
    """The main measure, and rows' scores, under the members that never saw them; NaN if none."""
    unseen = ((times == 0) & (data.weight > 0))[..., None]
    count = unseen.sum(axis=0, dtype=means.dtype)
    scores = as_scores(ratio(jnp.where(unseen, means, 0).sum(axis=0), count))
    loss, _ = data.outcome.loss("error", scores[None], jnp.where(count.T > 0, 0, -1), data)
    shown = data.outcome.criterion("error").scale.shown(loss)
    return jnp.where(unseen.any(), shown, jnp.nan), jnp.where(count > 0, scores, jnp.nan)


def smoothed_scores(shares: Float[Array, "n classes"], members: int) -> Array:
    """Half a vote for every class, or a unanimous row would be certain at any scale."""
    return jnp.log(shares + 0.5 / members)


def out_of_bag_temperature(
    shares: Float[Array, "members n classes"], times: Float[Array, "members n"], data: TrainingSet
) -> ScoreMap:
    """`fit_temperature` for the whole ensemble, from the members that never saw each row.

    Those do worse than the whole in two ways, which are taken out: their bags are short of the
    row's own class, and there are only about a third of them.
    """
    unseen = ((times == 0) & (data.weight > 0)).astype(shares.dtype)
    count, weights = unseen.sum(axis=0), data.class_weights()
    weights *= count > 0

    def among_unseen(values: Array) -> Array:
        return ratio(jnp.where(unseen[..., None] > 0, values, 0).sum(axis=0), count[:, None])

    bags = matmul(times, weights.T)
    bags = ratio(bags, bags.sum(axis=1, keepdims=True))
    mean = among_unseen(shares)
    noise = (among_unseen(shares**2) - mean**2).sum(axis=1) * (ratio(1.0, count) - 1 / len(times))
    mean = (mean - among_unseen((bags - bags.mean(axis=0))[:, None])).clip(0)
    scale = fit_temperature(
        smoothed_scores(mean, len(times))[None], jnp.where(count > 0, 0, -1)[None], data
    )
    # A calibrated slope goes with 1 over the variance within the classes.
    typical = ratio(matmul(weights, mean), weights.sum(axis=1, keepdims=True))
    spread = matmul(weights.sum(axis=0), ((mean - typical[data.y]) ** 2).sum(axis=1))
    left = jnp.maximum(spread - matmul(weights.sum(axis=0), noise), spread / math.e)
    return scale._replace(slope=scale.slope * ratio(spread, left, 1.0))


def summed_relevance(
    learner: Learner, fitted: Any, weight: Float[Array, " members"], features: Features
) -> Relevance:
    """The members' importances, each scaled to sum to the member's share of the `weight`."""

    def add(total: Relevance, member: tuple[Any, Array]) -> tuple[Relevance, None]:
        own, counts = learner.relevance(member[0], features), member[1] > 0
        importance = total.importance + member[1] * ratio(own.importance, own.importance.sum())
        used, needed = total.used | (own.used & counts), total.needed | (own.needed & counts)
        return Relevance(used, needed, importance), None

    nothing = Relevance.of(jnp.zeros_like(features.mask), jnp.zeros_like(features.scale))
    return jax.lax.scan(add, nothing, (fitted, ratio(weight, weight.sum())))[0]


def summed_problems(learner: Learner, fitted: Any, counts: Bool[Array, " members"]) -> Problems:
    found = jax.vmap(lambda own, _: learner.problems(own))(fitted, counts)
    return add_problems([{problem: count.T * counts for problem, count in found.items()}])
