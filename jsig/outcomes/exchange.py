"""Shuffling outcomes without breaking up replicates, pairs or batches."""

from __future__ import annotations

import collections
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import scipy
from jaxtyping import Array, Int

from jsig.numerics.axes import along
from jsig.outcomes.outcome import Rows

_LAST = "n", np.iinfo(np.int32).max


@along(unit_of_row="n", label="n", block=_LAST, family=_LAST)
class Exchange(NamedTuple):
    """Which labels may change places. Replicates move as one unit; units are sorted by block.

    A patient with several labels is a block of their own, and all other patients share one.
    Blocks are divided further by the batches that a unit's rows lie in. Where patients have
    several values or times, the blocks of a `family`, which are alike in size and batches, also
    change places whole. Or a value that hardly moves between visits would never be shuffled.
    """

    unit_of_row: Int[Array, " n"]
    label: Int[Array, " units"]
    block: Int[Array, " units"]
    family: Int[Array, " units"] | None = None

    @classmethod
    def of(cls, data: Rows, *, of_rows: bool = False) -> Exchange:
        """Labels are the classes or, if `of_rows`, each unit's first row."""
        rows = np.arange(len(data.weight))
        # A row without weight goes along with another, as if it were a replicate.
        rows = np.where(data.weight > 0, rows, data.weight.argmax())
        groups = (rows if data.groups is None else data.groups[rows]).tolist()
        batches = (0 * rows if data.batch is None else data.batch[rows]).tolist()
        columns = [column[rows].tolist() for column in data.outcome.columns(data.y)]
        labels = columns[0]
        if of_rows:
            first: dict[Any, int] = {}
            each = zip(zip(groups, *columns, strict=True), rows.tolist(), strict=True)
            labels = [first.setdefault(unit, row) for unit, row in each]
        unit_of_row = list(zip(groups, labels, strict=True))
        batches_of: dict[tuple[int, int], set[int]] = {}
        for unit, batch in zip(unit_of_row, batches, strict=True):
            batches_of.setdefault(unit, set()).add(batch)
        labels_of = np.bincount([group for group, _ in batches_of])

        block_of = {
            (group, label): (group if labels_of[group] > 1 else None, frozenset(own))
            for (group, label), own in batches_of.items()
        }
        sizes = collections.Counter(block_of.values())
        # A patient who is spread over batches stays where they are.
        family_of = {
            block: (size, block[1])
            if of_rows and block[0] is not None and size == labels_of[block[0]]
            else (block,)
            for block, size in sizes.items()
        }
        block, family = (
            pd.factorize(pd.Series(own))[0].astype(np.int32)
            for own in ([*block_of.values()], [family_of[own] for own in block_of.values()])
        )
        order = np.lexsort((block, family))
        place = dict(zip(block_of, order.argsort().tolist(), strict=True))
        fields: list[Any] = [
            np.array([place[unit] for unit in unit_of_row], np.int32),
            np.array([label for _, label in block_of], np.int32)[order],
            block[order],
            family[order] if family.max() < block.max() else None,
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
        keys: list[Any] = [jax.random.bits(key, self.block.shape, jnp.uint32), self.block]
        if self.family is not None:
            of_block = jax.random.bits(jax.random.fold_in(key, 1), self.block.shape, jnp.uint32)
            keys += [of_block.at[self.block].get(mode="clip"), self.family]
        return jnp.asarray(self.label)[jnp.lexsort(keys)][self.unit_of_row]
