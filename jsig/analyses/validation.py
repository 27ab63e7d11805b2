"""What `validate` finds out about its learners together."""

import dataclasses
import functools
from typing import Any

import pandas as pd

from jsig.analyses.assessment import Assessment
from jsig.analyses.comparison import Comparison
from jsig.analyses.curves import validation_curve
from jsig.analyses.design import Design
from jsig.analyses.feature_table import feature_table
from jsig.analyses.random_splits import learning_curve
from jsig.analyses.varying import grids_of
from jsig.core.plans import KFold
from jsig.results.cross_validation import CrossValidation
from jsig.results.signature import Signature
from jsig.text.notebook import Tabular
from jsig.text.wording import notes_once, progress
from jsig.verbs.confounding import Confounding, batch_confounding
from jsig.verbs.experiment import Experiment
from jsig.verbs.fitting import fit

# With fewer, the noise in the largest size's small test sets passes for a trend.
_LEARNING_SPLITS = 20


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Validation(Tabular):
    """The result of `jsig.validate`. It prints as the command does.

    Attributes:
        learners: Each learner's `Assessment`, by name.
        comparison: Of the learners, if there are several.
        confounding: Given batches, whether they predict the outcome.
    """

    learners: dict[str, Assessment]
    comparison: Comparison | None
    confounding: Confounding | None
    _design: Design

    @classmethod
    def of(cls, design: Design, learners: dict[str, Assessment]) -> "Validation":
        def experiment(name: str) -> Experiment:
            progress(f"Picking inside the folds: {name} ...")
            given = design.learners[name], design.cohort, design.options.seed
            return Experiment.checked("validate", *given)

        comparison = confounding = None
        if len(results := {name: own.result for name, own in learners.items()}) > 1:
            nested = map(experiment, results) if design.options.nested else None
            comparison = Comparison.of(results, design.metric, nested)
        if design.cohort.batch is not None:
            confounding = dataclasses.replace(batch_confounding(design.cohort), is_held_out=True)
        return cls(learners, comparison, confounding, design)

    @property
    def best(self) -> str:
        """The name of the best learner."""
        return self.comparison.best if self.comparison else next(iter(self.learners))

    @property
    def results(self) -> dict[str, CrossValidation]:
        """Each learner's `cross_validate`."""
        return {name: own.result for name, own in self.learners.items()}

    @functools.cached_property
    def signature(self) -> Signature:
        """The best learner, fitted on all samples."""
        return self._design.run(fit, self._design.learners[self.best])

    def feature_table(self) -> pd.DataFrame:
        """The `jsig.feature_table` of that."""
        return feature_table(self.signature, self._design.cohort)

    def to_dict(self) -> dict[str, Any]:
        """What `jsig validate --json` prints."""
        learners = {name: own.to_dict() for name, own in self.learners.items()}
        whole = {"learners": learners} | {
            name: own.to_dict() for name, own in self._overall.items()
        }
        if self.comparison is not None:
            whole["winner"] = told = whole["comparison"].pop("winner")
            own = learners[self.best]
            # Bonferroni's correction for the learners that were tried.
            told["p_value"] = own["p_value"] and min(own["p_value"] * len(learners), 1.0)
            if "clinical" in told:
                told["clinical"]["p_value"] = own["clinical"]["p_value"]
        return whole | {"plan": repr(self._design.plan), "seed": self._design.options.seed}

    @property
    def _overall(self) -> dict[str, Any]:
        parts = {"comparison": self.comparison, "confounding": self.confounding}
        return {name: own for name, own in parts.items() if own is not None}

    def _curves(self) -> dict[str, Any]:
        """Further fits, which only the report shows."""
        design, learner, found = self._design, self._design.learners[self.best], {}
        if design.options.curves and grids_of(learner) and not design.cohort.layers:
            plan = design.plan.replace(repeats=1) if isinstance(design.plan, KFold) else design.plan
            found["validation_curve"] = design.attempt(
                "The validation curve", validation_curve, learner, plan
            )
        if design.options.curves:
            found["learning_curve"] = design.attempt(
                "The learning curve", learning_curve, learner, splits=_LEARNING_SPLITS
            )
        return found

    @property
    def table(self) -> pd.DataFrame:
        """A row for each learner and measure, with its `estimate` and 95% interval."""
        return pd.concat({name: own.table for name, own in self.results.items()}, names=["learner"])

    @property
    def notes(self) -> tuple[str, ...]:
        """Those of all the learners."""
        return tuple(dict.fromkeys(note for own in self.results.values() for note in own.notes))

    def _shown(self) -> dict[str, pd.DataFrame]:
        return self.comparison._shown() if self.comparison else {"": self.to_frame()}

    def _heading(self, text: str) -> str:
        return repr(self.comparison or self.results[self.best]).partition("\n")[0]

    def __repr__(self) -> str:
        with notes_once():
            parts = [*self.learners.items(), *self._overall.items()]
            return "\n\n".join(f"== {name} ==\n{part}" for name, part in parts)
