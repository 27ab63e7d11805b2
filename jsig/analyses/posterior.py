"""Credible intervals for the gene weights of a sampled signature."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.core.component import Range
from jsig.core.contracts import Learner
from jsig.core.features import Features
from jsig.learners.bayesian_probit import BayesianProbit, PosteriorParams
from jsig.numerics.solvers.chains import diagnose
from jsig.results.signature import Signature


def posterior_weights(signature: Signature, level: float | None = None) -> pd.DataFrame:
    """The posterior of each gene's weight in a signature that ends in `bayesian_probit`.

    Weights are slopes of the latent function, in the units and order of `signature.weights`.
    With more than two classes there is a row for each gene and class.

    Args:
        signature: From `fit`.
        level: The probability that an interval holds; by default the classifier's own.

    Returns:
        The columns `mean`, `lower` and `upper`, and `r_hat` and `effective_draws`, which say
        whether the chains mixed: the first should be near 1, and the second in the hundreds.
    """
    if not isinstance(signature, Signature):
        raise TypeError(f"Expected a signature from jsig.fit, not {type(signature).__name__}.")
    samplers = [part for part in signature.learner.walk() if isinstance(part, BayesianProbit)]
    if len(samplers) != 1 or not _is_one_linear_posterior(signature):
        raise ValueError(
            "posterior_weights needs a signature whose one classifier is jsig.bayesian_probit(), "
            "as in jsig.recipe('probit'), behind steps that are linear in the features."
        )
    level = Range(0, 1, above_low=True).checked(
        samplers[0].level if level is None else level, "level"
    )
    genes = signature.weights.index
    columns = signature.features.get_indexer(genes)
    draws = _slope_draws(signature.learner, signature.params, columns, len(signature.features))
    index: pd.Index = genes
    if len(signature.classes) == 2:
        positive = signature._names.positive or 0
        draws = draws[..., positive] - draws[..., 1 - positive]
    else:
        index = pd.MultiIndex.from_product([genes, signature.classes], names=[genes.name, "class"])
    flat = np.asarray(draws).reshape(*draws.shape[:2], -1)
    lower, upper = np.quantile(flat, [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
    table = {"mean": flat.mean(axis=(0, 1)), "lower": lower, "upper": upper}
    return pd.DataFrame(table | jax.device_get(jax.jit(diagnose)(flat))._asdict(), index)


def _is_posterior(node: Any) -> bool:
    return isinstance(node, PosteriorParams)


def _posteriors(params: Any) -> list[PosteriorParams]:
    return list(filter(_is_posterior, jax.tree.leaves(params, _is_posterior)))


def _is_one_linear_posterior(signature: Signature) -> bool:
    """Ensembles stack many posteriors, and `best_of` may have chosen another candidate."""
    leaves = [part for part in signature.learner.walk() if isinstance(part, Learner)]
    classifiers = [
        part for part in leaves if not any(isinstance(own, Learner) for own in part.children())
    ]
    is_single = [found.draws.ndim for found in _posteriors(signature.params)] == [4]
    return is_single and len(classifiers) == 1 and signature._relevance.coefficients is not None


@jax.jit(static_argnums=3)
def _slope_draws(learner: Learner, params: Any, columns: Any, width: int) -> jax.Array:
    """Trace each draw back through the steps as the mean is, so that any chain will do."""
    features, (posterior,) = Features.of(jnp.ones((1, width))), _posteriors(params)

    def slopes(draw: jax.Array) -> jax.Array:
        at_draw = jax.tree.map(
            lambda node: node._replace(summary=draw) if _is_posterior(node) else node,
            params,
            is_leaf=_is_posterior,
        )
        coefficients = learner.relevance(at_draw, features).coefficients
        assert coefficients is not None
        return coefficients[:, columns].T

    return jax.lax.map(
        lambda chain: jax.lax.map(slopes, chain), jnp.moveaxis(posterior.draws, 0, 2)
    )
