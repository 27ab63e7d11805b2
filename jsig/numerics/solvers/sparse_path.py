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
_SMALLEST_SET, _CELLS_OF_LARGEST_SET = 64, 2**22
_MOST_SETS_PER_PENALTY = 100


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
        everywhere = Path(True, True, True, True, True)  # type: ignore[arg-type]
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
    coefficients: Float[Array, " rows_times_p"]
    of_terms: Float[Array, " rows_times_terms"]
    slopes: Float[Array, " rows_times_p"]  # the size of the loss's gradient
    sets: Array  # how many working sets were drawn
    has_ended: Array
    path: Path


def _follow(sizes: tuple[int, ...], task: Task, penalties: Array) -> Path:
    design, terms = task.design, len(task.terms)
    count, rows, width = len(penalties), len(task.likelihood.base), len(design.centre)
    zeros, unset = functools.partial(jnp.zeros, dtype=design.values.dtype), jnp.zeros(count, bool)
    slopes = design.null_slopes(task.likelihood).ravel()
    progress = _Progress(
        solved=jnp.asarray(0),
        level=slopes.max() / task.l1_share,
        coefficients=zeros(rows * width),
        of_terms=zeros(rows * terms),
        slopes=slopes,
        sets=jnp.asarray(0),
        has_ended=jnp.asarray(False),
        path=Path(
            zeros((count, rows, width)), zeros((count, rows, terms)), zeros(count), unset, unset
        ),
    )
    order = jnp.argsort(-penalties) if count > 1 else jnp.zeros(1, int)
    for size in sizes:
        # A set that is nearly full is redrawn at every step, so the next size takes over early.
        room = size if size == rows * (width + terms) else (size - rows * terms) * 7 // 8

        def goes_on(progress: _Progress, room: int = room) -> Array:
            is_stuck = progress.sets >= _MOST_SETS_PER_PENALTY * (count + 10)
            fits = (progress.coefficients != 0).sum() < room
            return (progress.solved < count) & fits & ~is_stuck & ~progress.has_ended

        advance = functools.partial(_on_one_set, size, task, penalties, order)
        progress = jax.lax.while_loop(goes_on, advance, progress)
    if task.most_used is None:
        return progress.path
    # The penalties beyond the end share its model.
    is_beyond = progress.has_ended & ~progress.path.reached
    last = order[progress.solved - 1]
    source = jnp.where(is_beyond, last, jnp.arange(count))
    return jax.tree.map(lambda part: part[source], progress.path)


def _features_among(feature: Array, is_used: Array, rows: int) -> Array:
    """With several classes, a feature may have a coefficient in each."""
    if rows > 1:
        is_used &= ~jnp.tril((feature[:, None] == feature) & is_used, -1).any(axis=1)
    return is_used.sum()


def _on_one_set(
    size: int, task: Task, penalties: Array, order: Array, progress: _Progress
) -> _Progress:
    """Go down the path on the likeliest variables, until one outside them should enter."""
    design, likelihood, l1_share = task[:3]
    rows, width, dtype = len(likelihood.base), len(design.centre), design.values.dtype
    free = len(progress.of_terms)
    priority = jnp.where(progress.coefficients != 0, jnp.inf, progress.slopes)
    members = jax.lax.top_k(priority, size - free)[1]
    is_outside = jnp.ones(rows * width, bool).at[members].set(False)
    own_class, feature = jnp.divmod(members, width)
    columns = (design.values[:, feature] - design.centre[feature]) * design.factor[feature]
    columns = jnp.concatenate([jnp.tile(task.terms, (rows, 1)), columns.T])
    own_class = jnp.concatenate([jnp.arange(free) // len(task.terms), own_class])
    variables = Variables(
        jnp.where(likelihood.weight > 0, columns, 0), own_class == jnp.arange(rows)[:, None]
    )
    is_penalized = (jnp.arange(size) >= free).astype(dtype)
    term_penalty = jnp.pad(jnp.tile(task.term_penalty, rows), (0, size - free))
    spread = jnp.pad(design.spread[feature], (free, 0), constant_values=1)
    # An intercept is held to the standard of the widest column.
    strictness = jnp.where(is_penalized, 1, ratio(1.0, design.spread.max()))
    rounding = 16 * jnp.finfo(dtype).eps * spread

    def descend(state: tuple[_Progress, Array, Array]) -> tuple[_Progress, Array, Array]:
        progress, point, _ = state
        slot = order[progress.solved]
        level = jnp.maximum(penalties[slot], _STEEPEST_FALL * progress.level)
        lasso, ridge = level * l1_share, level * (1 - l1_share)
        slack = _TOLERANCE[dtype.itemsize] * lasso
        point, residual, converged = solve_on(
            variables,
            likelihood,
            point,
            lasso * is_penalized,
            ridge * is_penalized + term_penalty,
            jnp.maximum(slack * strictness, rounding),
        )
        slopes = jnp.abs(design.products(residual)).ravel()
        holds = ~converged | (jnp.where(is_outside, slopes, 0).max() <= lasso + slack)
        ends = progress.has_ended
        if task.most_used is not None:
            ends = holds & (_features_among(feature, point[free:] != 0, rows) > task.most_used)
        arrived = ends | (holds & ~(level > penalties[slot]))
        coefficients = progress.coefficients.at[members].set(point[free:], unique_indices=True)
        by_class = coefficients.reshape(rows, width), point[:free].reshape(rows, -1)
        found = Path(*by_class, level, converged, arrived)
        progress = progress._replace(
            solved=progress.solved + arrived,
            level=jnp.where(holds, level, progress.level),
            coefficients=coefficients,
            of_terms=point[:free],
            slopes=slopes,
            has_ended=ends,
            path=jax.tree.map(lambda store, new: store.at[slot].set(new), progress.path, found),
        )
        return progress, point, holds & ~ends

    def goes_on(state: tuple[_Progress, Array, Array]) -> Array:
        return state[2] & (state[0].solved < len(penalties))

    point = jnp.concatenate([progress.of_terms, progress.coefficients[members]])
    start = progress._replace(sets=progress.sets + 1), point, jnp.asarray(True)
    return jax.lax.while_loop(goes_on, descend, start)[0]
