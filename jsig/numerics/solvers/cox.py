"""Cox's negative log partial likelihood, with its first two derivatives in linear time."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.numerics.linalg import ratio
from jsig.numerics.risk_sets import RiskSets, TimeOrder, relative_hazards


class CoxDerivatives(NamedTuple):
    residual: Float[Array, "1 n"]  # minus the gradient: the weighted martingale residuals
    curvature: Float[Array, "1 n"]  # the expected events, which bound the Hessian's diagonal
    sets: RiskSets
    risk: Float[Array, " n"]
    per_risk: Float[Array, " n"]  # 1 over each term's total risk

    def hessian_times(self, change: Float[Array, "m n"]) -> Float[Array, "m n"]:
        sets, order = self.sets, self.sets.order
        mean = sets.sums(self.risk * order.sorted(change)) * self.per_risk
        shared = self.risk * sets.exposure(mean * (sets.mass * self.per_risk))
        return self.curvature * change - order.by_row(shared)


class Cox(NamedTuple):
    """The loss for a unit of weight, as in glmnet."""

    events: Float[Array, "1 n"]  # the weight of the rows that had one
    weight: Float[Array, " n"]  # sums to 1
    base: Float[Array, "1 #n"]
    sets: RiskSets

    @classmethod
    def of(cls, order: TimeOrder, event: Bool[Array, " n"], weight: Array, ties: str) -> Cox:
        weight = ratio(weight, weight.sum())
        events = jnp.where(event, weight, 0)
        base = jnp.zeros((1, 1), weight.dtype)
        return cls(events[None], weight, base, RiskSets.of(order, events, ties))

    @property
    def unit(self) -> float:
        return 1.0

    def shifted(self, offset: Float[Array, "1 n"]) -> Cox:
        return self._replace(base=self.base + offset)

    def _risks(self, predictor: Array) -> tuple[Array, Array, Array]:
        """In order of time: each row's hazard, that times its weight, and each term's total."""
        order = self.sets.order
        weight = order.sorted(self.weight)
        hazard, _ = relative_hazards(order.sorted((predictor + self.base)[0]), weight > 0)
        return hazard, weight * hazard, self.sets.sums(weight * hazard)

    def loss(self, predictor: Array) -> Array:
        hazard, risk, total = self._risks(predictor)
        mass = self.sets.mass
        # Taken as ratios, the terms are small, and float32 can tell two losses apart.
        loss = mass * jnp.log(jnp.where(mass > 0, ratio(total, risk), 1))
        if self.sets.gone is not None:
            excess = mass - self.sets.order.sorted(self.events[0])
            loss += excess * jnp.log(jnp.where(mass > 0, hazard, 1))
        return loss.sum()

    def derivatives(self, predictor: Array) -> CoxDerivatives:
        _, risk, total = self._risks(predictor)
        sets = self.sets
        per_risk = jnp.where(sets.mass > 0, ratio(1.0, total), 0)
        expected = sets.order.by_row(risk * sets.exposure(sets.mass * per_risk))[None]
        return CoxDerivatives(self.events - expected, expected, sets, risk, per_risk)
