"""Random training sets of whole patients, drawn on the host."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jsig.core.data import TrainingSet

_SMALLEST_STRATUM = 4


class Units(NamedTuple):
    """The groups of a cohort. One that has several labels is filed under its rarest."""

    of_row: np.ndarray
    strata: list[np.ndarray]
    has_pairs: bool

    @classmethod
    def of(cls, data: TrainingSet) -> Units:
        groups = np.arange(len(data.weight)) if data.groups is None else data.groups
        # A row without weight goes along with another, whose outcome it has.
        groups = np.where(data.weight > 0, groups, groups[data.weight.argmax()])
        of_row = np.unique(groups, return_inverse=True)[1]
        member = np.zeros((of_row.max() + 1, data.outcome.n_strata), bool)
        member[of_row, data.outcome.strata(data)] = True
        sizes = member.sum(axis=0)
        if not data.outcome.strata_are_labels and (
            sizes[sizes > 0].min() < _SMALLEST_STRATUM or member.sum() > len(member)
        ):
            return cls(of_row, [np.arange(len(member))], False)
        rarest = np.where(member, member.sum(axis=0), len(member) + 1).argmin(axis=1)
        strata = [np.flatnonzero(rarest == label) for label in np.unique(rarest)]
        return cls(of_row, strata, bool(member.sum() > len(member)))

    @property
    def total(self) -> int:
        return sum(map(len, self.strata))

    def bootstrap(self, replicates: int, rng: np.random.Generator) -> np.ndarray:
        """How often each replicate draws each row. Every stratum keeps its size."""
        times = np.zeros((replicates, self.total), np.int32)
        for members in self.strata:
            size = len(members)
            times[:, members] = rng.multinomial(size, np.full(size, 1 / size), replicates)
        return times[:, self.of_row]

    def queue(
        self, splits: int, fewest: int, balanced: bool, rng: np.random.Generator
    ) -> np.ndarray:
        """Each row's place in random orders of the patients whose every start is stratified.

        An order begins with `fewest` patients of each stratum and ends with one of each. Between
        those, strata take turns if `balanced`, and otherwise come in proportion to their size.
        """
        priority = np.zeros((splits, self.total))
        for members in self.strata:
            rank = rng.random((splits, len(members))).argsort(axis=1)
            due = (rank + rng.random((splits, 1))) / (self.total if balanced else len(members))
            priority[:, members] = due + np.select(
                [rank == len(members) - 1, rank < fewest], [1, -1]
            )
        return priority.argsort(axis=1).argsort(axis=1)[:, self.of_row]
