"""What all steps that keep a subset of the features share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from jsig.core.component import Grid
from jsig.core.contracts import Problems, Relevance, Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.numerics.batching import is_traced
from jsig.numerics.quantiles import top_indices


class Subset(NamedTuple):
    """Columns gathered once for the largest size, and which are kept. Kept ones are distinct."""

    columns: Any  # or None, if nothing is gathered and `keep` masks the input
    keep: Bool[Array, " max_k"]
    problems: Problems = {}  # of the fits that found it  # noqa: RUF012

    @classmethod
    def best(cls, scores: Array, k: Any, max_k: int) -> "Subset":
        """The k highest scores. Minus infinity is never kept."""
        columns = top_indices(scores, min(max_k, len(scores)))
        return cls(columns, (jnp.arange(len(columns)) < k) & (scores[columns] > -jnp.inf))


def scattered(narrow: Any, columns: Array, width: int) -> Any:
    """Each array's last axis, put at `columns` among `width` zeros. Those beyond are dropped."""

    def scatter(values: Array) -> Array:
        wide = jnp.zeros((*values.shape[: values.ndim - columns.ndim], width), values.dtype)
        return wide.at[..., columns].set(values, mode="drop")

    return jax.tree.map(scatter, narrow)


class SubsetStep(Step):
    """A step whose parameters have the `columns` and `keep` of a `Subset`."""

    def transform(self, params: Any, features: Features) -> Features:
        gathered = features if params.columns is None else features.take(params.columns)
        return gathered.masked(params.keep)

    def output_names(self, params: Any, names: Sequence[str]) -> Sequence[str]:
        return names if params.columns is None else [names[at] for at in np.asarray(params.columns)]

    def trace_back(self, params: Any, features: Features, relevance: Relevance) -> Relevance:
        if params.columns is None:
            return relevance
        columns = jnp.where(params.keep, params.columns, features.width)
        return scattered(relevance, columns, features.width)


def smallest(k: Any) -> int:
    """The smallest value that a size can take, where a search may stop."""
    return 1 if is_traced(k) else int(np.min(k.values if isinstance(k, Grid) else k))


def may_pad_past(most: int, columns: int) -> bool:
    return columns <= most < 1.25 * columns


def require_width(step: Step, data: TrainingSet, most: int, score: str) -> None:
    """Refuse more columns than a search of quadratic cost can take."""
    if data.features.width > most:
        raise ValueError(
            f"{step.name} takes at most {most:,} features, not {data.features.width:,}: its time "
            f"grows with their square. Put jsig.top_k({score!r}, k={most // 5}) before it."
        )
