"""Cross-validation under permuted labels, on arrays."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jsig.combinators.prevalidation import as_predictor
from jsig.core.component import Component, static
from jsig.core.contracts import Problems, add_problems
from jsig.core.covariates import Terms
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.plans import Folds, Plan, gather_folds
from jsig.engine.outer import Fold, Shared, draw_folds, fit_fold
from jsig.numerics.keys import side_key
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.solvers.newton import conjugate_gradients
from jsig.outcomes.survival_curves import cut_points, log_rank, risk_group

# The folds have the side keys from 0 up.
_SIDE = 2**29


class Criterion(Component):
    """The static part of a procedure.

    Attributes:
        kind: The name of an outcome's criterion.
        moves: What changes places. Unless it is the classes, the exchange's labels are rows.
        risk_groups: For survival, how many the log-rank statistic compares.
    """

    kind: str = static()
    moves: str = static(default="classes", kw_only=True)
    risk_groups: int = static(default=0, kw_only=True)


class Procedure(NamedTuple):
    """All that is repeated under each labeling."""

    shared: Shared
    exchange: Any
    plan: Plan | Folds  # a plan is drawn anew for each labeling, so that it stays stratified
    features: Features | None  # where each of the fixed folds has features of its own
    criterion: Criterion


def permuted_loss(procedure: Procedure, number: Array) -> tuple[tuple[Array, Any, Any], Problems]:
    """Of labeling `number`: the cross-validated criterion, any log-rank z, and `_association`.

    Number 0 is the true labeling.
    """
    learner, data, key, _ = procedure.shared
    shuffle_key, own_key = jax.random.split(side_key(key, _SIDE + number))
    is_true, folds = number == 0, procedure.plan
    drawn, moves = procedure.exchange.labels(shuffle_key), procedure.criterion.moves
    if moves == "classes":
        data = dataclasses.replace(data, y=jnp.where(is_true, data.y, drawn))
    else:
        donor, outcome = jnp.where(is_true, jnp.arange(len(drawn)), drawn), data.outcome
        columns = (column[donor] for column in outcome.columns(data.y))
        data = dataclasses.replace(data, y=outcome.of_columns(*columns))
    if moves == "outcomes and covariates":
        data = data.with_covariates(data.features.covariates[donor])  # type: ignore[index]
        if isinstance(folds, Folds) and procedure.features is None:
            # The covariates' own model is then the same under every labeling.
            folds = Folds(folds.train[..., donor], folds.test[..., donor] & (data.weight > 0))
    shared = Shared(learner, data, jnp.where(is_true, key, own_key))
    if isinstance(folds, Plan):
        folds = draw_folds(folds, data.without_features(), shared.key)[0]
    train, test = folds.flat()
    # Features exist for the folds that test something, and only those are fitted.
    place = jnp.cumsum(test.any(axis=1)) - 1

    @jax.jit
    def fit(fold: Fold) -> tuple[Array, Any, Problems]:
        features = jax.tree.map(lambda part: part[place[fold.number]], procedure.features)
        fitted, cuts = fit_fold(shared, fold._replace(features=features))[0], None
        if fitted.training_scores is not None:
            cuts = cut_points(fitted.training_scores, data.weight * fold.train)
        return fitted.scores, cuts, fitted.problems

    def fit_unless_padding(fold: Fold) -> tuple[Array, Any, Problems]:
        nothing = jax.tree.map(jnp.zeros_like, fit.eval_shape(fold))
        return jax.lax.cond(fold.test.any(), fit, lambda _: nothing, fold)

    every_fold = Fold(jnp.arange(len(test)), train, test)
    scores, cuts, problems = jax.lax.map(fit_unless_padding, every_fold)
    scores, fold = jax.vmap(gather_folds)(scores.reshape(*folds.test.shape, -1), folds.test)
    loss, _ = data.outcome.loss(procedure.criterion.kind, scores, fold, data)
    association = None
    if data.outcome.regression is not None:
        beside = data if moves == "outcomes and covariates" else data.with_covariates(None)
        association = _association(scores[..., : data.outcome.n_scores], fold >= 0, beside)
    if cuts is None:
        return (loss, None, association), add_problems([problems])
    held = data.outcome.held_out_repeats(scores, fold, data)
    fit_of_row = fold.clip(0) + folds.test.shape[1] * jnp.arange(len(fold))[:, None]
    group = risk_group(held.scores[..., 0], cuts[fit_of_row], procedure.criterion.risk_groups)
    z = log_rank(data.y, held.counts.astype(loss.dtype), group).mean()
    return (loss, z, association), add_problems([problems])


def _association(scores: Array, is_tested: Array, data: TrainingSet) -> Array:
    """The score test of the held-out scores beside the covariates, but for a constant factor."""
    likelihood, terms = data.outcome.likelihood(data), Terms.of(data)
    predictor = jnp.zeros(likelihood[0].shape, scores.dtype)
    if terms.mean is not None:
        predictor = matmul(terms.fit(likelihood).coefficients, terms.rows)
    residual = likelihood.derivatives(predictor).residual

    def of_repeat(index: Array, tested: Array) -> Array:
        index, basis = jnp.where(tested, index.T, 0), terms.rows.at[0].set(1) * tested
        gram, target = matmul(basis, basis.T), matmul(index, basis.T)
        slopes = conjugate_gradients(lambda own: matmul(own, gram), target, gram.diagonal(), 1e-4)
        rest = index - matmul(slopes, basis)
        return ratio((rest * residual).sum(), jnp.sqrt((rest**2).sum()))

    return jax.vmap(of_repeat)(as_predictor(scores), is_tested & (data.weight > 0)).mean()
