"""Newton's method for a smooth loss of linear predictors with a quadratic penalty."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.numerics.batching import repeat_while
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.cox import Cox
from jsig.numerics.solvers.likelihoods import Logistic, Probit, Squares

# A predictor p stands for the score `(p + base) * unit`.
Likelihood = Logistic | Squares | Cox

_MOST_STEPS, _MOST_HALVINGS, _MOST_CONJUGATE_STEPS = 100, 40, 200
# The last step's predicted gain, relative to the objective. That step is still taken.
_TOLERANCE = {4: 1e-5, 8: 1e-10}
# Near an optimum steps vanish. Towards one at infinity each still moves a predictor this far.
_STILL_MOVING = 0.1


class Solution(NamedTuple):
    coefficients: Float[Array, "rows r"]
    converged: Bool[Array, ""]
    unbounded: Bool[Array, ""]  # the loss keeps falling along some direction


def conjugate_gradients(
    times: Callable[[Array], Array], target: Array, diagonal: Array, tolerance: Array | float
) -> Array:
    """Solve `times(x) = target` to a relative tolerance. Where `diagonal` is 0, so is x.

    The matrix may be singular: stopping early still leaves a direction of descent.
    """
    inverse = ratio(1.0, diagonal)
    first = (inverse * target**2).sum()

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        found, residual, direction, size, count = state
        image = times(direction)
        length = ratio(size, (direction * image).sum())
        residual = residual - length * image
        new_size = (inverse * residual**2).sum() * (length > 0)
        turned = inverse * residual + ratio(new_size, size) * direction
        return found + length * direction, residual, turned, new_size, count + 1

    def goes_on(state: tuple[Array, ...]) -> Array:
        return (state[3] > tolerance**2 * first) & (state[4] < _MOST_CONJUGATE_STEPS)

    start: Any = jnp.zeros_like(target), target, inverse * target, first, jnp.asarray(0)
    return repeat_while(goes_on, step, start)[0]


def summed(point: Array, indices: Float[Array, "m rows n"]) -> Float[Array, "rows n"]:
    return (point[0, -len(indices) :, None, None] * indices).sum(axis=0)


def minimise(
    likelihood: Likelihood | Probit,
    design: Float[Array, "r n"],
    penalty: Float[Array, " r"],
    *,
    accuracy: float,
    indices: Float[Array, "m rows n"] | None = None,
) -> Solution:
    """Minimise `likelihood.loss(b @ design) + sum(penalty * b**2) / 2`.

    Each step is solved to the relative `accuracy` by conjugate gradients, which need few steps
    if the rows of `design` are orthogonal. All is matrix products, so under `vmap` a hundred
    penalties cost little more than one.

    `indices` are added to the predictor, times the last coefficients of the first row.
    """
    design = jnp.where(likelihood.weight > 0, design, 0)
    eps, tolerance = jnp.finfo(design.dtype).eps, _TOLERANCE[design.dtype.itemsize]
    # Without a penalty the objective may fall to 0, so gains are judged on an absolute scale.
    least_scale = jnp.where((penalty > 0).any(), 0, 0.1)

    if indices is not None:
        indices = jnp.where(likelihood.weight > 0, indices, 0)

    def predicted(point: Array) -> Array:
        own = matmul(point, design)
        return own if indices is None else own + summed(point, indices)

    def products(per_row: Array, power: int = 1) -> Array:
        own = matmul(per_row, design.T**power)
        if indices is None:
            return own
        return own.at[0, -len(indices) :].add((per_row * indices**power).sum(axis=(1, 2)))

    def objective(point: Array, predictor: Array) -> Array:
        return likelihood.loss(predictor) + (penalty * point**2).sum() / 2

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        point, predictor, value, _, _, count = state
        local = likelihood.derivatives(predictor)
        descent = products(local.residual) - penalty * point
        diagonal = products(local.curvature, 2) + penalty
        # Adding one number to every class's intercept changes nothing, so the step is damped.
        damped = penalty + 16 * eps * diagonal

        def times(change: Array) -> Array:
            return products(local.hessian_times(predicted(change))) + damped * change

        direction = conjugate_gradients(times, descent, diagonal, accuracy)
        change, gain = predicted(direction), (descent * direction).sum()

        def halved(trial: tuple[Array, Array]) -> tuple[Array, Array]:
            length = trial[0] / 2
            return length, objective(point + length * direction, predictor + length * change)

        def is_refused(trial: tuple[Array, Array]) -> Array:
            enough = value * (1 + 16 * eps) - 1e-4 * trial[0] * gain
            return ~(trial[1] <= enough) & (trial[0] > 0.5**_MOST_HALVINGS)

        length, new = repeat_while(is_refused, halved, (jnp.full_like(gain, 2), gain + jnp.inf))
        done = gain <= tolerance * jnp.maximum(value, least_scale)
        moved = jnp.abs(change).max()
        return point + length * direction, predictor + length * change, new, moved, done, count + 1

    def goes_on(state: tuple[Array, ...]) -> Array:
        return ~state[4] & (state[5] < _MOST_STEPS)

    predictor = jnp.zeros(likelihood[0].shape, design.dtype)
    point = jnp.zeros((len(predictor), len(design)), design.dtype)
    value = objective(point, predictor)
    start: Any = point, predictor, value, value, jnp.asarray(False), jnp.asarray(0)
    point, _, _, moved, done, _ = jax.lax.while_loop(goes_on, step, start)
    return Solution(point, done, moved > _STILL_MOVING)
