"""`jsig.validate`."""

from collections.abc import Callable
from typing import Any

from jsig.analyses.assessment import Assessment
from jsig.analyses.design import Design
from jsig.analyses.validation import Validation
from jsig.engine.settings import execution
from jsig.io.writing import require_outputs, write_table
from jsig.options import Options, fields_of
from jsig.report.page import write_report
from jsig.text.wording import progress
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.experiment import compiled_ahead, require_host
from jsig.verbs.fitting import start_fitting

Listener = Callable[[str, Any], None]
_OF_SIGNATURE = ("report", "figures", "feature_table")  # outputs that need the fit on all samples


@takes_cohort
def validate(
    cohort: Cohort,
    learners: Any = None,
    plan: Any = None,
    *,
    each: Listener | None = None,
    **options: Any,
) -> Validation:
    """All that `jsig validate` does: nested cross-validation of one or more learners.

    Gaps are imputed inside the folds. Several learners are compared, and the winner's figure is
    corrected for the pick. Given batches, each is also held out in turn.

    Args:
        cohort: From `read_cohort`, or a `Cohort` of what is in memory.
        learners: Names of recipes, "all", learners of your own, or a dict of them by name.
        plan: In place of `folds`, `repeats` and `loo`, any plan that `cross_validate` takes.
        each: Called with the name of each part of the result, and the part, once that is ready.
        options: The command's other flags, under the same names: `steps`, `log`, `folds`,
            `repeats`, `seed`, `metric`, `permutations`, `specificity`, `coverage`, `horizon`,
            `report` and so on. A flag that may be repeated takes a list.
    """
    design = design_of(cohort, options, learners, plan)
    design.options.require_served(cohort.outcome)
    require_host("validate", design.learners, design.options.seed, cohort)
    with execution(checkpoint=design.options.checkpoint):
        assessments, seed = {}, design.options.seed
        for name, learner in compiled_ahead(design.learners, design.cohort, design.plan, seed):
            progress(f"Validating {name} ...")
            if len(design.learners) == 1 and any(map(options.get, _OF_SIGNATURE)):
                # Compiling leaves a core idle.
                start_fitting(learner, design.cohort, seed, is_light=False)
            assessments[name] = Assessment.of(design, name)
            if each:
                each(name, assessments[name])
        return concluded(design, assessments, each)


def design_of(cohort: Cohort, options: dict[str, Any], learners: Any, plan: Any) -> Design:
    given = Options.of(fields_of("validate", for_reading=False), options, "validate")
    require_outputs(
        cohort.inputs, report=given.report, figures=given.figures, tables=[given.feature_table]
    )
    # Batches get a part of their own.
    return Design.of(cohort.for_one_call(warns_of_batch=False), given, learners, plan)


def concluded(
    design: Design, assessments: dict[str, Assessment], each: Listener | None
) -> Validation:
    found, options = Validation.of(design, assessments), design.options
    for name, part in found._overall.items():
        if each:
            each(name, part)
    if options.report or options.figures:
        progress(f"Writing {options.report or options.figures} ...")
        write_report(found, options.report, figures=options.figures)
    if options.feature_table is not None:
        write_table(found.feature_table(), options.feature_table)
    return found
