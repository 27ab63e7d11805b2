"""A stretch of the elastic net's path on a few variables, by Newton steps that stop at zero.

Trying a step, shortening it and moving on to the next penalty are passes of one loop. Lanes that
run side by side then wait for the longest stretch, and not for the slowest lane at every step.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.numerics.linalg import ratio
from jsig.numerics.solvers.active_set import Variables, newton_direction
from jsig.numerics.solvers.newton import Likelihood

# Optimality conditions hold to this share of the penalty.
TOLERANCE = {4: 1e-3, 8: 1e-6}
# Towards a distant penalty the path goes in steps of this ratio, or the warm start is lost.
_STEEPEST_FALL = 0.7
# Over a smaller step, the change in a solution is mostly the solver's tolerance.
_LEAST_FALL = 0.005
_HASTY_TRIALS, _MOST_TRIALS, _SHORTEST_STEP = 6, 2000, 1e-12
_MORE_DAMPING, _LESS_DAMPING, _MOST_DAMPING = 30, 0.5, 0.1


class Stops(NamedTuple):
    """Where a model is wanted: at the penalty, or sooner at the first with more features."""

    penalty: Float[Array, " *stops"]
    most_used: Float[Array, " *stops"] | None = None


class WorkingSet(NamedTuple):
    variables: Variables
    likelihood: Likelihood
    l1_share: Float[Array, ""]
    is_penalized: Bool[Array, " w"]
    term_penalty: Float[Array, " w"]  # of those that are not
    strictness: Float[Array, " w"]  # a factor for the tolerance
    is_unlikely: Bool[Array, " w"]  # if one of these enters, some outside the set are due to
    feature: Int[Array, " w"] | None  # numbered below w, if one may have a variable in each class

    def features_among(self, is_used: Bool[Array, " w"]) -> Array:
        if self.feature is not None:
            is_used = jnp.zeros_like(is_used).at[self.feature].max(is_used)
        return is_used.sum()


class Solved(NamedTuple):
    point: Float[Array, "*steps w"]
    velocity: Float[Array, "*steps w"]  # as the penalty's logarithm falls
    level: Float[Array, " *steps"]  # the penalty


class Stretch(NamedTuple):
    count: Array  # type: ignore[assignment]
    steps: Solved
    residual: Float[Array, "steps rows n"]
    converged: Bool[Array, " steps"]
    step_of_stop: Int[Array, " stops"]  # -1 if it was reached before, and `steps` if not yet


class _Search(NamedTuple):
    last: Solved
    level: Array
    point: Array
    value: Array
    slope: Array
    direction: Array
    gain: Array
    length: Array
    damping: Array
    barred: Array  # variables that may not leave zero in the next step
    trials: Array
    found: Stretch


def follow_stretch(
    room: int,
    own: WorkingSet,
    stops: Stops,
    is_reached: Array,
    start: Solved,
    above: Array,
) -> Stretch:
    """Solve at up to `room` penalties below `above`, for as long as the set seems to suffice."""
    variables, likelihood, dtype = own.variables, own.likelihood, start.point.dtype
    eps, tolerance = jnp.finfo(dtype).eps, TOLERANCE[dtype.itemsize]
    least_damping = 160 * eps  # copied columns, or more than rows, make the Hessian singular

    def next_level(step_of_stop: Array, above: Array) -> Array:
        wanted = jnp.where(step_of_stop == room, stops.penalty, 0).max()
        return jnp.maximum(wanted, _STEEPEST_FALL * above)

    def fall_to(level: Array, last: Solved) -> Array:
        return jnp.log(jnp.maximum(ratio(last.level, level), 1))

    def guess(level: Array, last: Solved) -> Array:
        # The path is nearly straight, so going on as before saves most of Newton's steps.
        return fall_to(level, last) * last.velocity

    def advance(search: _Search) -> _Search:
        last, level, point, value, before, direction, gain, length, damping = search[:-3]
        barred, trials, found = search[-3:]
        lasso = level * own.l1_share * own.is_penalized
        ridge = level * (1 - own.l1_share) * own.is_penalized + own.term_penalty
        reach = ratio(jnp.abs(point), -direction * jnp.sign(point) * own.is_penalized, jnp.inf)
        trial = jnp.where(reach <= length, 0, point + length * direction)
        predictor = variables.predictor(trial)
        tried = likelihood.loss(predictor) + (lasso * jnp.abs(trial) + ridge * trial**2 / 2).sum()
        local = likelihood.derivatives(predictor)
        slope = variables.products(local.residual) - ridge * trial
        # Where rounding hides the change in value, the slopes at both ends still show it.
        change = lasso * (jnp.abs(trial) - jnp.abs(point)) - (before + slope) / 2 * (trial - point)
        is_hidden = jnp.abs(tried - value) <= 16 * eps * jnp.abs(value)
        is_enough = jnp.where(is_hidden, change.sum() <= 0, tried <= value - 1e-4 * length * gain)
        is_taken = is_enough | ~(length > _SHORTEST_STEP) | (trials == 0)

        at_zero = (trial == 0) & own.is_penalized
        descent = slope - jnp.where(
            at_zero, jnp.clip(slope, -lasso, lasso), lasso * jnp.sign(trial)
        )
        allowed = jnp.maximum(
            tolerance * level * own.l1_share * own.strictness, 16 * eps * variables.spread
        )
        is_off = ~(jnp.abs(descent) <= allowed)
        converged = ~is_off.any()
        is_done = is_taken & (converged | (trials >= _MOST_TRIALS) | jnp.isnan(tried))

        free = (~at_zero | (is_off & ~barred)) & is_taken & ~is_done
        # Variables enter and leave at first, which would waste an exact step.
        accuracy = jnp.clip(0.4 * 0.8 ** (trials - _HASTY_TRIALS), 0.01, 0.4).astype(dtype)
        # Near copies of a column send Newton's step far beyond zero, so damp it after a short one.
        factor = jnp.where(length < 1, _MORE_DAMPING, jnp.where(gain > 0, _LESS_DAMPING, 1))
        damping *= jnp.where(is_taken & (trials > 0), factor, 1)
        damping = damping.clip(least_damping, _MOST_DAMPING)
        newton = newton_direction(variables, local, ridge, descent, free, accuracy, damping)
        # A variable that would leave zero the wrong way stays there, for the next step too.
        # The rest of the step is usually good without it. Where progress is slow, solve anew.
        wrong_way = at_zero & (newton * descent < 0)
        newton = jnp.where(wrong_way | (wrong_way.any() & (trials > _HASTY_TRIALS)), 0, newton)
        # The first length at which a variable reaches zero is never skipped.
        parabola = ratio(gain * length, 2 * (tried - value + gain * length)).clip(0.1, 0.5)
        shorter = jnp.maximum(length * parabola, jnp.where(length > reach.min(), reach.min(), 0))

        fall = fall_to(level, last)
        velocity = jnp.where(fall > 0, 0, last.velocity) + ratio(trial - last.point, fall)
        is_moving = converged & ((fall == 0) | (fall > _LEAST_FALL)) & ~at_zero
        solved = Solved(trial, jnp.where(is_moving, velocity, 0), level)
        has_arrived = ~(level > stops.penalty)
        if stops.most_used is not None:
            has_arrived |= own.features_among(own.is_penalized & ~at_zero) > stops.most_used
        is_new = is_done & has_arrived & (found.step_of_stop == room)
        step_of_stop = jnp.where(is_new, found.count, found.step_of_stop)
        # Until a level is done, each pass overwrites the record of the one before.
        steps, residuals, flags = jax.tree.map(
            lambda store, new: jax.lax.dynamic_update_index_in_dim(
                store, new, found.count.astype(jnp.uint32), 0
            ),
            found[1:4],
            (solved, local.residual, converged),
        )
        level = jnp.where(is_done, next_level(step_of_stop, level), level)
        direction = jnp.where(is_done, guess(level, solved), jnp.where(is_taken, newton, direction))
        return _Search(
            last=jax.tree.map(lambda new, old: jnp.where(is_done, new, old), solved, last),
            level=level,
            point=jnp.where(is_taken, trial, point),
            value=jnp.where(is_taken, tried, value),
            slope=jnp.where(is_taken, slope, before),
            direction=direction,
            gain=jnp.where(is_taken, (descent * newton).sum(), gain),
            length=jnp.where(is_taken, 1, shorter),
            damping=damping,
            barred=jnp.where(is_taken, (barred | wrong_way) & wrong_way.any(), barred),
            trials=jnp.where(is_done, 0, trials + 1),
            found=Stretch(found.count + is_done, steps, residuals, flags, step_of_stop),
        )

    def goes_on(search: _Search) -> Array:
        is_outgrown = (own.is_unlikely & (start.point == 0) & (search.last.point != 0)).any()
        return (
            (search.found.count < room) & (search.found.step_of_stop == room).any() & ~is_outgrown
        )

    step_of_stop, zero = jnp.where(is_reached, -1, room), jnp.zeros((), dtype)
    blank = jax.tree.map(lambda part: jnp.zeros((room, *part.shape), dtype), start)
    residual = jnp.zeros((room, *likelihood[0].shape), dtype)
    level = next_level(step_of_stop, above)
    search = _Search(
        last=start,
        level=level,
        point=start.point,
        value=zero,
        slope=jnp.zeros_like(start.point),
        direction=guess(level, start),
        gain=zero,
        length=zero + 1,
        damping=zero + least_damping,
        barred=jnp.zeros(len(start.point), bool),
        trials=jnp.asarray(0),
        found=Stretch(jnp.asarray(0), blank, residual, jnp.zeros(room, bool), step_of_stop),
    )
    return jax.lax.while_loop(goes_on, advance, search).found
