"""What the arrays' axes are called."""

import dataclasses
from typing import Any

import pandas as pd

from jsig.outcomes.classes import Classes
from jsig.results.annotation import unpack


@dataclasses.dataclass(frozen=True)
class Names:
    """Hashable, so that it can ride along in a pytree."""

    classes: tuple[Any, ...]
    positive: int | None
    samples: tuple[Any, ...] | None = None
    features: tuple[Any, ...] | None = None
    annotation: str | None = dataclasses.field(default=None, repr=False)

    @property
    def outcome(self) -> Classes:
        return Classes(len(self.classes), self.positive)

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
