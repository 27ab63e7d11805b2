"""The feature matrix as a view that all folds share."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.numerics.axes import LAST_ROW, along
from jsig.numerics.linalg import matmul
from jsig.numerics.quantiles import rough_median


class Centred(NamedTuple):
    """Values less a typical value of their feature, so that sums of squares do not cancel."""

    anchor: Float[Array, " p"]
    values: Float[Array, "n p"]
    squares: Float[Array, "n p"]

    @classmethod
    def of(cls, values: Float[Array, "n p"], anchor: Float[Array, " p"]) -> Centred:
        values = values - anchor
        return cls(anchor, values, values * values)


# Rows are not padded with zeros, which a step such as `log` would refuse.
@along(values=("np", LAST_ROW), scale=("p", 1), offset="p", mask="p", covariates="n.")
class Features(NamedTuple):
    """The matrix `values * scale + offset`, restricted to the columns of `mask`.

    A fold that standardizes or masks changes three vectors and never copies `values`.
    `scale` is positive. The two caches describe `values`, and are filled outside the folds.
    `covariates` are clinical columns, NaN where missing, which pass every step untouched.
    """

    values: Float[Array, "n p"]
    scale: Float[Array, " p"]
    offset: Float[Array, " p"]
    mask: Bool[Array, " p"]
    cached_centred: Centred | None = None
    cached_order: Int[Array, "p n"] | None = None
    covariates: Float[Array, "n q"] | None = None

    @classmethod
    def of(cls, matrix: Float[Array, "n p"], mask: Bool[Array, " p"] | None = None) -> Features:
        matrix = jnp.asarray(matrix)
        ones = jnp.ones(matrix.shape[1], matrix.dtype)
        return cls(matrix, ones, jnp.zeros_like(ones), ones > 0 if mask is None else mask)

    @property
    def width(self) -> int:
        """The number of columns, masked ones included. Statistics count `mask` instead."""
        return self.values.shape[1]

    def dense(self) -> Float[Array, "n p"]:
        """The matrix itself, with zeros in masked columns."""
        return jnp.where(self.mask, self.values * self.scale + self.offset, 0)

    def with_values(self, matrix: Float[Array, "n p"]) -> Features:
        """Other values for the same columns."""
        return Features.of(jnp.where(self.mask, matrix, 0), self.mask).beside(self.covariates)

    def beside(self, covariates: Float[Array, "n q"] | None) -> Features:
        return self._replace(covariates=covariates)

    def rescaled(self, centre: Float[Array, " p"], factor: Float[Array, " p"]) -> Features:
        """The view of `(x - centre) * factor`."""
        return self._replace(scale=self.scale * factor, offset=(self.offset - centre) * factor)

    def masked(self, keep: Bool[Array, " p"]) -> Features:
        return self._replace(mask=self.mask & keep)

    def take(self, columns: Int[Array, " k"]) -> Features:
        """Gather some columns into a narrower view."""
        values, scale, offset, mask = (
            part.at[..., columns].get(mode="promise_in_bounds") for part in self[:4]
        )
        order = None if self.cached_order is None else self.cached_order[columns]
        centred = self.cached_centred and Centred.of(values, self.cached_centred.anchor[columns])
        return Features(values, scale, offset, mask, centred, order, self.covariates)

    def project(
        self, directions: Float[Array, "m p"], centre: Float[Array, " p"]
    ) -> Float[Array, "n m"]:
        """`(x - centre) @ directions.T` without forming x. Directions are 0 where masked."""
        values, offset = self.values, self.offset
        if self.cached_centred is not None:
            values = self.cached_centred.values
            offset = offset + self.cached_centred.anchor * self.scale
        scaled = directions * self.scale
        return matmul(scaled, values.T).T + matmul(scaled, (offset - centre) / self.scale)

    def centred(self) -> Centred:
        if self.cached_centred is not None:
            return self.cached_centred
        # The anchor drops out of every statistic, so held-out rows may take part in it.
        return Centred.of(self.values, rough_median(jax.lax.stop_gradient(self.values)))

    def order(self) -> Int[Array, "p n"]:
        """For each feature, all rows from its smallest value to its largest."""
        if self.cached_order is not None:
            return self.cached_order
        return self.values.T.argsort(axis=1, stable=True).astype(jnp.int32)

    def cached(self, *, order: bool) -> Features:
        """Do once the work that every fold would otherwise repeat."""
        sorted_rows = self.order() if order else self.cached_order
        return self._replace(cached_centred=self.centred(), cached_order=sorted_rows)
