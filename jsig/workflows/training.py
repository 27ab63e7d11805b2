"""`jsig.train`."""

from typing import Any

from jsig.analyses.design import Design
from jsig.analyses.feature_table import feature_table
from jsig.io.signatures import with_validations
from jsig.io.writing import require_outputs, write_table
from jsig.options import Options, fields_of
from jsig.results.signature import Signature
from jsig.text.wording import progress, warn
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.cross_validation import cross_validate
from jsig.verbs.experiment import Experiment
from jsig.verbs.fitting import fit
from jsig.workflows.validating import Listener


@takes_cohort
def train(
    cohort: Cohort, learner: Any, *, each: Listener | None = None, **options: Any
) -> Signature:
    """All that `jsig train` does, short of `save`: fit on all samples what `validate` judges.

    Args:
        cohort: The training samples.
        learner: The name of a recipe, or a learner of your own.
        each: As for `validate`.
        options: The command's other flags, under the same names: `steps`, `log`, `specificity`,
            `seed` and so on. With `validate=True` the signature records its cross-validation.
    """
    given = Options.of(fields_of("train", for_reading=False), options, "train")
    require_outputs(cohort.inputs, tables=[given.feature_table])
    origin = {"recipe": learner} if isinstance(learner, str) else {}
    cohort = cohort.for_one_call(origin=origin | cohort.origin | {"seed": given.seed})
    design, results = Design.of(cohort, given, learner), []
    if len(design.learners) > 1:
        raise ValueError("Train one learner at a time. `validate` compares several.")
    ((name, whole),) = design.learners.items()
    if given.validate:
        progress(f"Validating {name} ...")
        results.append(design.run(cross_validate, whole, design.plan))
        if each:
            each(name, results[0])
    else:
        experiment = Experiment.of("train", whole, cohort, None)
        try:
            experiment.require_sizes()
        except ValueError as error:
            warn(f"Nothing can show that this signature works. {error}")
    progress(f"Training {name} ...")
    signature = with_validations(design.run(fit, whole), results)
    if given.feature_table is not None:
        write_table(feature_table(signature, cohort), given.feature_table)
    return signature
