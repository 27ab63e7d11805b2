"""Elastic-net regression along a falling penalty, with working sets and warm starts."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jsig.numerics.batching import as_one_path, one_lane_at_a_time
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.active_set import Variables
from jsig.numerics.solvers.newton import Likelihood
from jsig.numerics.solvers.stretch import (
    TOLERANCE,
    Solved,
    Stops,
    Stretch,
    WorkingSet,
    follow_stretch,
)

_SMALLEST_SET, _CELLS_OF_LARGEST_SET = 128, 2**22
_MOST_SETS_PER_STOP = 100
# One matrix product checks this many steps against all features. A fine path has more between.
_CHECKED, _STRETCH_OF_FINE_PATH, _STOPS_OF_FINE_PATH = 6, 26, 50


class Design(NamedTuple):
    """The matrix `(values - centre) * factor`, which is never formed."""

    values: Float[Array, "n p"]
    centre: Float[Array, " p"]  # the mean under the likelihood's weights
    factor: Float[Array, " p"]  # 0 leaves a column out
    spread: Float[Array, " p"]  # the standard deviation of each column

    def null_slopes(self, likelihood: Likelihood) -> Float[Array, "rows p"]:
        """The size of the loss's gradient where the predictor is 0."""
        nothing = jnp.zeros(likelihood[0].shape, self.values.dtype)
        residual = _centred(likelihood.derivatives(nothing).residual, likelihood)
        return jnp.abs(matmul(residual, self.values) * self.factor)


def _centred(residual: Float[Array, "... n"], likelihood: Likelihood) -> Float[Array, "... n"]:
    """Its product with a column is that of `residual` with the column less its mean."""
    return residual - residual.sum(axis=-1, keepdims=True) * likelihood.weight


class Task(NamedTuple):
    """A predictor of 0 must be the best that the unpenalised `terms` can do alone."""

    design: Design
    likelihood: Likelihood
    l1_share: Float[Array, ""]
    terms: Float[Array, "terms n"]  # the intercept first
    term_penalty: Float[Array, " terms"]


class Path(NamedTuple):
    places: Int[Array, "stops size"]  # row * p + feature
    coefficients: Float[Array, "stops size"]
    of_terms: Float[Array, "stops rows terms"]  # beyond the likelihood's base
    predictor: Float[Array, "stops rows n"]  # likewise; of held-out rows too
    penalty: Float[Array, " stops"]  # more than was asked for, if the features stopped it before
    converged: Bool[Array, " stops"]
    reached: Bool[Array, " stops"]  # False where the largest working set was too small

    def widened(self, size: int) -> Path:
        more = (0, 0), (0, size - self.places.shape[1])
        return self._replace(
            places=jnp.pad(self.places, more), coefficients=jnp.pad(self.coefficients, more)
        )


