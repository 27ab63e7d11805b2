"""Learners that differ in hyper-parameters alone, as one learner under a `vmap`.

They then share a program, and all the work that does not depend on where they differ.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import jax
import numpy as np

from jsig.core.contracts import Learner
from jsig.engine.shared import Shared
from jsig.numerics.batching import map_in_lanes

_MOST_AT_ONCE = 8


class Variants(NamedTuple):
    """Their program gives parameters too, which cannot be cropped, so it is never padded."""

    common: Shared
    differing: list[Any]  # for each leaf, its value in every learner; None where all agree

    @classmethod
    def of(cls, common: Shared, learners: Sequence[Learner]) -> Self:
        each = zip(*map(jax.tree.leaves, learners), strict=True)
        return cls(common, [own if (own != own[0]).any() else None for own in map(np.array, each)])

    def map(self, function: Callable[[Shared], Any]) -> Any:
        leaves, structure = jax.tree.flatten(self.common.learner)

        def of_one(values: list[Any]) -> Any:
            pairs = zip(leaves, values, strict=True)
            learner = jax.tree.unflatten(
                structure, [leaf if own is None else own for leaf, own in pairs]
            )
            return function(self.common._replace(learner=learner))

        return map_in_lanes(of_one, self.differing, _MOST_AT_ONCE)
