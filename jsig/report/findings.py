"""Everything that a page may show."""

import dataclasses

import pandas as pd

from jsig.analyses.bates import BatesInterval
from jsig.analyses.bootstrap import Bootstrap
from jsig.analyses.comparison import Comparison
from jsig.analyses.disjoint import DisjointSignatures
from jsig.analyses.next_study import NextStudy
from jsig.analyses.panels import Panel
from jsig.analyses.permutation import PermutationTest
from jsig.analyses.random_signatures import RandomSignatures
from jsig.analyses.random_splits import RandomSplitStudy
from jsig.results.cross_validation import CrossValidation
from jsig.results.performance import Performance
from jsig.results.signature import Signature
from jsig.verbs.cohort import Cohort
from jsig.verbs.confounding import Confounding


@dataclasses.dataclass(frozen=True)
class Findings:
    """`result` is the main one: in a comparison, the best learner's."""

    result: Performance
    cohort: Cohort | None
    comparison: Comparison | None = None
    signature: Signature | None = None
    permutation: PermutationTest | None = None
    p_values: dict[str, float] | None = None  # of each learner in a comparison
    bootstrap: Bootstrap | None = None
    bates: BatesInterval | None = None
    confounding: Confounding | None = None
    by_batch: CrossValidation | None = None
    validation_curve: pd.DataFrame | None = None
    learning_curve: pd.DataFrame | RandomSplitStudy | None = None
    disjoint: DisjointSignatures | None = None
    panel: Panel | None = None
    random_signatures: RandomSignatures | None = None
    next_study: NextStudy | None = None
    prevalence: float | None = None

    @property
    def validated(self) -> CrossValidation | None:
        """The main result, unless it comes from a test set."""
        return self.result if isinstance(self.result, CrossValidation) else None

    @property
    def reported(self) -> Performance:
        """The main result, with any pick of a learner or a size made inside the folds."""
        picked = self.panel or self.comparison
        return (picked and picked.reported) or self.result
