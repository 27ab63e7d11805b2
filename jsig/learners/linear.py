"""Scores that are linear in the features."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.contracts import Learner, Problems, Relevance
from jsig.core.features import Features
from jsig.numerics.linalg import square_root


class Linear(NamedTuple):
    """Scores `(x - centre) @ coefficients.T + intercept`. Masked features have coefficient 0.

    With two classes, one row of coefficients may stand for both: the first class's score is
    then `intercept[0]` alone, which halves the work.
    """

    coefficients: Float[Array, "rows p"]
    centre: Float[Array, " p"]
    intercept: Float[Array, " classes"]

    def scores(self, features: Features) -> Float[Array, "n classes"]:
        projected = features.project(self.coefficients, self.centre)
        return self._for_every_class(projected.T).T + self.intercept

    def relevance(self, spread: Array | float = 1.0) -> Relevance:
        """Importance is how far a change of `spread` in a feature moves the scores apart."""
        coefficients = self._for_every_class(self.coefficients)
        if len(coefficients) == 1:  # a hazard or a value
            slopes = coefficients[0]
            return Relevance.of(slopes != 0, jnp.abs(slopes) * spread, coefficients)
        coefficients -= coefficients.mean(axis=0)
        importance = square_root(2 * (coefficients**2).sum(axis=0)) * spread
        return Relevance.of((self.coefficients != 0).any(axis=0), importance, coefficients)

    def _for_every_class(self, rows: Array) -> Array:
        return jnp.pad(rows, ((len(self.intercept) - len(rows), 0), (0, 0)))


class LinearParams(NamedTuple):
    linear: Linear
    spread: Float[Array, " p"]
    problems: Problems


class LinearModel(Learner):
    """A learner whose parameters begin as those of `LinearParams`."""

    def scores(self, params: Any, features: Features) -> Array:
        return params.linear.scores(features)

    def relevance(self, params: Any, features: Features) -> Relevance:
        return params.linear.relevance(params.spread)
