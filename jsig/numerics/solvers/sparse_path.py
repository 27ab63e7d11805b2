"""Elastic-net regression along a falling penalty, with working sets and warm starts."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.active_set import Variables, solve_on
from jsig.numerics.solvers.newton import Likelihood

# Optimality conditions hold to this share of the penalty.
_TOLERANCE = {4: 1e-3, 8: 1e-6}
# Towards a distant penalty the path goes in steps of this ratio, or the warm start is lost.
_STEEPEST_FALL = 0.7
# Over a smaller step, the change in a solution is mostly the solver's tolerance.
_LEAST_FALL = 0.005
_SMALLEST_SET, _CELLS_OF_LARGEST_SET = 64, 2**22
_MOST_SETS_PER_PENALTY = 100
# One matrix product checks a stretch of the path against all features. It has this share of it.
_STRETCHES, _LONGEST_STRETCH = 6, 16


class Design(NamedTuple):
    """The matrix `(values - centre) * factor`, which is never formed."""

    values: Float[Array, "n p"]
    centre: Float[Array, " p"]
    factor: Float[Array, " p"]  # 0 leaves a column out
    spread: Float[Array, " p"]  # the standard deviation of each column

    def products(self, residual: Float[Array, "rows n"]) -> Float[Array, "rows p"]:
        total = residual.sum(axis=1, keepdims=True)
        return (matmul(residual, self.values) - total * self.centre) * self.factor

    def null_slopes(self, likelihood: Likelihood) -> Float[Array, "rows p"]:
        """The size of the loss's gradient where the predictor is 0."""
        nothing = jnp.zeros(likelihood[0].shape, self.values.dtype)
        return jnp.abs(self.products(likelihood.derivatives(nothing).residual))


class Task(NamedTuple):
    """A predictor of 0 must be the best that the unpenalised `terms` can do alone."""

    design: Design
    likelihood: Likelihood
    l1_share: Float[Array, ""]
    terms: Float[Array, "terms n"]  # the intercept first
    term_penalty: Float[Array, " terms"]
    most_used: Array | None = None  # the path ends at the first model with more features


class Path(NamedTuple):
    coefficients: Float[Array, "penalties rows p"]
    of_terms: Float[Array, "penalties rows terms"]  # beyond the likelihood's base
    predictor: Float[Array, "penalties rows n"]  # likewise; of held-out rows too
    penalty: Float[Array, " penalties"]  # more than was asked for, if the path ended before
    converged: Bool[Array, " penalties"]
    reached: Bool[Array, " penalties"]  # False where the largest working set was too small


