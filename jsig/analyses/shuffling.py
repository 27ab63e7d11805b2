"""Cross-validation under permuted labels, on arrays."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array, Int

from jsig.combinators.inner import held_out_losses
from jsig.core.component import Component, static
from jsig.core.contracts import Problems, add_problems
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.plans import Folds, Plan
from jsig.engine.outer import Fold, Shared, draw_folds, fit_fold
from jsig.engine.padding import along
from jsig.numerics.keys import side_key
from jsig.outcomes.held_out import gather_folds

# The folds have the side keys from 0 up.
_SIDE = 2**29


@along(unit_of_row="n", label="n", block=("n", np.iinfo(np.int32).max))
class Exchange(NamedTuple):
    """Which labels may change places. Replicates move as one unit; units are sorted by block.

    A patient with several labels is a block of their own, and all other patients share one.
    Blocks are divided further by the batches that a unit's rows lie in.
    """

    unit_of_row: Int[Array, " n"]
    label: Int[Array, " units"]
    block: Int[Array, " units"]

    @classmethod
    def of(cls, data: TrainingSet) -> Exchange:
        rows = np.arange(len(data.y))
        groups = (rows if data.groups is None else data.groups).tolist()
        batches = (0 * rows if data.batch is None else data.batch).tolist()
        unit_of_row = list(zip(groups, data.y.tolist(), strict=True))
        batches_of: dict[tuple[int, int], set[int]] = {}
        for unit, batch in zip(unit_of_row, batches, strict=True):
            batches_of.setdefault(unit, set()).add(batch)
        labels_of = np.bincount([group for group, _ in batches_of])

        numbers: dict[Any, int] = {}
        block_of = {}
        for (group, label), own in batches_of.items():
            block = (group if labels_of[group] > 1 else None, frozenset(own))
            block_of[group, label] = numbers.setdefault(block, len(numbers))
        units = {
            unit: place for place, unit in enumerate(sorted(block_of, key=block_of.__getitem__))
        }
        fields: list[Any] = [
            np.array([units[unit] for unit in unit_of_row], np.int32),
            np.array([label for _, label in units], np.int32),
            np.array([block_of[unit] for unit in units], np.int32),
        ]
        return cls(*fields)

    def table(self) -> np.ndarray:
        """Units by block and label."""
        counts = np.zeros((int(self.block.max()) + 1, int(self.label.max()) + 1), int)
        np.add.at(counts, (self.block, self.label), 1)
        return counts

    def is_mixed(self) -> np.ndarray:
        """Whether each block holds several labels, so that shuffling it changes something."""
        return (self.table() > 0).sum(axis=1) > 1

    def log_labelings(self) -> float:
        """The logarithm of the number of distinct labelings that can be reached."""
        counts = self.table()
        log_gamma = scipy.special.gammaln
        return log_gamma(counts.sum(axis=1) + 1).sum() - log_gamma(counts + 1).sum()

    def labels(self, key: Array) -> Int[Array, " n"]:
        order = jnp.lexsort((jax.random.bits(key, self.block.shape, jnp.uint32), self.block))
        return jnp.asarray(self.label)[order][self.unit_of_row]


class Criterion(Component):
    """A name from `CRITERIA`, as a static part of a pytree."""

    kind: str = static()


class Procedure(NamedTuple):
    """All that is repeated under each labeling."""

    shared: Shared
    exchange: Exchange
    plan: Plan | Folds  # a plan is drawn anew for each labeling, so that it stays stratified
    features: Features | None  # where each of the fixed folds has features of its own
    criterion: Criterion


def permuted_loss(procedure: Procedure, number: Array) -> tuple[Array, Problems]:
    """The cross-validated criterion of labeling `number`. Number 0 is the true labeling."""
    learner, data, key = procedure.shared
    shuffle_key, own_key = jax.random.split(side_key(key, _SIDE + number))
    is_true = number == 0
    data = dataclasses.replace(
        data, y=jnp.where(is_true, data.y, procedure.exchange.labels(shuffle_key))
    )
    shared = Shared(learner, data, jnp.where(is_true, key, own_key))
    folds = procedure.plan
    if isinstance(folds, Plan):
        folds = draw_folds(folds, data.without_features(), shared.key)[0]
    train, test = folds.flat()
    # Features exist for the folds that test something, and only those are fitted.
    place = jnp.cumsum(test.any(axis=1)) - 1

    @jax.jit
    def fit(fold: Fold) -> tuple[Array, Problems]:
        features = jax.tree.map(lambda part: part[place[fold.number]], procedure.features)
        fitted = fit_fold(shared, fold._replace(features=features))[0]
        return fitted.scores, fitted.problems

    def fit_unless_padding(fold: Fold) -> tuple[Array, Problems]:
        nothing = jax.tree.map(jnp.zeros_like, fit.eval_shape(fold))
        return jax.lax.cond(fold.test.any(), fit, lambda _: nothing, fold)

    scores, problems = jax.lax.map(fit_unless_padding, Fold(jnp.arange(len(test)), train, test))
    scores, fold = jax.vmap(gather_folds)(scores.reshape(*folds.test.shape, -1), folds.test)
    loss, _ = held_out_losses(scores[None], fold, procedure.criterion.kind, data)
    return loss[0], add_problems([problems])