def set_sizes(n: int, p: int, rows: int, *, is_lasso: bool) -> tuple[int, ...]:
    """The sizes of working set to go through. Shapes are fixed, so each is compiled once.

    A lasso has at most n non-zero coefficients a class, apart from duplicated columns.
    """
    each = min(3 * n // 2, 7 * n // 6 + _SMALLEST_SET)
    sizes = [max(each * rows, _SMALLEST_SET) + 8 * rows]
    if not is_lasso:
        sizes = [2 * sizes[0], max(4 * n * rows, _CELLS_OF_LARGEST_SET // n)]
    return tuple(sorted({min(size, rows * p) for size in sizes}))


def solve_path(task: Task, stop: Stops, sizes: tuple[int, ...]) -> Path:
    """Minimise the loss plus `penalty * (l1_share * |b|_1 + (1 - l1_share) * |b|^2 / 2)`.

    The result has no axis of stops. Under a `vmap` over the stop alone, as in `tune`, all are
    solved in one pass from the largest penalty down.
    """
    return _path_solver(sizes)(task, stop)


@functools.cache
def _path_solver(sizes: tuple[int, ...]) -> Callable[..., Path]:
    return as_one_path(functools.partial(_follow, sizes))


class _Progress(NamedTuple):
    level: Array  # the last penalty whose conditions held over all features
    last: Solved  # of the terms, then of all features. Its level is lower if they failed there
    slopes: Float[Array, " rows_times_p"]  # the size of the loss's gradient
    sets: Array  # how many working sets were drawn
    path: Path


def _follow(sizes: tuple[int, ...], task: Task, stops: Stops) -> Path:
    slopes = task.design.null_slopes(task.likelihood)
    count, (rows, width), (terms, n) = len(stops.penalty), slopes.shape, task.terms.shape
    zeros, unset = functools.partial(jnp.zeros, dtype=slopes.dtype), jnp.zeros(count, bool)
    level, still = slopes.max() / task.l1_share, zeros(rows * (terms + width))
    room = _CHECKED if count < _STOPS_OF_FINE_PATH else _STRETCH_OF_FINE_PATH
    empty = map(zeros, [(count, 0), (count, rows, terms), (count, rows, n), count])
    path = Path._make([jnp.zeros((count, 0), jnp.int32), *empty, unset, unset])
    start = Solved(still, still, level), slopes.ravel(), jnp.asarray(0)
    progress = _Progress(level, *start, path)
    by_feature = task.design.values.T  # so that gathering a feature reads one run of memory
    for size in sizes:
        # A set that is nearly full fails at every step, so the next size takes over early.
        most = size if size == rows * width else int(size * (0.875 if size == sizes[-1] else 0.75))

        def goes_on(progress: _Progress, most: int = most) -> Array:
            is_stuck = progress.sets >= _MOST_SETS_PER_STOP * (count + 10)
            fits = (progress.last.point[rows * terms :] != 0).sum() <= most
            return ~progress.path.reached.all() & fits & ~is_stuck

        advance = functools.partial(_on_one_set, size, room, task, by_feature, stops)
        progress = progress._replace(path=progress.path.widened(size))
        progress = jax.lax.while_loop(goes_on, advance, progress)
    return progress.path


def _solved_on(
    room: int, task: Task, by_feature: Array, members: Array, *where: Any
) -> tuple[Stretch, Float[Array, "steps rows n"]]:
    """A stretch on the terms of each class and `members`, and its predictors of every row."""
    design, likelihood, rows = task.design, task.likelihood, len(task.likelihood.base)
    free, (own_class, feature) = rows * len(task.terms), jnp.divmod(members, len(by_feature))
    columns = (by_feature[feature] - design.centre[feature, None]) * design.factor[feature, None]
    own_class = jnp.concatenate([jnp.arange(free) // len(task.terms), own_class])
    every_row = Variables(
        columns=jnp.concatenate([jnp.tile(task.terms, (rows, 1)), columns]),
        of_class=own_class == jnp.arange(rows)[:, None],
        spread=jnp.pad(design.spread[feature], (free, 0), constant_values=1),
    )
    is_penalized = jnp.arange(len(own_class)) >= free
    is_part = len(members) < rows * len(by_feature)
    numbers = jnp.zeros(len(by_feature), int).at[feature].set(jnp.arange(len(members)))
    own = WorkingSet(
        variables=every_row._replace(
            columns=jnp.where(likelihood.weight > 0, every_row.columns, 0)
        ),
        likelihood=likelihood,
        l1_share=task.l1_share,
        is_penalized=is_penalized,
        term_penalty=jnp.pad(jnp.tile(task.term_penalty, rows), (0, len(members))),
        # An intercept is held to the standard of the widest column.
        strictness=jnp.where(is_penalized, 1, ratio(1.0, design.spread.max())),
        is_unlikely=(jnp.arange(len(own_class)) > free + 0.75 * len(members)) & is_part,
        feature=jnp.pad(numbers[feature], (free, 0)) if rows > 1 else None,
    )
    stretch = follow_stretch(room, own, *where)
    return stretch, jax.vmap(every_row.predictor)(stretch.steps.point)


def _on_one_set(
    size: int, room: int, task: Task, by_feature: Array, stops: Stops, progress: _Progress
) -> _Progress:
    """Go some way down the path on the likeliest variables. Keep the steps that hold for all."""
    path, (point, velocity, fitted_at) = progress.path, progress.last
    free = path.of_terms[0].size
    members = jnp.arange(size, dtype=jnp.int32)
    if size < len(progress.slopes):
        members = jax.lax.top_k(jnp.where(point[free:] != 0, jnp.inf, progress.slopes), size)[1]
    places = jnp.concatenate([jnp.arange(free), free + members])
    start = Solved(point[places], velocity[places], fitted_at)
    where = stops, path.reached, start, progress.level
    solve = one_lane_at_a_time(functools.partial(_solved_on, room))
    stretch, predictor = solve(task, by_feature, members, *where)
    taken, steps, _, converged, step_of_stop = stretch
    good, slopes = _checked(task, members, stretch)

    is_new = (step_of_stop >= 0) & (step_of_stop < good)
    of_steps = Path(
        places=jnp.broadcast_to(members, (room, size)),
        coefficients=steps.point[:, free:],
        of_terms=steps.point[:, :free].reshape(room, *path.of_terms.shape[1:]),
        predictor=predictor,
        penalty=steps.level,
        converged=converged,
        reached=jnp.ones(room, bool),
    )

    def stored(store: Array, new: Array) -> Array:
        new = new.at[step_of_stop].get(mode="clip", wrap_negative_indices=False)
        return jnp.where(is_new.reshape(-1, *[1] * (new.ndim - 1)), new, store)

    # The first step that failed shows which variables the next set needs.
    last = jax.tree.map(lambda part: part[jnp.minimum(good, taken - 1)], steps)
    return _Progress(
        level=jnp.concatenate([progress.level[None], steps.level])[good],
        last=Solved(
            point.at[places].set(last.point, unique_indices=True),
            velocity.at[places].set(last.velocity, unique_indices=True),
            last.level,
        ),
        slopes=slopes,
        sets=progress.sets + 1,
        path=jax.tree.map(stored, path, of_steps),
    )


def _checked(
    task: Task, members: Array, stretch: Stretch
) -> tuple[Array, Float[Array, " rows_times_p"]]:
    """How many steps hold for the features outside the set too, and the slopes just after those.

    Between two checked steps a residual is a blend of theirs plus a small remainder. By the
    Cauchy-Schwarz inequality that moves no slope further than `slack`, which both must then spare.
    """
    level, last = stretch.steps.level, stretch.count - 1
    residual, steps = _centred(stretch.residual, task.likelihood), jnp.arange(len(level))
    checked = jnp.arange(_CHECKED) * last // (_CHECKED - 1)
    before = jnp.concatenate([jnp.array([-1]), checked[:-1]])
    slack = jnp.zeros(_CHECKED, level.dtype)
    if len(level) > _CHECKED:
        gap = (steps[:, None] > checked[:-1]).sum(axis=1)
        above, below = before[gap].clip(0), checked[gap]
        share = ratio(level - level[below], level[above] - level[below])[:, None, None]
        remainder = residual - share * residual[above] - (1 - share) * residual[below]
        size = jnp.sqrt(ratio(remainder**2, task.likelihood.weight).sum(axis=2).max(axis=1))
        is_between = (steps > before[:, None]) & (steps < checked[:, None])
        slack = jnp.where(is_between, size, 0).max(axis=1) * task.design.spread.max()

    products = matmul(residual[checked].reshape(-1, residual.shape[2]), task.design.values)
    slopes = jnp.abs(products * task.design.factor).reshape(_CHECKED, -1)
    is_outside = jnp.ones(slopes.shape[1], bool).at[members].set(False)
    # As integers, these keep their order, and a CPU compares several at once.
    bits = np.dtype(f"int{level.dtype.itemsize * 8}")
    steepest = jnp.where(is_outside, slopes, 0).view(bits).max(axis=1).view(level.dtype)
    spare = level[checked] * task.l1_share * (1 + TOLERANCE[level.dtype.itemsize]) - steepest
    first_bad = jnp.where(spare < jnp.roll(slack, -1), checked + 1, stretch.count)
    good = jnp.where(spare < slack, before + 1, first_bad).min()
    # A step that did not converge is reported. Another set would not mend it.
    good = jnp.maximum(good, ~stretch.converged[0])
    return good, slopes[(checked[:-1] < good).sum()]