def set_sizes(n: int, p: int, rows: int, terms: int, *, is_lasso: bool) -> tuple[int, ...]:
    """The sizes of working set to go through. Shapes are fixed, so each is compiled once.

    A lasso has at most n non-zero coefficients a class, apart from duplicated columns.
    """
    sizes = [_SMALLEST_SET, max(3 * n * rows // 2, 2 * _SMALLEST_SET) + 8 * rows]
    if not is_lasso:
        sizes.append(max(4 * n * rows, _CELLS_OF_LARGEST_SET // n))
    return tuple(
        sorted(
            {min(max(size, 2 * rows) + rows * (terms - 1), rows * (p + terms)) for size in sizes}
        )
    )


def solve_path(task: Task, penalty: Array, sizes: tuple[int, ...]) -> Path:
    """Minimise the loss plus `penalty * (l1_share * |b|_1 + (1 - l1_share) * |b|^2 / 2)`.

    The result has no axis of penalties. Under a `vmap` over the penalty alone, as in `tune`,
    all values are solved in one pass from the largest down.
    """
    path = _path_solver(sizes)(task, penalty[None])
    return jax.tree.map(lambda part: part[0], path)


@functools.cache
def _path_solver(sizes: tuple[int, ...]) -> jax.custom_batching.custom_vmap:
    # Under jit, the loops are traced once however many `vmap`s enclose them.
    solve = jax.custom_batching.custom_vmap(jax.jit(functools.partial(_follow, sizes)))

    @solve.def_vmap
    def over_lanes(count: int, batched: Any, task: Task, penalties: Array) -> tuple[Path, Path]:
        everywhere = Path(*[True] * len(Path._fields))  # type: ignore[arg-type]
        if not any(jax.tree.leaves(batched[0])):
            path = solve(task, penalties.ravel())
            return jax.tree.map(lambda a: a.reshape(count, -1, *a.shape[1:]), path), everywhere

        def lane(index: Array) -> Path:
            own = jax.tree.map(lambda a, has: a[index] if has else a, [task, penalties], batched)
            return solve(*own)

        return jax.lax.map(lane, jnp.arange(count)), everywhere

    return solve


class _Progress(NamedTuple):
    solved: Array  # how many of the penalties are done
    level: Array  # the last penalty whose conditions held over all features
    fitted_at: Array  # the penalty of the coefficients, which is lower if they failed there
    coefficients: Float[Array, " rows_times_terms_and_p"]  # the terms first
    velocity: Float[Array, " rows_times_terms_and_p"]  # as the penalty's logarithm falls
    slopes: Float[Array, " rows_times_p"]  # the size of the loss's gradient
    stretch: Array  # how many steps to risk before the next check
    sets: Array  # how many working sets were drawn
    has_ended: Array
    path: Path


def _follow(sizes: tuple[int, ...], task: Task, penalties: Array) -> Path:
    design, terms = task.design, len(task.terms)
    count, rows, (n, width) = len(penalties), len(task.likelihood.base), design.values.shape
    zeros, unset = functools.partial(jnp.zeros, dtype=design.values.dtype), jnp.zeros(count, bool)
    slopes = design.null_slopes(task.likelihood).ravel()
    level, longest = slopes.max() / task.l1_share, min(count // _STRETCHES + 1, _LONGEST_STRETCH)
    empty = zeros((count, rows * width)), zeros((count, rows, terms)), zeros((count, rows, n))
    progress = _Progress(
        solved=jnp.asarray(0),
        level=level,
        fitted_at=level,
        coefficients=zeros(rows * (terms + width)),
        velocity=zeros(rows * (terms + width)),
        slopes=slopes,
        stretch=jnp.asarray(longest),
        sets=jnp.asarray(0),
        has_ended=jnp.asarray(False),
        path=Path(*empty, zeros(count), unset, unset),
    )
    order = jnp.argsort(-penalties) if count > 1 else jnp.zeros(1, int)
    for size in sizes:
        # A set that is nearly full fails at every step, so the next size takes over early.
        room = size if size == rows * (width + terms) else (size - rows * terms) * 7 // 8

        def goes_on(progress: _Progress, room: int = room) -> Array:
            is_stuck = progress.sets >= _MOST_SETS_PER_PENALTY * (count + 10)
            fits = (progress.coefficients[rows * terms :] != 0).sum() < room
            return (progress.solved < count) & fits & ~is_stuck & ~progress.has_ended

        advance = functools.partial(_on_one_set, size, longest, task, penalties, order)
        progress = jax.lax.while_loop(goes_on, advance, progress)
    path = progress.path
    path = path._replace(coefficients=path.coefficients.reshape(count, rows, width))
    if task.most_used is None:
        return path
    # The penalties beyond the end share its model.
    is_beyond = progress.has_ended & ~path.reached
    source = jnp.where(is_beyond, order[progress.solved - 1], jnp.arange(count))
    return jax.tree.map(lambda part: part[source], path)


def _features_among(feature: Array, is_used: Array, rows: int) -> Array:
    """With several classes, a feature may have a coefficient in each."""
    if rows > 1:
        is_used &= ~jnp.tril((feature[:, None] == feature) & is_used, -1).any(axis=1)
    return is_used.sum()


class _Step(NamedTuple):
    """A solution on the working set alone."""

    point: Float[Array, " size"]
    velocity: Float[Array, " size"]
    residual: Float[Array, "rows n"]
    level: Array
    solved: Array  # counting this one, if it is at a penalty that was asked for
    converged: Array
    ends: Array


def _on_one_set(
    size: int, longest: int, task: Task, penalties: Array, order: Array, progress: _Progress
) -> _Progress:
    """Go some way down the path on the likeliest variables. Keep the steps that hold for all."""
    design, likelihood, l1_share = task[:3]
    rows, width, dtype = len(likelihood.base), len(design.centre), design.values.dtype
    free = rows * len(task.terms)
    priority = jnp.where(progress.coefficients[free:] != 0, jnp.inf, progress.slopes)
    members = jax.lax.top_k(priority, size - free)[1]
    places = jnp.concatenate([jnp.arange(free), free + members])
    own_class, feature = jnp.divmod(members, width)
    columns = (design.values[:, feature] - design.centre[feature]) * design.factor[feature]
    columns = jnp.concatenate([jnp.tile(task.terms, (rows, 1)), columns.T])
    own_class = jnp.concatenate([jnp.arange(free) // len(task.terms), own_class])
    every_row = Variables(columns, own_class == jnp.arange(rows)[:, None])
    variables = every_row._replace(columns=jnp.where(likelihood.weight > 0, columns, 0))
    is_penalized = (jnp.arange(size) >= free).astype(dtype)
    term_penalty = jnp.pad(jnp.tile(task.term_penalty, rows), (0, size - free))
    spread = jnp.pad(design.spread[feature], (free, 0), constant_values=1)
    # An intercept is held to the standard of the widest column.
    strictness = jnp.where(is_penalized, 1, ratio(1.0, design.spread.max()))
    rounding, tolerance = 16 * jnp.finfo(dtype).eps * spread, _TOLERANCE[dtype.itemsize]

    def descend(state: tuple[Any, ...]) -> tuple[Any, ...]:
        taken, above, last, steps = state
        wanted = penalties[order[last.solved]]
        level = jnp.maximum(wanted, _STEEPEST_FALL * above)
        lasso, ridge = level * l1_share, level * (1 - l1_share)
        # The path is nearly straight, so going on as before saves most of Newton's steps.
        fall = jnp.log(jnp.maximum(ratio(last.level, level), 1))
        guess = last.point + fall * last.velocity
        point, residual, converged = solve_on(
            variables,
            likelihood,
            jnp.where((guess * last.point > 0) | (is_penalized == 0), guess, 0),
            lasso * is_penalized,
            ridge * is_penalized + term_penalty,
            jnp.maximum(tolerance * lasso * strictness, rounding),
        )
        velocity = jnp.where(fall > 0, 0, last.velocity) + ratio(point - last.point, fall)
        velocity = jnp.where(converged & ((fall == 0) | (fall > _LEAST_FALL)), velocity, 0)
        ends = last.ends
        if task.most_used is not None:
            ends = _features_among(feature, point[free:] != 0, rows) > task.most_used
        solved = last.solved + (ends | ~(level > wanted))
        step = _Step(point, velocity, residual, level, solved, converged, ends)
        return taken + 1, level, step, jax.tree.map(lambda a, b: a.at[taken].set(b), steps, step)

    def goes_on(state: tuple[Any, ...]) -> Array:
        taken, _, last, _ = state
        return (taken < progress.stretch) & (last.solved < len(penalties)) & ~last.ends

    no = jnp.asarray(False)
    moving = progress.coefficients[places], progress.velocity[places]
    nothing = jnp.zeros((rows, columns.shape[1]), dtype)
    first = _Step(*moving, nothing, progress.fitted_at, progress.solved, no, no)
    blank = jax.tree.map(lambda part: jnp.zeros((longest, *part.shape), part.dtype), first)
    start = jnp.asarray(0), progress.level, first, blank
    taken, _, _, steps = jax.lax.while_loop(goes_on, descend, start)

    slopes = jnp.abs(design.products(steps.residual.reshape(longest * rows, -1)))
    slopes = slopes.reshape(longest, -1)
    is_outside = jnp.ones(rows * width, bool).at[members].set(False)
    steepest = jnp.where(is_outside, slopes, 0).max(axis=1)
    holds = ~steps.converged | (steepest <= steps.level * l1_share * (1 + tolerance))
    number = jnp.arange(longest)
    good = jnp.where(holds & (number < taken), longest, number).min()
    before = jnp.concatenate([progress.solved[None], steps.solved])
    has_arrived = (number < good) & (steps.solved > before[:-1])
    slots = jnp.where(has_arrived, order[before[:-1]], len(order))

    def stored(store: Array, new: Array) -> Array:
        return store.at[slots].set(new, mode="drop")

    path = progress.path
    of_terms = steps.point[:, :free].reshape(longest, rows, -1)
    others = of_terms, jax.vmap(every_row.predictor)(steps.point), steps.level, steps.converged
    coefficients = path.coefficients.at[slots[:, None], members]
    # The first step that failed shows which variables the next set needs.
    at = jnp.minimum(good, taken - 1)
    last = jax.tree.map(lambda part: part[at], steps)
    return _Progress(
        solved=before[good],
        level=jnp.concatenate([progress.level[None], steps.level])[good],
        fitted_at=last.level,
        coefficients=progress.coefficients.at[places].set(last.point, unique_indices=True),
        velocity=jnp.zeros_like(progress.velocity).at[places].set(last.velocity),
        slopes=slopes[at],
        stretch=jnp.where(good == taken, progress.stretch + 1, good + 1).clip(2, longest),
        sets=progress.sets + 1,
        has_ended=last.ends & (good == taken),
        path=Path(
            coefficients.set(steps.point[:, free:], mode="drop"),
            *map(stored, path[1:], (*others, has_arrived)),
        ),
    )
