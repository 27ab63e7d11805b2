"""What all steps that keep a subset of the features share."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from jsig.core.component import is_traced, largest
from jsig.core.contracts import Relevance, Step
from jsig.core.features import Features
from jsig.core.quantiles import top_indices


class Subset(NamedTuple):
    """Distinct columns, gathered once for the largest size, and which of them are kept."""

    columns: Int[Array, " max_k"]
    keep: Bool[Array, " max_k"]

    @classmethod
    def best(cls, scores: Array, k: Any, max_k: int) -> "Subset":
        """The k highest scores. Minus infinity is never kept."""
        columns = top_indices(scores, min(max_k, len(scores)))
        return cls(columns, (jnp.arange(len(columns)) < k) & (scores[columns] > -jnp.inf))


class SubsetStep(Step):
    """A step whose parameters have the `columns` and `keep` of a `Subset`."""

    def transform(self, params: Any, features: Features) -> Features:
        return features.take(params.columns).masked(params.keep)

    def trace_back(self, params: Any, features: Features, relevance: Relevance) -> Relevance:
        def scatter(narrow: Array) -> Array:
            wide = jnp.zeros((*narrow.shape[:-1], features.width), narrow.dtype)
            return wide.at[..., params.columns].set(narrow)

        return jax.tree.map(scatter, relevance)


class SizedSubsetStep(SubsetStep):
    """A subset step with the fields `k` and `max_k`; the latter defaults to the largest k."""

    def __post_init__(self) -> None:
        super().__post_init__()
        fields = vars(self)
        if fields["max_k"] is None:
            fields["max_k"] = largest(fields["k"], f"{self.name}'s k")
        elif not is_traced(fields["k"]) and largest(fields["k"], "k") > fields["max_k"]:
            raise ValueError(f"{self.name}'s k must not exceed max_k={fields['max_k']}.")
