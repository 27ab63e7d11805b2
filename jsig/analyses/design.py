"""What a cohort and some options come to: whole learners, a plan, and the way to run a verb."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self

from jsig.analyses.comparison import metric_to_pick_by, named_learners
from jsig.combinators.calibration import Calibrate
from jsig.combinators.chain import Chain
from jsig.combinators.conformal import FALSE_ALARMS, Conformal
from jsig.combinators.decisions import AtSpecificity
from jsig.core.contracts import Learner
from jsig.core.plans import KFold, LeaveOneOut
from jsig.options import Options
from jsig.outcomes import OUTCOMES
from jsig.recipes import RECIPES
from jsig.recipes.steps import of_layer, steps_from
from jsig.results.cross_validation import CrossValidation
from jsig.text.supported_outcomes import outcomes_of
from jsig.text.wording import progress
from jsig.verbs.cohort import Cohort
from jsig.verbs.inputs.splits import as_plan
from jsig.verbs.inputs.stacking import for_each_layer
from jsig.verbs.withholding import rate_for


@dataclasses.dataclass(frozen=True, eq=False)
class Design:
    cohort: Cohort
    options: Options
    learners: dict[str, Learner]
    plan: Any

    @classmethod
    def of(cls, cohort: Cohort, options: Options, learners: Any = None, plan: Any = None) -> Self:
        outcome = cohort.outcome
        if isinstance(learners, str) or not isinstance(learners, Mapping | Learner | None):
            names = [learners] if isinstance(learners, str) else list(learners)
            options, learners = dataclasses.replace(options, learners=names), None
        options.require_suited(outcome, OUTCOMES.values())
        if learners is None and "all" in options.learners:
            learners = [own for own in RECIPES if outcome.learned_as() in outcomes_of(own)]
        learners = learners or list(dict.fromkeys(options.learners)) or outcome.default_recipe
        whole = {
            name: _wrapped(_with_steps(own, cohort, options), options)
            for name, own in named_learners(learners, "validate").items()
        }
        design = cls(
            cohort, options, whole, as_plan(plan_of(cohort, options) if plan is None else plan)
        )
        if not options.coverage:  # refused before any long work
            rate_for(next(iter(whole.values())), cohort.x, options.false_alarms)
        if options.prevalence or options.specificity:
            design._require_positive("--prevalence" if options.prevalence else "--specificity")
        return design

    def _require_positive(self, flag: str) -> None:
        if self.cohort.encoded(next(iter(self.learners.values()))).names.positive is None:
            raise ValueError(f"With more than two classes, {flag} needs --positive.")

    @property
    def metric(self) -> str:
        """What the best learner is picked by."""
        return metric_to_pick_by(self.cohort, self.options.metric, self.options.specificity)

    def run(self, verb: Callable[..., Any], learner: Learner, *plan: Any, **settings: Any) -> Any:
        # Given `coverage`, the conformal learner brings the rate.
        if "false_alarms" in inspect.signature(verb).parameters and not self.options.coverage:
            settings["false_alarms"] = self.options.false_alarms
        found = verb(learner, self.cohort, *plan, key=self.options.seed, **settings)
        if isinstance(found, CrossValidation) and "horizon" in self.cohort.outcome.options:
            return found.at(self.options.horizon, risk_groups=self.options.risk_groups)
        return found

    def attempt(self, what: str, *arguments: Any, **settings: Any) -> Any:
        """`run`, for an extra that the user did not ask for by name: it may fail alone."""
        try:
            return self.run(*arguments, **settings)
        except ValueError as error:
            progress(f"note: {what} is left out. {error}")
            return None


def plan_of(cohort: Cohort, options: Options) -> Any:
    if cohort.has_cohorts and options.loo:
        raise ValueError("Cohorts are held out whole, so --loo does not apply.")
    if cohort.has_cohorts:
        return cohort.plan()
    return LeaveOneOut() if options.loo else KFold(options.folds, repeats=options.repeats)


def _with_steps(learner: Learner, cohort: Cohort, options: Options) -> Learner:
    """Those of the options, and imputation if there are gaps; with layers, in each."""
    given = list(map(of_layer, options.steps))
    if strange := [name for name, _ in given if name not in (None, *cohort.layers)]:
        raise ValueError(f"A step is for the layer {strange[0]!r}, but there is no such layer.")
    if cohort.layers[1:] and (options.floor, options.ceiling) != (None, None):
        raise ValueError(
            "Each layer has its own unit, so one floor or ceiling would not suit them all. Give "
            f"one its own, before any log, as in --step {cohort.layers[0]}:floor=1."
        )

    def chained(layer: str | None, own: Learner) -> Learner:
        named = [step for name, step in given if name in (None, layer)]
        steps = steps_from(named, options.floor, options.ceiling, options.log)
        steps = (cohort.one_layer(layer) if layer else cohort).completed(steps, own.pipelines()[0])
        return Chain(*steps, own) if steps else own

    return (
        for_each_layer(learner, cohort.layers, chained) if cohort.layers else chained(None, learner)
    )


def _wrapped(whole: Learner, options: Options) -> Learner:
    if options.calibrate and not isinstance(getattr(whole, "parts", [whole])[-1], Calibrate):
        whole = Calibrate(whole, keep_labels=True)
    if options.specificity:
        whole = AtSpecificity(whole, options.specificity)
    rate = FALSE_ALARMS if options.false_alarms is None else options.false_alarms
    return Conformal(whole, options.coverage, rate) if options.coverage else whole
