"""The dual of the support vector machine by a primal-dual interior-point method (Mehrotra 1992).

It takes 10 to 20 steps whatever the cost and the rank, each of which factors an n x n matrix.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.descent import solve_factored

_MOST_STEPS, _SHARE_OF_THE_WAY = 50, 0.995


class _Point(NamedTuple):
    room: Float[Array, "2 n"]  # how far each multiplier is from 0, and from its bound
    price: Float[Array, "2 n"]  # of those two constraints, in units of the margin
    bias: Float[Array, ""]


def near_solution(
    gram: Float[Array, "n n"], bound: Float[Array, " n"], tolerance: float
) -> Float[Array, " n"]:
    """A feasible point for `smo.solve_dual`, with bounded multipliers exactly on their bounds."""
    live, side, width = bound != 0, jnp.sign(bound), jnp.abs(bound)
    diagonal, eps = jnp.diagonal(gram), jnp.finfo(gram.dtype).eps
    outward = jnp.array([[1], [-1]], gram.dtype)

    def gap(point: _Point) -> Array:
        return jnp.where(live, point.room * point.price, 0).sum()

    def step(state: tuple[_Point, Array, Array]) -> tuple[_Point, Array, Array]:
        (room, price, bias), _, count = state
        a = side * room[0]
        slope, stiffness = side - matmul(gram, a) - bias, (price / room).sum(axis=0)
        added = jnp.where(live, stiffness + 8 * eps * diagonal, 1)
        factor = jax.lax.linalg.cholesky(gram + jnp.diag(added), symmetrize_input=False)
        of_bias = solve_factored(factor, jnp.abs(side))

        def towards(aim: Array) -> tuple[_Point, Array]:
            """A point towards where `room * price` is `aim`, and the product of the moves."""
            pull = side * (outward * aim / room).sum(axis=0)
            change = solve_factored(factor, jnp.where(live, slope + pull, 0))
            shift = ratio(change.sum() + a.sum(), of_bias.sum())
            of_room = outward * side * (change - shift * of_bias)
            of_price = jnp.where(live, (aim - price * of_room) / room - price, 0)
            steepest = jnp.maximum(-of_room / room, -of_price / price).max()
            length = _SHARE_OF_THE_WAY / jnp.maximum(steepest, _SHARE_OF_THE_WAY)
            moved = room + length * of_room, price + length * of_price, bias + length * shift
            return _Point(*moved), of_room * of_price

        def corrected(last: tuple[_Point, Array], _: None) -> tuple[Any, None]:
            point, cross = towards(last[1])
            centre = (gap(point) / before) ** 3 * before / (2 * live.sum())
            return (point, centre - cross), None

        # First straight for the optimum. How far that gets sets the aim of the step that is taken.
        before, nothing = gap(state[0]), jnp.zeros_like(room)
        (new, _), _ = jax.lax.scan(corrected, (state[0], nothing), length=2)
        doubt = jnp.where(live, jnp.minimum(new.room * diagonal, new.price), 0).max()
        is_sound = jnp.isfinite(gap(new))
        new = jax.tree.map(lambda own, old: jnp.where(is_sound, own, old), new, state[0])
        return new, is_sound & (doubt > tolerance), count + 1

    half = jnp.broadcast_to(jnp.where(live, width / 2, 1), (2, len(bound)))
    largest = jnp.abs(side - matmul(gram, bound / 2)).max()
    start = _Point(half, jnp.full_like(half, 1 + largest), jnp.zeros((), gram.dtype))
    goes_on = (bound > 0).any() & (bound < 0).any()
    (room, price, _), _, _ = jax.lax.while_loop(
        lambda state: state[1] & (state[2] < _MOST_STEPS), step, (start, goes_on, jnp.asarray(0))
    )
    at_zero, at_bound = (room * diagonal < price) & (room <= room[::-1])
    a = jnp.where(at_zero, 0, jnp.where(at_bound, bound, side * room[0]))
    # What rounding to the bounds did to the sum is undone by the free ones, if they have room.
    excess = a.sum()
    spare = jnp.where(excess > 0, a - jnp.minimum(bound, 0), jnp.maximum(bound, 0) - a)
    of_free = jnp.where(at_zero | at_bound, 0, jnp.minimum(spare, jnp.abs(a)))
    spare = jnp.where(
        of_free.sum() >= jnp.abs(excess), of_free, jnp.where(side * excess > 0, spare, 0)
    )
    return a - excess * ratio(spare, spare.sum())
