"""Sums over the patients still at risk, as running sums along rows that were sorted once."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jsig.numerics.axes import along
from jsig.numerics.batching import numpy_for
from jsig.numerics.linalg import matmul

_BLOCK = 32


@along(to_row="n", to_place="n", to_first="n", to_last="n")
class TimeOrder(NamedTuple):
    """Rows by rising time, events before censored ones. A tie shares both time and status.

    Each field is a distance from its own position, so that padding with zeros adds rows at the end.
    """

    to_row: Int[Array, " n"]
    to_place: Int[Array, " n"]
    to_first: Int[Array, " n"]
    to_last: Int[Array, " n"]

    @classmethod
    def of(cls, time: Any, event: Any) -> TimeOrder:
        numpy = numpy_for(time, event)
        rows, own = numpy.lexsort((~event, time)), numpy.arange(len(time))
        time, event = time[rows], event[rows]
        differs = (time[1:] != time[:-1]) | (event[1:] != event[:-1])
        tie = numpy.cumsum(numpy.pad(differs, (1, 0)))
        first, end = (numpy.searchsorted(tie, tie, side) for side in ("left", "right"))
        return cls(*((at - own).astype(np.int32) for at in (rows, rows.argsort(), first, end - 1)))

    def sorted(self, by_row: Any) -> Any:
        return _moved(by_row, self.to_row)

    def by_row(self, in_order: Any) -> Any:
        return _moved(in_order, self.to_place)

    def at_first(self, in_order: Any) -> Any:
        """At each place, the entry of the first of its tie."""
        return _moved(in_order, self.to_first)

    def at_last(self, in_order: Any) -> Any:
        return _moved(in_order, self.to_last)


def _moved(values: Any, distance: Any) -> Any:
    at = distance + np.arange(distance.shape[-1], dtype=np.int32)
    if numpy_for(values, distance) is np:
        return np.asarray(values)[..., at]
    moved = jnp.asarray(values).at[..., at]
    return moved.get(mode="promise_in_bounds", wrap_negative_indices=False)


def running_sums(values: Any, *, backwards: bool = False, own: bool = True) -> Any:
    """Along the last axis, with or without each entry's `own` value. Nothing is subtracted."""
    n, rest = values.shape[-1], [(0, 0)] * (values.ndim - 1)
    if numpy_for(values) is np:
        flow = np.pad(values[..., ::-1] if backwards else values, [*rest, (int(not own), 0)])
        sums = flow[..., :n].cumsum(axis=-1)
        return sums[..., ::-1] if backwards else sums

    def triangle(size: int, diagonal: bool) -> Any:
        ones = np.tri(size, k=diagonal - 1, dtype=values.dtype)
        return ones if backwards else ones.T

    # In blocks, by matrix products: XLA's own cumulative sum is several times slower on a CPU.
    blocks = jnp.pad(values, [*rest, (0, -n % _BLOCK)]).reshape(*values.shape[:-1], -1, _BLOCK)
    within = matmul(blocks.reshape(-1, _BLOCK), triangle(_BLOCK, own)).reshape(blocks.shape)
    others = matmul(blocks.sum(axis=-1), triangle(blocks.shape[-2], False))
    return (within + others[..., None]).reshape(*values.shape[:-1], -1)[..., :n]


class RiskSets(NamedTuple):
    """The terms of a partial likelihood, one for each event. All arrays are in order of time."""

    order: TimeOrder
    mass: Float[Array, " n"]  # the weight of each term; 0 without an event
    gone: Float[Array, " n"] | None  # Efron's share of the tie that has left before each term

    @classmethod
    def of(cls, order: TimeOrder, event_weight: Float[Array, " n"], ties: str) -> RiskSets:
        """Weights enter Efron's terms as in R's `coxph`: each has the mean weight of its tie."""
        mass = order.sorted(event_weight)
        if ties == "breslow":
            return cls(order, mass, None)
        each = numpy_for(mass).stack([mass > 0, mass])
        before = running_sums(each, own=False)
        count, weight = order.at_last(before + each) - order.at_first(before)
        earlier = before[0] - order.at_first(before[0])
        count = count.clip(1)
        return cls(order, each[0] * weight / count, earlier / count)

    def sums(self, values: Float[Array, "... n"]) -> Float[Array, "... n"]:
        """For each term, the sum of `values` over its risk set."""
        with_tie = self.order.at_first(running_sums(values, backwards=True))
        if self.gone is None:
            return with_tie
        after_tie = self.order.at_last(running_sums(values, backwards=True, own=False))
        return (1 - self.gone) * with_tie + self.gone * after_tie

    def exposure(self, of_terms: Float[Array, "... n"]) -> Float[Array, "... n"]:
        """For each patient, the sum over the terms whose risk sets hold them: `sums` transposed."""
        if self.gone is None:
            return self.order.at_last(running_sums(of_terms))
        with_tie = self.order.at_last(running_sums((1 - self.gone) * of_terms))
        return with_tie + self.order.at_first(running_sums(self.gone * of_terms, own=False))


def relative_hazards(predictor: Any, is_live: Any) -> tuple[Any, Any]:
    """`exp(predictor - centre)` where live, and a centre at which float32 holds every sum."""
    numpy = numpy_for(predictor, is_live)
    top = numpy.where(is_live, predictor, -np.inf).max(axis=-1, keepdims=True)
    bottom = numpy.where(is_live, predictor, np.inf).min(axis=-1, keepdims=True)
    centre = numpy.maximum((top + bottom) / 2, top - 35)
    return numpy.where(is_live, numpy.exp(numpy.clip(predictor - centre, -45, 35)), 0), centre
