"""The posterior mode of probit regression under a Laplacian prior, by accelerated EM.

The objective is F = -sum_i w_i log Phi(s_i f_i) + penalty |beta|_1. Figueiredo's EM step (2003) is
a ridge regression with prior variances |beta_j| / penalty. Alone it takes thousands of steps, and
no coefficient ever reaches 0 or leaves it. Three changes keep its form and cure that:

- Rows are weighted by the likelihood's curvature, where EM uses its upper bound, 1.
- The penalty in the variance gives way to the distance from optimality, |penalty - slope_j| / 2,
  so the step tends to Newton's where beta_j stays, and takes it past 0 where it is leaving.
- A coefficient that crosses 0 stops there, and one at 0 restarts if its slope exceeds the penalty.

Steps are halved until F does not rise. They act on a working set, and the optimality conditions
are checked over all columns.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.quantiles import top_indices
from jsig.numerics.solvers.descent import backtrack, ridge_step, slot_counts
from jsig.numerics.solvers.normal_tails import log_cdf, slope_and_curvature

MOST_STEPS = 1000
_FEWEST_SLOTS = 32
_STEPS_ON_A_WORKING_SET = 10
# Where rounding stops all progress, no coefficient may promise to lower F by more than this share.
_NEGLIGIBLE_GAIN = 1e-5


class SparseFit(NamedTuple):
    coefficients: Float[Array, " p"]
    intercept: Array
    converged: Bool[Array, ""]


class _State(NamedTuple):
    coefficients: Float[Array, " m"]
    intercept: Array
    latent: Float[Array, " n"]


class _Progress(NamedTuple):
    state: _State
    value: Array
    violation: Array  # of the optimality conditions, as a share of the penalty
    steps: Array
    is_stuck: Array


class _Posterior(NamedTuple):
    signs: Float[Array, " n"]
    weight: Float[Array, " n"]
    penalty: Array

    def value(self, state: _State) -> Array:
        fit = matmul(self.weight, log_cdf(self.signs * state.latent))
        return self.penalty * jnp.abs(state.coefficients).sum() - fit

    def expect(self, state: _State) -> tuple[Array, Array]:
        """The E-step: each row's expected residual, and its weight."""
        slope, curvature = slope_and_curvature(self.signs * state.latent)
        return self.weight * self.signs * slope, self.weight * jnp.maximum(curvature, 1e-8)

    def pull(self, coefficients: Array, slope: Array) -> Array:
        """The direction of steepest descent of F, which is 0 at the optimum."""
        at_zero = jnp.clip(slope, -self.penalty, self.penalty)
        return slope - jnp.where(coefficients == 0, at_zero, self.penalty * jnp.sign(coefficients))

    def violation(self, pull: Array, residual: Array) -> Array:
        return jnp.maximum(jnp.abs(pull).max(), jnp.abs(residual.sum())) / self.penalty


