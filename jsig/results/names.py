"""What the arrays' axes are called."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jsig.outcomes import OUTCOMES
from jsig.outcomes.outcome import Outcome
from jsig.results.annotation import unpack


class Covariate(NamedTuple):
    name: str
    levels: tuple[str, ...] | None = None  # the first is the one that the others are set against
    # Of a measurement: its training range, and what is taken off it before it becomes float32.
    low: float | None = None
    high: float | None = None
    centre: float = 0.0

    @property
    def columns(self) -> list[str]:
        if self.levels is None:
            return [self.name]
        return [f"{self.name}: {level} against {self.levels[0]}" for level in self.levels[1:]]


@dataclasses.dataclass(frozen=True)
class Names:
    """Hashable, so that it can ride along in a pytree."""

    classes: tuple[Any, ...] = ()  # none for the other outcomes
    positive: int | None = None
    samples: tuple[Any, ...] | None = None
    features: tuple[Any, ...] | None = None
    annotation: str | None = dataclasses.field(default=None, repr=False)
    kind: str = "classes"
    covariates: tuple[Covariate, ...] = ()
    batches: tuple[Any, ...] = ()
    has_cohorts: bool = False  # the batches are whole studies
    centre: float = 0.0  # taken off a continuous outcome, as off a covariate
    has_heavy_ties: bool = False
    unit: str = "sample"  # what counts once: a sample, a patient or some other group
    layers: tuple[tuple[str, int], ...] = ()  # each with its number of columns

    @property
    def outcome(self) -> Outcome:
        return OUTCOMES[self.kind].of(self)

    @property
    def strata(self) -> tuple[Any, ...]:
        return self.outcome.strata_names(self)

    def contrasts(self, slopes: Any, heading: str = "coefficient") -> dict[str, np.ndarray]:
        """From a row of slopes for each score, the columns that users read."""
        found = self.outcome.predictor(self).contrasts(np.asarray(slopes))
        return {f"{heading} {name}" if len(found) > 1 else heading: found[name] for name in found}

    def digits(self, usual: int) -> int:
        """To print figures with. Values far from 0 differ only in their last."""
        return 15 if self.centre or any(own.centre for own in self.covariates) else usual

    def unknown_covariates(self, rows: int, dtype: Any) -> np.ndarray | None:
        """Covariates that stand at their training means."""
        width = sum(len(own.columns) for own in self.covariates)
        return np.full((rows, width), np.nan, dtype) if width else None

    def stratum(self, code: int) -> str:
        return f"Class {self.classes[code]!r}"

    def class_index(self, name: str | None = None) -> pd.Index:
        return pd.Index(self.classes, name=name, tupleize_cols=False)

    def sample_index(self, count: int) -> pd.Index:
        return pd.Index(self.samples or range(count), name="sample", tupleize_cols=False)

    def feature_index(self, count: int) -> pd.Index:
        return pd.Index(self.features or range(count), name="feature", tupleize_cols=False)

    def described(self, features: pd.Index) -> pd.DataFrame:
        """What the input said of these features, such as gene symbols: columns of text."""
        return unpack(self.annotation, features)
