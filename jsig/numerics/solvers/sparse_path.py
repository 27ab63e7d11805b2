"""Elastic-net logistic regression along a falling penalty, with working sets and warm starts."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.active_set import Variables, solve_on
from jsig.numerics.solvers.likelihoods import Logistic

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

    def null_slopes(self, likelihood: Logistic) -> Float[Array, "rows p"]:
        """The size of the loss's gradient where only the intercepts are fitted."""
        nothing = jnp.zeros(likelihood.is_own.shape, self.values.dtype)
        return jnp.abs(self.products(likelihood.derivatives(nothing).residual))


class Path(NamedTuple):
    coefficients: Float[Array, "penalties rows p"]
    intercepts: Float[Array, "penalties rows"]  # beyond the likelihood's base
    converged: Bool[Array, " penalties"]
    reached: Bool[Array, " penalties"]  # False where the largest working set was too small


def set_sizes(n: int, p: int, rows: int, *, is_lasso: bool) -> tuple[int, ...]:
    """The sizes of working set to go through. Shapes are fixed, so each is compiled once.

    A lasso has at most n non-zero coefficients a class, apart from duplicated columns.
    """
    sizes = [_SMALLEST_SET, max(3 * n * rows // 2, 2 * _SMALLEST_SET) + 8 * rows]
    if not is_lasso:
        sizes.append(max(4 * n * rows, _CELLS_OF_LARGEST_SET // n))
    return tuple(sorted({min(max(size, 2 * rows), rows * (p + 1)) for size in sizes}))


def solve_path(
    design: Design, likelihood: Logistic, l1_share: Array, penalty: Array, sizes: tuple[int, ...]
) -> Path:
    """Minimise the loss plus `penalty * (l1_share * |b|_1 + (1 - l1_share) * |b|^2 / 2)`.

    The result has no axis of penalties. Under a `vmap` over the penalty alone, as in `tune`,
    all values are solved in one pass from the largest down.
    """
    path = _path_solver(sizes)((design, likelihood, l1_share), penalty[None])
    return jax.tree.map(lambda part: part[0], path)


@functools.cache
def _path_solver(sizes: tuple[int, ...]) -> jax.custom_batching.custom_vmap:
    # Under jit, the loops are traced once however many `vmap`s enclose them.
    solve = jax.custom_batching.custom_vmap(jax.jit(functools.partial(_follow, sizes)))

    @solve.def_vmap
    def over_lanes(count: int, batched: Any, problem: Any, penalties: Array) -> tuple[Path, Path]:
        everywhere = Path(True, True, True, True)  # type: ignore[arg-type]
        if not any(jax.tree.leaves(batched[0])):
            path = solve(problem, penalties.ravel())
            return jax.tree.map(lambda a: a.reshape(count, -1, *a.shape[1:]), path), everywhere

        def lane(index: Array) -> Path:
            own = jax.tree.map(lambda a, has: a[index] if has else a, [problem, penalties], batched)
            return solve(*own)

        return jax.lax.map(lane, jnp.arange(count)), everywhere

    return solve


class _Progress(NamedTuple):
    solved: Array  # how many of the penalties are done
    level: Array  # the last penalty whose conditions held over all features
    coefficients: Float[Array, " rows_times_p"]
    intercepts: Float[Array, " rows"]
    slopes: Float[Array, " rows_times_p"]  # the size of the loss's gradient
    sets: Array  # how many working sets were drawn
    path: Path


def _follow(sizes: tuple[int, ...], problem: Any, penalties: Array) -> Path:
    design, likelihood, l1_share = problem
    count, rows, width = len(penalties), len(likelihood.base), len(design.centre)
    zeros, unset = functools.partial(jnp.zeros, dtype=design.values.dtype), jnp.zeros(count, bool)
    slopes = design.null_slopes(likelihood).ravel()
    progress = _Progress(
        solved=jnp.asarray(0),
        level=slopes.max() / l1_share,
        coefficients=zeros(rows * width),
        intercepts=zeros(rows),
        slopes=slopes,
        sets=jnp.asarray(0),
        path=Path(zeros((count, rows, width)), zeros((count, rows)), unset, unset),
    )
    order = jnp.argsort(-penalties) if count > 1 else jnp.zeros(1, int)
    for size in sizes:
        # A set that is nearly full is redrawn at every step, so the next size takes over early.
        room = size if size == rows * (width + 1) else (size - rows) * 7 // 8

        def goes_on(progress: _Progress, room: int = room) -> Array:
            is_stuck = progress.sets >= _MOST_SETS_PER_PENALTY * (count + 10)
            fits = (progress.coefficients != 0).sum() < room
            return (progress.solved < count) & fits & ~is_stuck

        advance = functools.partial(_on_one_set, size, problem, penalties, order)
        progress = jax.lax.while_loop(goes_on, advance, progress)
    return progress.path


def _on_one_set(
    size: int, problem: Any, penalties: Array, order: Array, progress: _Progress
) -> _Progress:
    """Go down the path on the likeliest variables, until one outside them should enter."""
    design, likelihood, l1_share = problem
    rows, width, dtype = len(likelihood.base), len(design.centre), design.values.dtype
    priority = jnp.where(progress.coefficients != 0, jnp.inf, progress.slopes)
    members = jax.lax.top_k(priority, size - rows)[1]
    is_outside = jnp.ones(rows * width, bool).at[members].set(False)
    own_class, feature = jnp.divmod(members, width)
    columns = (design.values[:, feature] - design.centre[feature]) * design.factor[feature]
    columns = jnp.pad(columns.T, ((rows, 0), (0, 0)), constant_values=1)
    variables = Variables(
        jnp.where(likelihood.weight > 0, columns, 0),
        jnp.concatenate([jnp.arange(rows), own_class]) == jnp.arange(rows)[:, None],
    )
    is_penalized = (jnp.arange(size) >= rows).astype(dtype)
    spread = jnp.pad(design.spread[feature], (rows, 0), constant_values=1)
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
            ridge * is_penalized,
            jnp.maximum(slack * strictness, rounding),
        )
        slopes = jnp.abs(design.products(residual)).ravel()
        holds = ~converged | (jnp.where(is_outside, slopes, 0).max() <= lasso + slack)
        arrived = holds & ~(level > penalties[slot])
        coefficients = progress.coefficients.at[members].set(point[rows:], unique_indices=True)
        found = Path(coefficients.reshape(rows, width), point[:rows], converged, arrived)
        progress = progress._replace(
            solved=progress.solved + arrived,
            level=jnp.where(holds, level, progress.level),
            coefficients=coefficients,
            intercepts=point[:rows],
            slopes=slopes,
            path=jax.tree.map(lambda store, new: store.at[slot].set(new), progress.path, found),
        )
        return progress, point, holds

    def goes_on(state: tuple[_Progress, Array, Array]) -> Array:
        return state[2] & (state[0].solved < len(penalties))

    point = jnp.concatenate([progress.intercepts, progress.coefficients[members]])
    start = progress._replace(sets=progress.sets + 1), point, jnp.asarray(True)
    return jax.lax.while_loop(goes_on, descend, start)[0]
