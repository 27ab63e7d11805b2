"""The elastic net on a few variables, by Newton steps that keep each sign or stop at zero."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.cox import CoxDerivatives
from jsig.numerics.solvers.descent import solve_factored
from jsig.numerics.solvers.likelihoods import Derivatives
from jsig.numerics.solvers.newton import Likelihood, conjugate_gradients

# Up to this many variables a Cholesky factor is quicker than conjugate gradients.
LARGEST_FACTORED = 128
_MOST_STEPS, _SHORTEST_STEP, _ACCURACY = 500, 1e-12, 0.02


class Variables(NamedTuple):
    """Each variable is one column of the data in the predictor of one class."""

    columns: Float[Array, "w n"]
    of_class: Bool[Array, "rows w"]

    def predictor(self, point: Float[Array, " w"]) -> Float[Array, "rows n"]:
        return matmul(jnp.where(self.of_class, point, 0), self.columns)

    def products(self, per_row: Float[Array, "rows n"]) -> Float[Array, " w"]:
        return jnp.where(self.of_class, matmul(per_row, self.columns.T), 0).sum(axis=0)

    def spread_over(self, per_row: Float[Array, "rows n"]) -> Float[Array, "w n"]:
        """Each column times the row of its own class."""
        return self.columns * (per_row if len(per_row) == 1 else per_row[self.of_class.argmax(0)])


def _newton_direction(
    variables: Variables,
    local: Derivatives | CoxDerivatives,
    ridge: Array,
    descent: Array,
    free: Array,
) -> Array:
    weighted = variables.spread_over(local.curvature)
    diagonal = (weighted * variables.columns).sum(axis=1) + ridge
    # Duplicated columns, or more of them than rows, make the Hessian singular.
    ridge += 16 * jnp.finfo(descent.dtype).eps * len(free) ** 0.5 * diagonal
    free &= diagonal > 0
    descent = jnp.where(free, descent, 0)
    if len(free) > LARGEST_FACTORED:

        def times(change: Array) -> Array:
            image = variables.products(local.hessian_times(variables.predictor(change)))
            return image + ridge * change

        return conjugate_gradients(times, descent, jnp.where(free, diagonal, 0), _ACCURACY)

    if isinstance(local, CoxDerivatives):
        weighted = local.hessian_times(variables.columns)
    hessian = matmul(weighted, variables.columns.T)
    if isinstance(local, Derivatives) and local.coupling is not None:
        coupled, own = variables.spread_over(local.coupling), variables.of_class.argmax(axis=0)
        hessian = jnp.where(own[:, None] == own, hessian, -matmul(coupled, coupled.T))
    hessian = jnp.where(free[:, None] & free, hessian, 0) + jnp.diag(jnp.where(free, ridge, 1))
    factor = jax.lax.linalg.cholesky(hessian, symmetrize_input=False)
    direction = solve_factored(factor, descent)
    # Rounding can leave Cox's Hessian, a difference, short of positive.
    return jnp.where(jnp.isfinite(direction).all(), direction, ratio(descent, diagonal))


class _State(NamedTuple):
    point: Array
    value: Array
    local: Derivatives | CoxDerivatives
    descent: Array  # minus the smallest subgradient
    barred: Array  # variables that may not leave zero in the next step
    steps: Array


def solve_on(
    variables: Variables,
    likelihood: Likelihood,
    point: Float[Array, " w"],
    lasso: Float[Array, " w"],
    ridge: Float[Array, " w"],
    tolerance: Float[Array, " w"],
) -> tuple[Float[Array, " w"], Float[Array, "rows n"], Bool[Array, ""]]:
    """Minimise the loss plus `sum(lasso * |b| + ridge * b**2 / 2)`, starting from `point`.

    Returns the solution, its residuals, and whether every subgradient is within `tolerance`.
    """
    eps = jnp.finfo(point.dtype).eps

    def evaluated(point: Array) -> tuple[Array, Array, Array]:
        predictor = variables.predictor(point)
        penalty = (lasso * jnp.abs(point) + ridge * point**2 / 2).sum()
        return point, predictor, likelihood.loss(predictor) + penalty

    def state_at(
        point: Array, predictor: Array, value: Array, barred: Array, steps: Array
    ) -> _State:
        local = likelihood.derivatives(predictor)
        slope = variables.products(local.residual) - ridge * point
        pull = jnp.where(point == 0, jnp.clip(slope, -lasso, lasso), lasso * jnp.sign(point))
        return _State(point, value, local, slope - pull, barred, steps)

    def step(state: _State) -> _State:
        point, descent = state.point, state.descent
        at_zero = (point == 0) & (lasso > 0)
        free = ~at_zero | ((jnp.abs(descent) > tolerance) & ~state.barred)
        direction = _newton_direction(variables, state.local, ridge, descent, free)
        sign = jnp.where(lasso > 0, jnp.sign(jnp.where(at_zero, descent, point)), 0)
        # A variable that would leave zero the wrong way spoils the step: solve again without it.
        wrong_way = at_zero & (direction * sign < 0)
        direction = jnp.where(wrong_way.any(), 0, direction)
        reach = ratio(jnp.abs(point), -direction * sign, jnp.inf)
        gain = (descent * direction).sum()

        def tried(length: Array) -> tuple[Array, ...]:
            return length, *evaluated(jnp.where(reach <= length, 0, point + length * direction))

        def shortened(trial: tuple[Array, ...]) -> tuple[Array, ...]:
            # The first length at which a variable reaches zero is never skipped.
            length, first_zero = trial[0], reach.min()
            return tried(jnp.maximum(length / 2, jnp.where(length > first_zero, first_zero, 0)))

        def is_refused(trial: tuple[Array, ...]) -> Array:
            enough = state.value * (1 + 8 * eps) - 1e-4 * trial[0] * gain
            return ~(trial[3] <= enough) & (trial[0] > _SHORTEST_STEP)

        _, point, predictor, value = jax.lax.while_loop(
            is_refused, shortened, tried(jnp.ones_like(gain))
        )
        barred = (state.barred | wrong_way) & wrong_way.any()
        return state_at(point, predictor, value, barred, state.steps + 1)

    def is_solved(state: _State) -> Array:
        return (jnp.abs(state.descent) <= tolerance).all()

    start = state_at(*evaluated(point), jnp.zeros(len(point), bool), jnp.asarray(0))
    end = jax.lax.while_loop(lambda s: ~is_solved(s) & (s.steps < _MOST_STEPS), step, start)
    return end.point, end.local.residual, is_solved(end)
