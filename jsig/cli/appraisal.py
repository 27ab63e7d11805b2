"""What `jsig validate` finds out about one learner."""

import dataclasses
import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd

from jsig.analyses.bates import BatesInterval, bates_interval
from jsig.analyses.bootstrap import Bootstrap, bootstrap_error
from jsig.analyses.curves import validation_curve
from jsig.analyses.feature_table import feature_table
from jsig.analyses.permutation import PermutationTest, permutation_test
from jsig.analyses.random_splits import learning_curve
from jsig.analyses.unknowns import unknowns_caught
from jsig.analyses.varying import grids_of
from jsig.cli.cohort import Loaded, say
from jsig.core.contracts import Learner
from jsig.core.plans import KFold, LeaveOneBatchOut, Plan
from jsig.learners.clinical import Clinical
from jsig.report.prose import figure_in_words
from jsig.results.performance import CrossValidation
from jsig.results.signature import Signature
from jsig.results.summaries import batch_table
from jsig.verbs.confounding import CONFOUNDED
from jsig.verbs.cross_validation import cross_validate
from jsig.verbs.fitting import fit

# With fewer, the noise in the largest size's small test sets passes for a trend.
_LEARNING_SPLITS = 20


@dataclasses.dataclass(frozen=True)
class Request:
    cohort: Loaded
    plan: Plan
    positive: str | None
    seed: int
    permutations: int
    replicates: int
    bates: bool
    prevalence: float | None
    horizon: float | None
    risk_groups: int

    @property
    def given(self) -> dict[str, Any]:
        return self.cohort.given | {"positive": self.positive}

    def run(self, verb: Callable[..., Any], learner: Learner, *plan: Plan, **options: Any) -> Any:
        x, y = self.cohort.x_for(learner), self.cohort.y
        # The command holds out batches itself, and has a part of its own for confounding.
        warnings.filterwarnings("ignore", CONFOUNDED)
        found = verb(learner, x, y, *plan, key=self.seed, **self.given, **options)
        if not isinstance(found, Signature) and any(
            CONFOUNDED in own for own in getattr(found, "notes", ())
        ):
            notes = tuple(own for own in found.notes if CONFOUNDED not in own)
            found = dataclasses.replace(found, notes=notes)
        if isinstance(found, CrossValidation) and found.outcome == "survival":
            return found.at(self.horizon, risk_groups=self.risk_groups)
        return found

    def attempt(self, what: str, *arguments: Any, **options: Any) -> Any:
        """`run`, for an extra that the user did not ask for by name: it may fail alone."""
        try:
            return self.run(*arguments, **options)
        except ValueError as error:
            say(f"note: {what} is left out. {error}")
            return None


@dataclasses.dataclass(frozen=True)
class Appraisal:
    request: Request
    permutation: PermutationTest | None
    bates: BatesInterval | None
    result: CrossValidation
    bootstrap: Bootstrap | None
    by_batch: CrossValidation | None
    clinical_permutation: PermutationTest | None
    unknowns: pd.DataFrame | None

    @classmethod
    def of(cls, learner: Learner, request: Request) -> "Appraisal":
        run, permutation, by_batch, alone = request.run, None, None, None
        # What may be refused goes first, before any long work.
        if request.permutations:
            asked = {"permutations": request.permutations, "risk_groups": request.risk_groups}
            permutation = run(permutation_test, learner, request.plan, **asked)
            if request.cohort.covariates is not None:
                alone = run(permutation_test, Clinical(), request.plan, **asked)
        bates = run(bates_interval, learner) if request.bates else None
        result = run(cross_validate, learner, request.plan)
        replicates = request.replicates
        bootstrap = run(bootstrap_error, learner, replicates=replicates) if replicates else None
        if request.cohort.batch is not None and not request.cohort.has_cohorts:
            plan = LeaveOneBatchOut()
            by_batch = request.attempt("Leave-one-batch-out", cross_validate, learner, plan)
        unknowns = None
        if getattr(result, "coverage", None) is not None and len(result.classes) > 2:
            unknowns = request.attempt("Leaving each class out", unknowns_caught, learner)
        return cls(request, permutation, bates, result, bootstrap, by_batch, alone, unknowns)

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
        if result.outcome == "classes":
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
        }
        summary |= {name: extra.to_dict() for name, extra in extras.items() if extra is not None}
        if (prevalence := self.request.prevalence) is not None:
            values = result.predictive_values(prevalence)._asdict()
            defined = {call: None if math.isnan(value) else value for call, value in values.items()}
            summary["predictive_values"] = {"prevalence": prevalence, **defined}
        return summary

    def __str__(self) -> str:
        parts: list[Any] = [self.result]
        if (prevalence := self.request.prevalence) is not None:
            values = self.result.predictive_values(prevalence)
            positive, negative = ("undefined" if math.isnan(v) else f"{v:.3f}" for v in values)
            parts.append(
                f"At a prevalence of {prevalence:g}, the positive predictive value is {positive} "
                f"and the negative {negative}."
            )
        if self.by_batch is not None:
            figure = figure_in_words(self.by_batch)
            parts.append(f"Leave-one-batch-out: {figure}.\n{batch_table(self.by_batch)}")
        if self.unknowns is not None:
            table = self.unknowns.to_string(float_format="{:.2f}".format, index_names=False)
            parts.append(f"Each class left out of training: the share called unknown\n{table}")
        if (alone := self.clinical_permutation) is not None:
            parts.append(
                f"The covariates alone, against permuted outcomes: p = {alone.p_value:.3g}."
            )
        parts += [self.permutation, self.bates, self.bootstrap]
        return "\n\n".join(str(part) for part in parts if part is not None)

    @functools.cached_property
    def signature(self) -> Signature:
        return self.request.run(fit, self.result.learner)

    def feature_table(self) -> pd.DataFrame:
        cohort = self.request.cohort
        return feature_table(
            self.signature, cohort.x_for(self.result.learner), cohort.y, groups=cohort.groups
        )

    def for_report(self, curves: bool) -> dict[str, Any]:
        """Arguments for `write_report`, with the further fits that only the page shows."""
        request, learner = self.request, self.result.learner
        extras = {"bates": self.bates, "bootstrap": self.bootstrap, "by_batch": self.by_batch}
        shown = extras | {"x": request.cohort.x_for(learner), "y": request.cohort.y}
        shown |= {"signature": self.signature, "groups": request.cohort.groups}
        if not curves:
            return shown
        if grids_of(learner):
            plan = (
                request.plan.replace(repeats=1) if isinstance(request.plan, KFold) else request.plan
            )
            shown["validation_curve"] = request.attempt(
                "The validation curve", validation_curve, learner, plan
            )
        shown["learning_curve"] = request.attempt(
            "The learning curve", learning_curve, learner, splits=_LEARNING_SPLITS
        )
        return shown
