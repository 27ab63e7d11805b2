"""Everything that a page may show."""

import dataclasses
from typing import Any

import pandas as pd

from jsig.bates import BatesInterval
from jsig.bootstrap import Bootstrap
from jsig.comparison import Comparison
from jsig.confounding import Confounding
from jsig.disjoint import DisjointSignatures
from jsig.permutation import PermutationTest
from jsig.random_splits import RandomSplitStudy
from jsig.results import CrossValidation, Performance
from jsig.signature import Signature


@dataclasses.dataclass(frozen=True)
class Findings:
    """`result` is the main one: in a comparison, the best learner's."""

    result: Performance
    comparison: Comparison | None = None
    signature: Signature | None = None
    x: Any = None
    y: Any = None
    permutation: PermutationTest | None = None
    p_values: dict[str, float] | None = None  # of each learner in a comparison
    bootstrap: Bootstrap | None = None
    bates: BatesInterval | None = None
    confounding: Confounding | None = None
    by_batch: CrossValidation | None = None
    validation_curve: pd.DataFrame | None = None
    learning_curve: pd.DataFrame | RandomSplitStudy | None = None
    disjoint: DisjointSignatures | None = None

    @property
    def validated(self) -> CrossValidation | None:
        """The main result, unless it comes from a test set."""
        return self.result if isinstance(self.result, CrossValidation) else None
