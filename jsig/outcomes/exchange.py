"""Shuffling outcomes without breaking up replicates, pairs or batches."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jaxtyping import Array, Int

from jsig.numerics.axes import along
from jsig.outcomes.outcome import Rows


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
