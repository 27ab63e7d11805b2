"""All that `validate` finds out about one learner."""

import dataclasses
import math
from typing import Any

import pandas as pd

from jsig.analyses.bates import BatesInterval, bates_interval
from jsig.analyses.bootstrap import Bootstrap, bootstrap_error
from jsig.analyses.design import Design
from jsig.analyses.next_study import NextStudy, widths_in
from jsig.analyses.permutation import PermutationTest, permutation_test
from jsig.analyses.unknowns import unknowns_caught
from jsig.core.plans import LeaveOneBatchOut
from jsig.learners.clinical import Clinical
from jsig.results.cross_validation import CrossValidation
from jsig.results.effects import Permuted
from jsig.results.summaries import as_text, figure_in_words
from jsig.text.notebook import Tabular
from jsig.verbs.cross_validation import cross_validate


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Assessment(Tabular):
    """One learner's part of a `Validation`. What was not asked for is None.

    Attributes:
        result: Of `cross_validate`.
        permutation: Of `permutation_test`; and `clinical_permutation` of the covariates alone.
        bates: Of `bates_interval`.
        bootstrap: Of `bootstrap_error`.
        by_batch: Given batches, the result of holding out each in turn.
        next_study: Given `width`, what `sample_size` finds for each.
        unknowns: Given `coverage` and three or more classes, that of `unknowns_caught`.
    """

    result: CrossValidation
    permutation: PermutationTest | None
    clinical_permutation: PermutationTest | None
    bates: BatesInterval | None
    bootstrap: Bootstrap | None
    by_batch: CrossValidation | None
    unknowns: pd.DataFrame | None
    prevalence: float | None
    next_study: NextStudy | None

    @classmethod
    def of(cls, design: Design, name: str) -> "Assessment":
        learner, cohort, options, run = (
            design.learners[name],
            design.cohort,
            design.options,
            design.run,
        )
        permutation = alone = bootstrap = by_batch = unknowns = None
        # What may be refused goes first, before any long work.
        widths_in(options.width, cohort.outcome)
        if options.permutations:
            asked = {"permutations": options.permutations, "risk_groups": options.risk_groups}
            permutation = run(permutation_test, learner, design.plan, **asked)
            if cohort.covariates is not None:
                alone = run(permutation_test, Clinical(), design.plan, **asked)
        bates = run(bates_interval, learner) if options.bates else None
        result = run(cross_validate, learner, design.plan)
        if permutation is not None:
            of_groups = permutation.log_rank and permutation.log_rank.p_value
            found = Permuted(permutation.effect_p_value, of_groups)
            result = dataclasses.replace(result, _permuted=found)
        if options.bootstrap:
            bootstrap = run(bootstrap_error, learner, replicates=options.bootstrap)
        if cohort.batch is not None and not isinstance(design.plan, LeaveOneBatchOut):
            plan = LeaveOneBatchOut()
            by_batch = design.attempt("Leave-one-batch-out", cross_validate, learner, plan)
        if getattr(result, "coverage", None) is not None and len(result.classes) > 2:
            unknowns = design.attempt("Leaving each class out", unknowns_caught, learner)
        extras = bates, bootstrap, by_batch, unknowns, options.prevalence
        return cls(result, permutation, alone, *extras, NextStudy.of(result, options.width))

    def to_dict(self) -> dict[str, Any]:
        result = self.result
        frequency = result.selection_frequency
        summary: dict[str, Any] = result.to_dict() | {
            "p_value": None if self.permutation is None else self.permutation.p_value,
            "learner": repr(result.learner),
            "choices": result.choices.to_dict("list"),
            "selection_frequency": frequency[frequency > 0].to_dict(),
            "stability": result.stability,
        }
        if hasattr(result, "sample_error"):
            summary["sample_error"] = result.sample_error[lambda missed: missed > 0].to_dict()
        if self.unknowns is not None:
            summary["unknowns_caught"] = self.unknowns.to_dict("index")
        if result.clinical is not None:
            alone = self.clinical_permutation
            summary["clinical"]["p_value"] = None if alone is None else alone.p_value
        if self.permutation is not None and self.permutation.log_rank is not None:
            summary["log_rank_p_value"] = self.permutation.log_rank.p_value
        extras = {
            "permutation_test": self.permutation,
            "bates_interval": self.bates,
            "bootstrap": self.bootstrap,
            "leave_one_batch_out": self.by_batch,
            "next_study": self.next_study,
        }
        summary |= {name: extra.to_dict() for name, extra in extras.items() if extra is not None}
        if (prevalence := self.prevalence) is not None:
            values = result.predictive_values(prevalence)._asdict()
            defined = {call: None if math.isnan(value) else value for call, value in values.items()}
            summary["predictive_values"] = {"prevalence": prevalence, **defined}
        return summary

    @property
    def table(self) -> pd.DataFrame:
        """That of `result`."""
        return self.result.table

    @property
    def notes(self) -> tuple[str, ...]:
        """Those of `result`."""
        return self.result.notes

    def __repr__(self) -> str:
        parts: list[Any] = [self.result]
        if (prevalence := self.prevalence) is not None:
            values = self.result.predictive_values(prevalence)
            positive, negative = ("undefined" if math.isnan(v) else f"{v:.3f}" for v in values)
            parts.append(
                f"At a prevalence of {prevalence:g}, the positive predictive value is {positive} "
                f"and the negative {negative}."
            )
        if self.by_batch is not None:
            figure = figure_in_words(self.by_batch)
            parts.append(f"Leave-one-batch-out: {figure}.\n{as_text(self.by_batch.by_batch)}")
        if self.unknowns is not None:
            table = self.unknowns.to_string(float_format="{:.2f}".format, index_names=False)
            parts.append(f"Each class left out of training: the share called unknown\n{table}")
        if (alone := self.clinical_permutation) is not None:
            parts.append(
                f"The covariates alone, against permuted outcomes: p = {alone.p_value:.3g}."
            )
        parts += [self.permutation, self.bates, self.bootstrap, self.next_study]
        return "\n\n".join(str(part) for part in parts if part is not None)