def solve_sparse_probit(
    columns: Float[Array, "p n"],
    signs: Float[Array, " n"],
    weight: Float[Array, " n"],
    penalty: Array,
    most_steps: Array | int = MOST_STEPS,
) -> SparseFit:
    """Minimise F for the latent f = intercept + coefficients @ columns. `signs` are 1 or -1."""
    width, rows = columns.shape
    posterior = _Posterior(signs, weight, penalty)
    zero = jnp.zeros((), columns.dtype)
    state = _State(jnp.zeros(width, columns.dtype), zero, jnp.zeros(rows, columns.dtype))
    progress = _Progress(state, posterior.value(state), zero + jnp.inf, jnp.int32(0), zero > 0)
    slope = matmul(columns, posterior.expect(state)[0])
    # An optimum has fewer coefficients than rows, so the last size has room to spare.
    counts = slot_counts(min(width, rows + rows // 2 + 8), _FEWEST_SLOTS)
    for slots in counts:
        room = width if slots == counts[-1] else 0.8 * slots
        progress, slope = _descend(columns, posterior, progress, slope, slots, room, most_steps)
    state = progress.state
    curvature = matmul(columns**2, posterior.expect(state)[1])
    gain = ratio(posterior.pull(state.coefficients, slope) ** 2, 2 * curvature).max()
    is_close = (progress.steps < most_steps) & (gain <= _NEGLIGIBLE_GAIN * progress.value)
    return SparseFit(state.coefficients, state.intercept, (progress.violation <= 1e-3) | is_close)


def _is_unfinished(progress: _Progress, most_steps: Array | int) -> Array:
    tolerance = 1e-7 if progress.value.dtype == jnp.float64 else 3e-4
    return (progress.violation > tolerance) & (progress.steps < most_steps) & ~progress.is_stuck


def _descend(
    columns: Array,
    posterior: _Posterior,
    progress: _Progress,
    slope: Array,
    slots: int,
    room: float,
    most_steps: Array | int,
) -> tuple[_Progress, Array]:
    """Work on sets of `slots` columns until done, or until more than `room` are in use."""

    def one_set(carry: tuple[_Progress, Array]) -> tuple[_Progress, Array]:
        before, slope = carry
        coefficients = before.state.coefficients
        chosen = top_indices(jnp.where(coefficients != 0, jnp.inf, jnp.abs(slope)), slots)
        own, limit = (
            columns[chosen],
            jnp.minimum(before.steps + _STEPS_ON_A_WORKING_SET, most_steps),
        )
        after = jax.lax.while_loop(
            lambda progress: _is_unfinished(progress, limit),
            lambda progress: _step(own, posterior, progress),
            before._replace(state=before.state._replace(coefficients=coefficients[chosen])),
        )
        coefficients = coefficients.at[chosen].set(after.state.coefficients)
        residual, _ = posterior.expect(after.state)
        slope = matmul(columns, residual)
        violation = posterior.violation(posterior.pull(coefficients, slope), residual)
        is_stuck = (after.value >= before.value) & (violation >= before.violation)
        state = after.state._replace(coefficients=coefficients)
        return _Progress(state, after.value, violation, after.steps, is_stuck), slope

    def goes_on(carry: tuple[_Progress, Array]) -> Array:
        progress = carry[0]
        return _is_unfinished(progress, most_steps) & (
            (progress.state.coefficients != 0).sum() <= room
        )

    return jax.lax.while_loop(goes_on, one_set, (progress, slope))


def _step(columns: Array, posterior: _Posterior, progress: _Progress) -> _Progress:
    state, penalty = progress.state, posterior.penalty
    residual, weight = posterior.expect(state)
    # Centring leaves the intercept free of the prior.
    means = matmul(columns, weight) / weight.sum()
    centred = columns - means[:, None]
    pull = posterior.pull(state.coefficients, matmul(centred, residual))
    violation = posterior.violation(pull, residual)

    side = jnp.sign(jnp.where(state.coefficients == 0, pull, state.coefficients))
    curvature = matmul(centred**2, weight)
    size = jnp.maximum(jnp.abs(state.coefficients), ratio(jnp.maximum(side * pull, 0), curvature))
    damping = jnp.maximum(jnp.abs(pull) / 2, penalty * jnp.minimum(violation, 1) / 1000)
    # Past this bound, rounding would swamp the prior's part of the system.
    eps = jnp.finfo(columns.dtype).eps
    largest = ratio(0.1 / eps, curvature)
    step = ridge_step(centred, weight, jnp.minimum(ratio(size, damping), largest), pull)

    def trial(share: Array) -> tuple[_State, Array]:
        moved = state.coefficients + share * step
        moved = jnp.where(moved * side > 0, moved, 0)
        change, shift = moved - state.coefficients, share * residual.sum() / weight.sum()
        intercept = state.intercept + shift - matmul(means, change)
        found = _State(moved, intercept, state.latent + shift + matmul(change, centred))
        return found, posterior.value(found)

    state, value = backtrack(trial, state, progress.value, 2 * eps * progress.value)
    return _Progress(state, value, violation, progress.steps + 1, progress.is_stuck)
