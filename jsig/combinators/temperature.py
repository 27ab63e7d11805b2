"""Temperature scaling: one positive factor that turns class scores into probabilities."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.combinators.platt import FLATTEST, ScoreMap
from jsig.core.contracts import IMPOSSIBLE
from jsig.core.data import TrainingSet
from jsig.numerics.linalg import ratio

# The mean lead of the call over the runner-up, in log odds, that the factor may bring about.
# Without the cap, one narrow call among no errors would make all the others certain.
_LEADS, _STEPS = (FLATTEST, 10.0), 40
# A fit's own training rows lead by up to about this many times as much as new ones.
_MOST_OVERFITTING = 6.0


def fit_temperature(
    scores: Float[Array, "repeats n classes"],
    fold: Int[Array, "repeats n"],
    data: TrainingSet,
    optimism: float = 0.0,
    final_scores: Float[Array, "n classes"] | None = None,
) -> ScoreMap:
    """The factor at which the held-out calls' mean confidence is their share of right ones.

    It changes no call. Unlike the factor of least log loss, it is not set by a few far outliers.
    If the scores are those of the best of several candidates, their error is too low: it is
    raised by the share `optimism` / sqrt(patients). `final_scores` are those that will be scaled.
    """
    own = jax.nn.one_hot(data.y, data.n_classes, dtype=bool)
    is_possible = (own & (scores > IMPOSSIBLE / 2)).any(axis=-1)
    weight = jnp.where((fold >= 0) & is_possible, data.weight, 0)
    weight, patients = ratio(weight, weight.sum()), data.patients().astype(scores.dtype)

    behind = jnp.where(weight[..., None] > 0, scores - scores.max(axis=-1, keepdims=True), 0)
    is_call = behind == 0
    error = 1 - (weight * (is_call & own).sum(axis=-1) / is_call.sum(axis=-1)).sum()
    error *= 1 + optimism * ratio(1.0, jnp.sqrt(patients))
    # No error among a few patients does not mean none in the next.
    wanted = 1 - (error * patients + 0.25) / (patients + 0.5)

    by_class = ((weight * _lead(scores))[..., None] * own).sum(axis=(0, 1))
    lead, shares = by_class.sum(), (weight[..., None] * own).sum(axis=(0, 1))
    # A distant class's leads must not cap those of classes that lie close together.
    least = jnp.where(by_class > 0, ratio(by_class, shares), jnp.inf).min()
    room = jnp.clip(lead / least, 1, 1e4) if data.n_classes > 2 else 1
    log_leads = jnp.linspace(
        jnp.log(_LEADS[0]), jnp.log(_LEADS[1] * room), _STEPS, dtype=lead.dtype
    )
    slopes = ratio(jnp.exp(log_leads), lead)
    surest = 1 / jnp.exp(slopes[:, None, None, None] * jnp.maximum(behind, -1e20)).sum(axis=-1)
    confidence = (weight * surest).sum(axis=(1, 2))
    # Confidence rises with the slope, so the parts of the steps below the target add up to it.
    steps = ratio(wanted - confidence[:-1], jnp.diff(confidence), wanted > confidence[1:])
    log_lead = log_leads[0] + (jnp.diff(log_leads) * steps.clip(0, 1)).sum()
    if final_scores is not None:
        # Inner fits that are all but empty must not set the scale of one that is not.
        final = ratio((data.weight * _lead(final_scores)).sum(), data.weight.sum())
        lead = jnp.maximum(lead, final / _MOST_OVERFITTING)
    return ScoreMap(ratio(jnp.exp(log_lead), lead, 1.0), jnp.zeros(data.n_classes))


def _lead(scores: Array) -> Array:
    """Of the highest score over the next; 0 if no other class is possible."""
    is_call = jax.nn.one_hot(scores.argmax(axis=-1), scores.shape[-1], dtype=bool)
    rival = jnp.where(is_call, IMPOSSIBLE, scores).max(axis=-1)
    return jnp.where(rival > IMPOSSIBLE / 2, scores.max(axis=-1) - rival, 0)
