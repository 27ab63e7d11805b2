"""Steps that change each value on its own."""

from typing import ClassVar, Literal

import jax.numpy as jnp
from jaxtyping import Array

from jsig.core.component import POSITIVE, Range, hyper
from jsig.core.contracts import FixedStep, Problem
from jsig.core.features import Features

LOG_OF_NON_POSITIVE = Problem(
    "log needs values above 0. Put a floor before it: jsig.clip(floor=1), or --floor 1 on the "
    "command line. If the values are logs already, leave it out",
    "error",
)


class _Elementwise(FixedStep):
    missing_values: ClassVar[Literal["passed on"]] = "passed on"


class Clip(_Elementwise, name="clip"):
    """Raise values below `floor` and lower values above `ceiling`. Either may be left out."""

    floor: float | None = hyper(default=None, simpler="larger")
    ceiling: float | None = hyper(default=None, simpler="smaller")

    def __post_init__(self) -> None:
        super().__post_init__()
        floor, ceiling = self.floor, self.ceiling
        if floor is None and ceiling is None:
            raise ValueError("clip needs a floor, a ceiling or both.")
        if isinstance(floor, float) and isinstance(ceiling, float) and floor >= ceiling:
            raise ValueError(f"The floor ({floor:g}) must be below the ceiling ({ceiling:g}).")

    def transform(self, params: None, features: Features) -> Features:
        return features.with_values(jnp.clip(features.dense(), self.floor, self.ceiling))


class Log(_Elementwise, name="log"):
    """Take logarithms. A value at or below 0 is an error: `clip` sets a floor first."""

    base: float = hyper(default=2.0, simpler="smaller", range=Range(1, above_low=True))

    def transform(self, params: None, features: Features) -> Features:
        # Negative values become -inf rather than NaN, which a later step would impute.
        logs = jnp.log(jnp.maximum(features.dense(), 0))
        return features.with_values(logs / jnp.log(self.base))

    def rejected(self, features: Features) -> dict[Problem, Array]:
        return {LOG_OF_NON_POSITIVE: features.mask & (features.dense() <= 0)}


class Multiply(_Elementwise, name="multiply"):
    """Change the unit. The verbs put this first if all values are so small that squares vanish."""

    factor: float = hyper(simpler="smaller", range=POSITIVE)

    def transform(self, params: None, features: Features) -> Features:
        return features.with_values(features.dense() * self.factor)


class AsMeasured(_Elementwise, name="as_measured"):
    """Change nothing. It keeps the verbs from normalising values that look like read counts."""

    def transform(self, params: None, features: Features) -> Features:
        return features
