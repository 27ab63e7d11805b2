"""Cross-validation under permuted labels, on arrays."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jsig.core.component import Component, static
from jsig.core.contracts import Problems, add_problems
from jsig.core.features import Features
from jsig.core.plans import Folds, Plan, gather_folds
from jsig.engine.outer import Fold, Shared, draw_folds, fit_fold
from jsig.numerics.keys import side_key

# The folds have the side keys from 0 up.
_SIDE = 2**29


class Criterion(Component):
    """The name of an outcome's criterion, as a static part of a pytree."""

    kind: str = static()


class Procedure(NamedTuple):
    """All that is repeated under each labeling."""

    shared: Shared
    exchange: Any  # from the outcome
    plan: Plan | Folds  # a plan is drawn anew for each labeling, so that it stays stratified
    features: Features | None  # where each of the fixed folds has features of its own
    criterion: Criterion


def permuted_loss(procedure: Procedure, number: Array) -> tuple[Array, Problems]:
    """The cross-validated criterion of labeling `number`. Number 0 is the true labeling."""
    learner, data, key = procedure.shared
    shuffle_key, own_key = jax.random.split(side_key(key, _SIDE + number))
    is_true = number == 0
    data = dataclasses.replace(
        data, y=jnp.where(is_true, data.y, procedure.exchange.labels(shuffle_key))
    )
    shared = Shared(learner, data, jnp.where(is_true, key, own_key))
    folds = procedure.plan
    if isinstance(folds, Plan):
        folds = draw_folds(folds, data.without_features(), shared.key)[0]
    train, test = folds.flat()
    # Features exist for the folds that test something, and only those are fitted.
    place = jnp.cumsum(test.any(axis=1)) - 1

    @jax.jit
    def fit(fold: Fold) -> tuple[Array, Problems]:
        features = jax.tree.map(lambda part: part[place[fold.number]], procedure.features)
        fitted = fit_fold(shared, fold._replace(features=features))[0]
        return fitted.scores, fitted.problems

    def fit_unless_padding(fold: Fold) -> tuple[Array, Problems]:
        nothing = jax.tree.map(jnp.zeros_like, fit.eval_shape(fold))
        return jax.lax.cond(fold.test.any(), fit, lambda _: nothing, fold)

    scores, problems = jax.lax.map(fit_unless_padding, Fold(jnp.arange(len(test)), train, test))
    scores, fold = jax.vmap(gather_folds)(scores.reshape(*folds.test.shape, -1), folds.test)
    loss, _ = data.outcome.loss(procedure.criterion.kind, scores, fold, data)
    return loss, add_problems([problems])
