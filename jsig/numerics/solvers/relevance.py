"""Sparse Bayesian logistic regression: a prior precision for every column, by the evidence.

The constructive search of Tipping and Faul (2003), under Laplace's approximation. With s and q the
sparsity and quality of a column, its best precision is s^2 / (q^2 - s), or infinite if q^2 <= s.
Moving it there adds (u - 1 - log u) / 2 to the log evidence, with u = q^2 alpha / (s alpha + s^2).
Each iteration drops or adds at most one column, but moves all precisions at once by MacKay's
rule, alpha / u. That takes a fraction of the iterations of moving one at a time.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.descent import (
    backtrack,
    factor_plus_identity,
    invert_factor,
    slot_counts,
)

_MOST_ITERATIONS = 2000
_MOST_NEWTON_STEPS = 30
_FIRST_SLOTS = 16
# Gains in log evidence that are too small to add a column for, and to go on for.
_WORTH_ADDING, _WORTH_MOVING = 1e-3, 1e-5
# A column that those in use explain but for this share adds only rounding error.
_NEW_SHARE = 2e-5
# Adding a column moves the mode, which can make it useless again: this ends such cycles.
_MOST_ENTRIES = 3


class RelevanceFit(NamedTuple):
    coefficients: Float[Array, " p"]
    variances: Float[Array, " p"]  # of the prior: 1 / alpha, and 0 for a column not in use
    log_evidence: Array
    converged: Bool[Array, ""]


class _Search(NamedTuple):
    chosen: Int[Array, " slots"]
    variances: Float[Array, " slots"]  # 0 in a free slot
    mode: Float[Array, " slots"]
    entries: Int[Array, " p"]
    log_evidence: Array
    iterations: Array
    is_done: Array
    is_full: Array


class _Laplace(NamedTuple):
    """In units of each coefficient's prior standard deviation."""

    mode: Float[Array, " slots"]
    value: Array
    inverse_factor: Float[Array, "slots slots"]
    residual: Float[Array, " n"]
    curvature: Float[Array, " n"]
    decrement: Array
    steps: Array


def solve_relevance(
    columns: Float[Array, "p n"], signs: Float[Array, " n"], weight: Float[Array, " n"]
) -> RelevanceFit:
    """Maximise the evidence of the log odds `coefficients @ columns`. `signs` are 1 or -1."""
    width, rows = columns.shape
    none, zero = jnp.zeros(0, columns.dtype), jnp.zeros((), columns.dtype)
    search = _Search(
        none.astype(jnp.int32), none, none, jnp.zeros(width, jnp.int32), zero, jnp.int32(0),
        zero > 0, zero > 0,
    )  # fmt: skip
    most, squares = min(width, rows + 1), columns**2
    larger = slot_counts(most, 4 * _FIRST_SLOTS)
    for slots in [_FIRST_SLOTS, *larger] if most > 2 * _FIRST_SLOTS else larger:
        chosen, variances, mode = (jnp.pad(part, (0, slots - len(part))) for part in search[:3])
        search = jax.lax.while_loop(
            lambda s: ~s.is_done & ~s.is_full & (s.iterations < _MOST_ITERATIONS + 10 * rows),
            lambda s: _iteration(columns, squares, signs, weight, s),
            search._replace(chosen=chosen, variances=variances, mode=mode, is_full=zero > 0),
        )
    coefficients, variances = (
        jnp.zeros(width, columns.dtype).at[search.chosen].add(part)
        for part in (search.mode, search.variances)
    )
    return RelevanceFit(coefficients, variances, search.log_evidence, search.is_done)


