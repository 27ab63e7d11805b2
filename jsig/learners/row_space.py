"""A regression's features, reduced to the space that the training rows span."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.numerics.linalg import eigh, matmul, ratio, square_root
from jsig.numerics.solvers.implicit import constant, with_derivative
from jsig.numerics.solvers.newton import Solution, minimise
from jsig.numerics.solvers.sparse_path import Design, Task
from jsig.numerics.solvers.stationary import Optimum, penalized_optimum


def centred_design(data: TrainingSet, *, standardize: bool) -> tuple[Design, Float[Array, " p"]]:
    """The features less their training means, and their standard deviations (divisor n)."""
    stats, features = moments(data), data.features
    spread = square_root(ratio(stats.total_squares, stats.count.sum()))
    unit = ratio(1.0, spread) if standardize else stats.varies
    values = features.centred().values
    centre = matmul(ratio(data.weight, data.weight.sum()), values)
    return Design(values, centre, unit * features.scale, unit * spread), spread


class RowSpace(NamedTuple):
    """An intercept, then the rows' principal components: an L2 penalty on these is the same."""

    coordinates: Float[Array, "r_plus_1 n"]
    axes: Array  # each component's weight on the features, or if there are `rows`, on those
    rows: Float[Array, "n p"] | None

    @classmethod
    def of(cls, design: Design, weight: Float[Array, " n"]) -> RowSpace:
        rows, root = (design.values - design.centre) * design.factor, jnp.sqrt(weight)[:, None]
        is_wide = rows.shape[1] > len(rows)
        # Rows are written in terms of the features or, if those are more, of the training rows.
        terms = jnp.where(root.T > 0, matmul(rows, rows.T), 0) if is_wide else rows
        weighted = jnp.where(root > 0, root * terms, 0)
        squares, axes = eigh(weighted * root.T if is_wide else matmul(weighted.T, weighted))
        squares = jnp.where(squares > 16 * jnp.finfo(rows.dtype).eps * squares[-1], squares, 0)
        axes = axes * (root * ratio(1.0, jnp.sqrt(squares)) if is_wide else squares > 0)
        coordinates = jnp.pad(matmul(terms, axes).T, ((1, 0), (0, 0)), constant_values=1)
        return cls(coordinates, axes.T, rows if is_wide else None)

    def on_slopes(self, penalty: Array | float) -> Float[Array, " r_plus_1"]:
        """A penalty for each coordinate, which spares the intercept."""
        return penalty * jnp.ones(len(self.coordinates), self.axes.dtype).at[0].set(0)

    def slopes(self, point: Float[Array, "m r_plus_1"]) -> Float[Array, "m p"]:
        weights = matmul(point[:, 1:], self.axes)
        return weights if self.rows is None else matmul(weights, self.rows)


def solve_ridge(
    task: Task, penalty: Array, weight: Array, accuracy: float
) -> tuple[Optimum, Solution]:
    """In the space of the rows that have `weight`. Under `jit`, what goes unused costs nothing."""
    fixed, fixed_penalty, weight = constant((task, penalty, weight))
    space, terms = RowSpace.of(fixed.design, weight), len(task.terms)
    rows = jnp.concatenate([fixed.terms, space.coordinates[1:]])
    on_rows = jnp.concatenate([fixed.term_penalty, space.on_slopes(fixed_penalty)[1:]])
    found = minimise(fixed.likelihood, rows, on_rows, accuracy=accuracy)
    point = found.coefficients
    optimum = Optimum(space.slopes(point[:, terms - 1 :]), point[:, :terms], matmul(point, rows))
    return with_derivative(optimum, penalized_optimum, optimum, (task, penalty)), found
