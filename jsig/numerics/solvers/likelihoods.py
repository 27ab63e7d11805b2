"""Losses of class labels or values given linear predictors, with their first two derivatives.

Predictors have a row for each class, or with two classes one row, for the second.
"""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.numerics.linalg import ratio
from jsig.numerics.solvers.normal_tails import log_cdf, slope_and_curvature

# The log share of a class with no row: its probability, gradient and curvature are exactly 0.
_ABSENT = -1e4


class Derivatives(NamedTuple):
    residual: Float[Array, "rows n"]  # minus the gradient
    curvature: Float[Array, "rows n"]
    coupling: Float[Array, "rows n"] | None = None  # between two classes it is -c_k c_l

    def hessian_times(self, change: Float[Array, "rows n"]) -> Float[Array, "rows n"]:
        if self.coupling is None:
            return self.curvature * change
        return self.curvature * change - self.coupling * _of_others(self.coupling * change)


def _of_others(values: Float[Array, "rows n"]) -> Float[Array, "rows n"]:
    """Sums over the other classes. Subtracting from the total would cancel near certainty."""
    return jnp.where(jnp.eye(len(values), dtype=bool)[..., None], 0, values).sum(axis=1)


class Logistic(NamedTuple):
    """The binomial or multinomial loss. A predictor of 0 is the model with intercepts alone."""

    is_own: Bool[Array, "rows n"]
    weight: Float[Array, " n"]  # sums to 1
    base: Float[Array, "rows #n"]

    @classmethod
    def of(cls, class_weights: Float[Array, "classes n"]) -> Logistic:
        shares = class_weights / class_weights.sum()
        total = shares.sum(axis=1, keepdims=True)
        base = jnp.where(total > 0, jnp.log(jnp.where(total > 0, total, 1)), _ABSENT)
        if len(shares) == 2:
            return cls(shares[1:] > 0, shares.sum(axis=0), base[1:] - base[:1])
        return cls(shares > 0, shares.sum(axis=0), base)

    @property
    def unit(self) -> float:
        return 1.0

    def shifted(self, offset: Float[Array, "rows n"]) -> Logistic:
        return self._replace(base=self.base + offset)

    def loss(self, predictor: Array) -> Array:
        predictor = predictor + self.base
        if len(predictor) == 1:
            lag = jnp.where(self.is_own, -predictor, predictor)[0]
        else:
            rivals = jax.nn.logsumexp(jnp.where(self.is_own, _ABSENT, predictor), axis=0)
            lag = rivals - jnp.where(self.is_own, predictor, 0).sum(axis=0)
        return (self.weight * jax.nn.softplus(lag)).sum()

    def derivatives(self, predictor: Array) -> Derivatives:
        predictor = predictor + self.base
        if len(predictor) == 1:
            proba, rest, coupling = jax.nn.sigmoid(predictor), jax.nn.sigmoid(-predictor), None
        else:
            proba = jax.nn.softmax(predictor, axis=0)
            rest, coupling = _of_others(proba), jnp.sqrt(self.weight) * proba
        residual = self.weight * jnp.where(self.is_own, rest, -proba)
        return Derivatives(residual, self.weight * proba * rest, coupling)


class Squares(NamedTuple):
    """Half the mean squared error of a value, in its standard deviations from its mean."""

    target: Float[Array, "1 n"]
    weight: Float[Array, " n"]  # sums to 1
    base: Float[Array, "1 1"]  # the mean
    unit: Float[Array, ""]  # the standard deviation

    @classmethod
    def of(cls, values: Float[Array, " n"], weight: Float[Array, " n"]) -> Squares:
        weight, anchor = ratio(weight, weight.sum()), jnp.asarray(values)[weight.argmax()]
        shifted = jnp.where(weight > 0, values - anchor, 0)  # exactly 0 if constant
        mean = (weight * shifted).sum()
        spread = jnp.sqrt((weight * (shifted - mean) ** 2).sum())
        unit = jnp.where(spread > 0, spread, 1)
        base = ((anchor + mean) / unit).reshape(1, 1)
        return cls(((shifted - mean) / unit)[None], weight, base, unit)

    def shifted(self, offset: Float[Array, "1 n"]) -> Squares:
        return self._replace(target=self.target - offset)

    def loss(self, predictor: Array) -> Array:
        return (self.weight * jnp.where(self.weight > 0, self.target - predictor, 0) ** 2).sum() / 2

    def derivatives(self, predictor: Array) -> Derivatives:
        residual = self.weight * jnp.where(self.weight > 0, self.target - predictor, 0)
        return Derivatives(residual, self.weight[None])


class Probit(NamedTuple):
    """The two-class loss under the normal link."""

    side: Float[Array, "1 n"]  # 1 or -1
    weight: Float[Array, " n"]  # sums to 1

    def loss(self, predictor: Array) -> Array:
        return -(self.weight * log_cdf(self._lead(predictor))).sum()

    def derivatives(self, predictor: Array) -> Derivatives:
        slope, curvature = slope_and_curvature(self._lead(predictor))
        return Derivatives(self.weight * self.side * slope, self.weight * curvature)

    def _lead(self, predictor: Array) -> Array:
        return jnp.where(self.weight > 0, self.side * predictor, 0)