def _iteration(
    columns: Array, squares: Array, signs: Array, weight: Array, search: _Search
) -> _Search:
    spread, in_use = jnp.sqrt(search.variances), search.variances > 0
    design = columns[search.chosen] * spread[:, None]
    fit = _laplace(design, signs, weight, ratio(search.mode, spread))
    log_evidence = jnp.log(jnp.diagonal(fit.inverse_factor)).sum() - fit.value

    # Columns in use: `left` is the share of the prior variance that the data leave.
    left = (fit.inverse_factor**2).sum(axis=0)
    whitened = matmul(fit.inverse_factor, design) * fit.curvature
    settled = (matmul(whitened, design.T) * fit.inverse_factor).sum(axis=0)  # 1 - left, unrounded
    growth = jnp.where(in_use, ratio(fit.mode**2, settled), 1)
    is_useless = in_use & (growth <= left)
    gain_by_dropping = -(jnp.log(left) + fit.mode**2 / left) / 2
    gain_by_moving = jnp.where(is_useless, 0, _gain(growth)).max()

    # The others.
    own = matmul(squares, fit.curvature)
    products = matmul(columns, jnp.concatenate([fit.residual[None], whitened]).T)
    quality, sparsity = products[:, 0], own - (products[:, 1:] ** 2).sum(axis=1)
    is_open = (search.entries < _MOST_ENTRIES) & (sparsity > _NEW_SHARE * own)
    is_open = is_open.at[jnp.where(in_use, search.chosen, len(own))].set(False, mode="drop")
    merit = jnp.where(is_open, ratio(quality**2, sparsity), 0)
    best = merit.argmax()
    gain_by_adding = _gain(jnp.maximum(merit[best], 1))

    drops = is_useless.any()
    # The margin keeps out copies of a column in use, which gain as much as moving it does.
    wants = ~drops & (gain_by_adding > _WORTH_ADDING + 1.1 * gain_by_moving)
    is_full = wants & in_use.all()
    adds = wants & ~is_full
    is_done = ~drops & ~wants & (gain_by_moving < _WORTH_MOVING)

    slots = jnp.arange(len(spread))
    is_dropped = drops & (slots == jnp.where(is_useless, gain_by_dropping, -jnp.inf).argmax())
    is_added = adds & (slots == in_use.argmin())
    moved = search.variances * jnp.where(is_done | drops | wants, 1, jnp.maximum(growth, 0.01))
    entering = ratio(merit[best] - 1, sparsity[best])
    return _Search(
        chosen=jnp.where(is_added, best.astype(jnp.int32), search.chosen),
        variances=jnp.where(is_added, entering, jnp.where(is_dropped, 0, moved)),
        mode=jnp.where(is_dropped, 0, fit.mode * spread),
        entries=search.entries.at[best].add(adds.astype(jnp.int32)),
        log_evidence=log_evidence,
        iterations=search.iterations + 1,
        is_done=is_done,
        is_full=is_full,
    )


def _gain(growth: Array) -> Array:
    return (growth - 1 - jnp.log(growth)) / 2


def _laplace(
    design: Float[Array, "slots n"], signs: Array, weight: Array, start: Array
) -> _Laplace:
    """Newton's method for the mode under a standard normal prior."""
    identity = jnp.eye(len(design), dtype=design.dtype)

    def value(mode: Array) -> Array:
        return matmul(weight, jax.nn.softplus(-signs * matmul(mode, design))) + (mode**2).sum() / 2

    def newton(fit: _Laplace) -> _Laplace:
        margin = signs * matmul(fit.mode, design)
        wrong = jax.nn.sigmoid(-margin)
        residual, curvature = weight * signs * wrong, weight * wrong * jax.nn.sigmoid(margin)
        inverse = invert_factor(factor_plus_identity(matmul(design * curvature, design.T)))
        half = matmul(inverse, matmul(design, residual) - fit.mode)
        step, decrement = matmul(half, inverse), (half**2).sum()

        def trial(share: Array) -> tuple[Array, Array]:
            return fit.mode + share * step, value(fit.mode + share * step)

        # Near the mode a full step is safe, and rounding hides what it gains.
        mode, found = backtrack(trial, fit.mode, fit.value, jnp.where(decrement < 0.01, 0.01, 0))
        residual -= curvature * matmul(mode - fit.mode, design)
        return _Laplace(mode, found, inverse, residual, curvature, decrement, fit.steps + 1)

    unknown = jnp.full((), jnp.inf, design.dtype)
    return jax.lax.while_loop(
        lambda fit: (fit.decrement > 1e-4) & (fit.steps < _MOST_NEWTON_STEPS),
        newton,
        _Laplace(start, value(start), identity, weight, weight, unknown, jnp.int32(0)),
    )
