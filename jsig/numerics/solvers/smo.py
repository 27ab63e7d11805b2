"""The dual of the soft-margin support vector machine, by sequential minimal optimisation."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.numerics.batching import as_one_path, on_cpu, one_lane_at_a_time
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.quantiles import rough_argmax
from jsig.numerics.solvers.implicit import constant, root, with_derivative
from jsig.numerics.solvers.interior_point import near_solution

# In units of the margin: where the steps stop, and what a recomputed gradient must confirm.
_TOLERANCE = {4: 1e-3, 8: 1e-10}  # libsvm's; and fine enough for finite differences
_CONFIRMED = 1e-2
_STEPS, _STEPS_PER_ROW = 100_000, 200


class Dual(NamedTuple):
    coefficients: Float[Array, " n"]
    bias: Float[Array, ""]
    converged: Bool[Array, ""]


def solve_dual(
    gram: Float[Array, "n n"], weight: Float[Array, " n"], cost: Array, finer: Array | None = None
) -> Dual:
    """Maximise `sign(weight) @ a - a @ gram @ a / 2` with `sum(a) = 0`.

    Each a lies between 0 and `cost * weight`. `weight` has the sign of each row's side; 0 leaves
    the row out. The decision values are `gram @ a + bias`. Under a `vmap` over the cost alone, a
    CPU starts each from the one below. `finer` tightens the tolerance, as far as rounding allows.
    """
    inputs = gram, weight, cost
    tolerance = jnp.asarray(_TOLERANCE[gram.dtype.itemsize], gram.dtype)
    if finer is not None:
        tolerance = jnp.clip(finer, 4 * jnp.finfo(gram.dtype).eps, tolerance).astype(gram.dtype)
    found = _solved(*constant(inputs), tolerance)
    return with_derivative(found, _as_optimum, found, inputs)


def _as_optimum(found: Dual, inputs: tuple[Array, Array, Array]) -> Dual:
    """Multipliers on a bound move with it, and the others keep their rows on the margin."""
    gram, bound = _live(*inputs[:2]), inputs[1] * inputs[2]
    can_rise, can_fall = _can_move(bound, found.coefficients)
    is_free, side = can_rise & can_fall, jnp.sign(bound)
    is_full = ~is_free & (2 * jnp.abs(found.coefficients) > jnp.abs(bound))
    held, unit = jnp.where(is_full, bound, 0), ratio(1.0, constant(gram.diagonal().max()))

    def spread(total: Array) -> Array:
        return is_free * ratio(total, is_free.sum(dtype=bound.dtype))

    def centred(values: Array) -> Array:
        return is_free * values - spread((is_free * values).sum())

    def multipliers(point: Array) -> Array:
        return held + centred(point) - spread(held.sum())

    def conditions(point: Array) -> Array:
        return centred(matmul(gram, multipliers(point)) - side) * unit + point - centred(point)

    a = multipliers(root(conditions, found.coefficients, len(bound)))
    bias, _ = _bias(side - matmul(gram, a), can_rise, can_fall)
    return Dual(a, bias, found.converged)


def _solved(gram: Array, weight: Array, cost: Array, tolerance: Array) -> Dual:
    if on_cpu():
        return _along_costs((gram, weight, tolerance), cost)
    # Lanes wait for the slowest, and a pair at a time can take a hundred times the usual steps.
    gram, bound = _live(gram, weight), cost * weight
    start = near_solution(gram, bound, max(_TOLERANCE[gram.dtype.itemsize] / 10, 1e-7))
    return _finished(gram, bound, _by_pairs(gram, bound, start, tolerance))


@as_one_path
@one_lane_at_a_time
def _along_costs(task: tuple[Array, Array, Array], costs: Array) -> Dual:
    gram, (_, weight, tolerance) = _live(*task[:2]), task

    def at_cost(last: tuple[Array, Array], cost: Array) -> tuple[Any, Dual]:
        (a, lower), bound = last, cost * weight
        # Multipliers on their bounds tend to stay there, and the others where they are.
        is_bounded = (jnp.abs(a) > 0.999 * lower * jnp.abs(weight)).sum() > (a != 0).sum() / 2
        a = jnp.clip(jnp.where(is_bounded, a / lower * cost, a), *_limits(bound))
        a = _by_pairs(gram, bound, a, tolerance)
        return (a, cost), _finished(gram, bound, a)

    order = costs.argsort() if len(costs) > 1 else jnp.zeros(1, int)
    _, duals = jax.lax.scan(at_cost, (jnp.zeros_like(weight), costs.min()), costs[order])
    places = (order == jnp.arange(len(order))[:, None]).argmax(axis=1)
    return jax.tree.map(lambda part: part[places], duals)


def _live(gram: Array, weight: Array) -> Array:
    return jnp.where((weight != 0)[:, None] & (weight != 0), gram, 0)


def _limits(bound: Array) -> tuple[Array, Array]:
    return jnp.minimum(bound, 0), jnp.maximum(bound, 0)


def _by_pairs(gram: Array, bound: Array, a: Array, tolerance: Array) -> Array:
    """Improve on `a`. Pairs are chosen by second-order gain (Fan, Chen and Lin 2005)."""
    (low, high), rows = _limits(bound), jnp.arange(len(bound))
    diagonal, limits = jnp.diagonal(gram), jnp.finfo(gram.dtype)
    flattest = limits.eps * diagonal.max() + limits.tiny**0.25

    def at(values: Array, index: Array) -> Array:
        # An unsigned index spares the slice its check for negative positions.
        return jax.lax.dynamic_index_in_dim(values, index.astype(jnp.uint32), keepdims=False)

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        a, slope, _, count = state
        i = rough_argmax(jnp.where(a < high, slope, -jnp.inf))
        # Only differences count. With the leaders near 0, three digits tell them apart.
        slope -= at(slope, i)
        lead = jnp.where((a > low) & at(a < high, i), jnp.maximum(-slope, 0), 0)
        curvature = jnp.maximum(at(diagonal, i) + diagonal - 2 * at(gram, i), flattest)
        j = rough_argmax(lead * lead / curvature)
        size = jnp.minimum(at(lead / curvature, j), jnp.minimum(at(high - a, i), at(a - low, j)))
        violation = jnp.where(a < high, slope, 0).clip(0) + lead
        a = jnp.clip(a + size * (rows == i) - size * (rows == j), low, high)
        is_open = (violation > tolerance).any()
        return a, slope - size * (at(gram, i) - at(gram, j)), is_open, count + 1

    start: Any = a, jnp.sign(bound) - matmul(gram, a), jnp.asarray(True), jnp.asarray(0)
    most = _STEPS + _STEPS_PER_ROW * len(rows)
    return jax.lax.while_loop(lambda state: state[2] & (state[3] < most), step, start)[0]


def _finished(gram: Array, bound: Array, a: Array) -> Dual:
    return Dual(a, *_bias(jnp.sign(bound) - matmul(gram, a), *_can_move(bound, a)))


def _can_move(bound: Array, a: Array) -> tuple[Array, Array]:
    """Up, and down."""
    (low, high), slack = _limits(bound), 64 * jnp.finfo(a.dtype).eps * jnp.abs(a).max()
    return a < high - slack, a > low + slack


def _bias(slope: Array, can_rise: Array, can_fall: Array) -> tuple[Array, Array]:
    """And whether the multipliers are optimal."""
    floor = jnp.where(can_rise, slope, -jnp.inf).max()
    ceiling = jnp.where(can_fall, slope, jnp.inf).min()
    # With no vector on the margin any bias between the two is optimal; libsvm takes the middle.
    middle = jnp.where(can_rise.any() & can_fall.any(), (floor + ceiling) / 2, 0)
    free = can_rise & can_fall
    bias = ratio(jnp.where(free, slope, 0).sum(), free.sum(dtype=slope.dtype), middle)
    return bias, floor - ceiling < _CONFIRMED
