"""Newton's direction for those variables of a working set that are free to move."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jsig.numerics.batching import on_cpu
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.cox import CoxDerivatives
from jsig.numerics.solvers.descent import solve_factored
from jsig.numerics.solvers.likelihoods import Derivatives
from jsig.numerics.solvers.newton import conjugate_gradients

# Shapes are fixed, so a CPU has a branch for each of these numbers of free variables: in a small
# problem, and in a large one.
_FACTORED, _BY_PRODUCTS = (24, 48, 96), (256, 704)
# With more, a Hessian costs more than conjugate gradients, which then need few steps.
_MANY_ROWS, _MANY_VARIABLES = 400, 1200
# Up to this many variables a Cholesky factor beats conjugate gradients, which are a long chain.
_MOST_FACTORED, _MOST_FACTORED_ON_ACCELERATOR = 192, 768


class Variables(NamedTuple):
    """Each variable is one column of the data in the predictor of one class."""

    columns: Float[Array, "w n"]
    of_class: Bool[Array, "rows w"]
    spread: Float[Array, " w"]  # the standard deviation of each column

    def predictor(self, point: Float[Array, " w"]) -> Float[Array, "rows n"]:
        return matmul(jnp.where(self.of_class, point, 0), self.columns)

    def products(self, per_row: Float[Array, "rows n"]) -> Float[Array, " w"]:
        return jnp.where(self.of_class.T, matmul(self.columns, per_row.T), 0).sum(axis=1)

    def rough_curvature(self, local: Derivatives | CoxDerivatives) -> Float[Array, " w"]:
        """The Hessian's diagonal if all rows curved alike, which needs no pass over the columns."""
        total = local.curvature.sum(axis=1, keepdims=True)
        return jnp.where(self.of_class, total, 0).sum(axis=0) * self.spread**2

    def spread_over(self, per_row: Float[Array, "rows n"]) -> Float[Array, "w n"]:
        """Each column times the row of its own class."""
        return self.columns * (per_row if len(per_row) == 1 else per_row[self.of_class.argmax(0)])


def newton_direction(
    variables: Variables,
    local: Derivatives | CoxDerivatives,
    ridge: Float[Array, " w"],
    descent: Float[Array, " w"],
    free: Bool[Array, " w"],
    accuracy: Array,
    damping: Array,
) -> Float[Array, " w"]:
    """0 for the variables that are not `free`. On a CPU they also cost nothing.

    `accuracy` is that of conjugate gradients, where they are used. `damping` is the share of
    its diagonal that is added to the Hessian.
    """
    width, by_products = len(free), functools.partial(_by_products, accuracy, damping)
    factored = functools.partial(_factored, damping)
    if not on_cpu():
        solve = factored if width <= _MOST_FACTORED_ON_ACCELERATOR else by_products
        return solve(variables, local, ridge, descent, free)

    def among(count: int) -> Array:
        solve = factored if count <= _MOST_FACTORED else by_products
        if count == width:
            return solve(variables, local, ridge, descent, free)
        own = jax.lax.top_k(free.astype(jnp.float32), count)[1]

        def taken(part: Array) -> Array:
            return part.at[own].get(mode="promise_in_bounds", wrap_negative_indices=False)

        few = Variables(
            taken(variables.columns), taken(variables.of_class.T).T, taken(variables.spread)
        )
        direction = solve(few, local, *map(taken, (ridge, descent, free)))
        return jnp.zeros_like(descent).at[own].set(direction, wrap_negative_indices=False)

    few = (
        _FACTORED
        if variables.columns.shape[1] <= _MANY_ROWS and width <= _MANY_VARIABLES
        else _BY_PRODUCTS
    )
    counts = [count for count in few if 1.3 * count < width] + [width]
    branch = (free.sum() > np.array([0, *counts[:-1]])).sum()
    solvers = [functools.partial(among, count) for count in counts]
    return jax.lax.switch(branch, [lambda: jnp.zeros_like(descent), *solvers])


def _factored(
    damping: Array, variables: Variables, local: Any, ridge: Array, descent: Array, free: Array
) -> Float[Array, " w"]:
    columns = variables.columns
    if isinstance(local, CoxDerivatives):
        weighted = local.hessian_times(columns)
    else:
        weighted = variables.spread_over(local.curvature)
    hessian = matmul(weighted, columns.T)
    if isinstance(local, Derivatives) and local.coupling is not None:
        coupled, own = variables.spread_over(local.coupling), variables.of_class.argmax(axis=0)
        hessian = jnp.where(own[:, None] == own, hessian, -matmul(coupled, coupled.T))
    diagonal = variables.rough_curvature(local) + ridge
    free &= diagonal > 0
    descent, added = jnp.where(free, descent, 0), ridge + damping * diagonal
    hessian = jnp.where(free[:, None] & free, hessian, 0) + jnp.diag(jnp.where(free, added, 1))
    direction = solve_factored(jax.lax.linalg.cholesky(hessian, symmetrize_input=False), descent)
    # Rounding can leave Cox's Hessian, a difference, short of positive.
    return jnp.where(jnp.isfinite(direction), direction, ratio(descent, diagonal))


def _by_products(
    accuracy: Array,
    damping: Array,
    variables: Variables,
    local: Any,
    ridge: Array,
    descent: Array,
    free: Array,
) -> Float[Array, " w"]:
    diagonal = variables.rough_curvature(local) + ridge
    added = ridge + damping * diagonal

    def times(change: Array) -> Array:
        return variables.products(local.hessian_times(variables.predictor(change))) + added * change

    diagonal = jnp.where(free, diagonal, 0)
    return conjugate_gradients(times, jnp.where(diagonal > 0, descent, 0), diagonal, accuracy)
