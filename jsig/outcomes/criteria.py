"""What tuning minimises: a weighted mean of one loss for each patient."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jsig.combinators.costs import ExpectedCost
from jsig.numerics.linalg import ratio
from jsig.outcomes.held_out import HeldOut

# One confident mistake must not outweigh every other patient without bound.
_SMALLEST_PROBABILITY = 1e-15


def _error(held: HeldOut) -> tuple[Array, Array]:
    return (held.predicted != held.y).astype(float), held.counts.astype(float)


def _balanced_error(held: HeldOut) -> tuple[Array, Array]:
    wrong, counts = _error(held)
    return wrong, ratio(counts, held.members.sum(axis=0)[held.y])


def _log_loss(held: HeldOut) -> tuple[Array, Array]:
    own = jnp.take_along_axis(held.log_proba, held.y[:, None], axis=1)[:, 0]
    return -jnp.maximum(own, jnp.log(_SMALLEST_PROBABILITY)), held.counts.astype(float)


CRITERIA: dict[str, Callable[[HeldOut], tuple[Array, Array]]] = {
    "error": _error,
    "balanced_error": _balanced_error,
    "log_loss": _log_loss,
    "auc": HeldOut.misordered,
}


Criterion = str | ExpectedCost


def require_criterion(criterion: Any, where: str) -> None:
    if not isinstance(criterion, Criterion) or (
        isinstance(criterion, str) and criterion not in CRITERIA
    ):
        raise ValueError(
            f"{where}'s criterion must be one of {', '.join(map(repr, CRITERIA))} or a "
            f"jsig.expected_cost(...), not {criterion!r}."
        )


def for_classes(criterion: Criterion, classes: tuple[Any, ...]) -> Criterion:
    return criterion if isinstance(criterion, str) else criterion.with_classes(classes)


def mean_loss(criterion: Criterion, repeats: HeldOut, positive: int = 1) -> tuple[Array, Array]:
    """The criterion over all repeats (1 - AUC for "auc"), and its standard error over patients."""
    if isinstance(criterion, ExpectedCost):
        losses, weights = jax.vmap(lambda held: criterion.losses(held, positive))(repeats)
    else:
        losses, weights = jax.vmap(CRITERIA[criterion])(repeats)
    weights = ratio(weights, weights.sum(axis=1, keepdims=True))
    losses = jnp.where(weights > 0, losses, 0)
    loss = ratio((losses * weights).sum(axis=0), weights.sum(axis=0))
    weight = ratio(weights.sum(axis=0), weights.sum())
    mean = (weight * loss).sum()
    # Each pair of the AUC is shared by two patients, which halves their apparent influence.
    influence = (2 if criterion == "auc" else 1) * weight * (loss - mean)
    return mean, jnp.sqrt((influence**2).sum())
