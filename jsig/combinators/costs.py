"""What each kind of mistake costs, and how common each class is where the test will be used."""

from __future__ import annotations

from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsig.core.component import Component, Range, nested, static
from jsig.core.per_class import PerClass
from jsig.numerics.batching import is_traced
from jsig.numerics.linalg import ratio
from jsig.outcomes.held_out import HeldOut

_FORMS = (
    "a dict from a class, or from a (true, predicted) pair, to its cost, or a square table with "
    "a row for each true class"
)


class CostTable(Component):
    """Costs as the user gave them. A mistake that a dict leaves out costs 1, a right call 0."""

    values: Any
    keys: tuple[Any, ...] | None = static()
    classes: tuple[Any, ...] | None = static(default=None)

    @classmethod
    def of(cls, given: Any, owner: str) -> CostTable:
        if isinstance(given, CostTable):
            return given
        labelled = given.stack() if hasattr(given, "columns") else given
        keys, values = None, given
        if hasattr(labelled, "items"):
            keys = tuple(key for key, _ in labelled.items())
            values = [value for _, value in labelled.items()]
        array = jnp.asarray(values) if is_traced(values) else np.asarray(values)
        shaped = array.shape == (len(keys),) if keys else array.ndim == 2
        if not shaped or array.dtype.kind not in "iuf":
            raise ValueError(f"costs must be {_FORMS}; got {given!r}.")
        if not is_traced(array) and not np.isfinite(np.asarray(array)).all():
            raise ValueError(f"costs must be finite; got {given!r}.")
        return cls(array.astype(float), keys)

    def with_classes(self, classes: tuple[Any, ...]) -> Self:
        named = ", ".join(map(repr, classes))
        if self.keys is None and self.values.shape != (len(classes),) * 2:
            raise ValueError(f"costs={self!r} must have a row and a column for each of {named}.")
        for key in self.keys or ():
            is_pair = isinstance(key, tuple) and len(key) == 2 and set(key) <= set(classes)
            if not is_pair and key not in classes:
                raise ValueError(
                    f"costs names {key!r}, which is neither a class nor a (true, predicted) pair "
                    f"of classes. The classes are {named}."
                )
        return self.replace(classes=classes)

    def matrix(self, n_classes: int) -> Float[Array, "true predicted"]:
        if self.keys is None:
            return self.values
        classes = self.classes or tuple(range(n_classes))
        # Where each cell's cost stands in [0, 1, *values]. Pairs come last, and so prevail.
        source = 1 - np.eye(n_classes, dtype=int)
        for position, key in sorted(enumerate(self.keys, 2), key=lambda k: k[1] not in classes):
            if key in classes:
                source[classes.index(key), np.arange(n_classes) != classes.index(key)] = position
            else:
                source[classes.index(key[0]), classes.index(key[1])] = position
        numpy: Any = jnp if is_traced(self) else np
        return numpy.concatenate([np.arange(2.0), self.values])[source]

    def __repr__(self) -> str:
        values = list(self.values) if is_traced(self) else self.values.tolist()
        return repr(values if self.keys is None else dict(zip(self.keys, values, strict=True)))


def as_prevalence(given: Any, owner: str) -> Any:
    """A share for each class, or one number for the positive class."""
    if isinstance(given, str | PerClass) or hasattr(given, "items") or np.ndim(given):
        return PerClass.of(given, "prevalence")
    allowed = Range(0, 0.999999, above_low=True)
    return given if is_traced(given) else allowed.checked(given, "prevalence")


class CostsAndPrevalence(Component):
    """The fields `costs` and `prevalence`, which subclasses declare."""

    def cost_matrix(self, n_classes: int) -> Float[Array, "true predicted"]:
        costs = vars(self)["costs"]
        return 1 - jnp.eye(n_classes) if costs is None else jnp.asarray(costs.matrix(n_classes))

    def shares(self, count: Float[Array, "*batch classes"], positive: int) -> Array:
        """Each class's share of the target population, given its count in the sample."""
        given, n_classes = vars(self)["prevalence"], count.shape[-1]
        if isinstance(given, PerClass):
            count = jnp.broadcast_to(given.vector(n_classes), count.shape)
        elif given is not None:
            others = jnp.where(jnp.arange(n_classes) == positive, 0, count)
            others = (1 - given) * ratio(others, others.sum(axis=-1, keepdims=True))
            return others.at[..., positive].set(given)
        return ratio(count, count.sum(axis=-1, keepdims=True))


class ExpectedCost(CostsAndPrevalence, name="expected_cost"):
    """A criterion for `tune` and `best_of`: the mean cost of the held-out calls.

    Args:
        costs: As for `minimum_risk`.
        prevalence: As for `minimum_risk`. The default is the classes' shares of the patients.
    """

    costs: Any = nested(CostTable.of, default=None)
    prevalence: Any = nested(as_prevalence, default=None)

    def losses(self, held: HeldOut, positive: int) -> tuple[Array, Array]:
        """Each patient's cost, and their weight in the mean."""
        count = held.members.sum(axis=0)
        weight = held.counts * ratio(self.shares(count, positive), count)[held.y]
        return self.cost_matrix(len(count))[held.y, held.predicted], weight

    def arguments(self) -> list[str]:
        return [f"{name}={value!r}" for name, value in vars(self).items() if value is not None]
