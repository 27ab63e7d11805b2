"""Whether a learner can take some data, checked before the long work starts."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jsig.combinators.calibration import calibrated_before_its_rule, with_covariates
from jsig.combinators.chain import Chain, leading_fixed
from jsig.combinators.costs import CostsAndPrevalence
from jsig.combinators.inner import NOT_FINITE
from jsig.combinators.stack import stack_in
from jsig.combinators.tune import free_axes
from jsig.core.component import Component
from jsig.core.contracts import Learner, Problem, Problems, Step, Trainable
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.plans import LeaveOneOut
from jsig.engine.compiling import Program, under_trace
from jsig.engine.padding import Size
from jsig.learners.pls import PLS
from jsig.numerics.batching import is_traced
from jsig.steps.preprocessing.elementwise import Clip, Log, Multiply
from jsig.steps.preprocessing.scaling import Pareto
from jsig.text.supported_outcomes import unserved
from jsig.text.wording import Decision, counted, warn
from jsig.verbs.inputs.encoding import Encoded, as_features
from jsig.verbs.inputs.matrix import Matrix
from jsig.verbs.inputs.raw_counts import require_unlogged_counts, with_counts_normalised
from jsig.verbs.inputs.reference import with_references_found
from jsig.verbs.inputs.stacking import of_layer

_SMALLEST_WORKABLE = 1e-9
_BAD_INPUT = Problem(
    "the input has infinite or unimputed values, or an impossible outcome", "error"
)


def ready(learner: Learner, cohort: Encoded) -> Learner:
    """The learner with its per-class settings in order, once it is known to suit the outcome."""
    if axes := free_axes(learner):
        raise ValueError(
            f"{axes[0].name} is a grid, but no tune encloses it. "
            "Write jsig.tune(learner, jsig.kfold(10)), or give one value."
        )
    _require_served(learner, cohort)
    if cohort.names.positive is None and any(map(_has_one_prevalence, learner.walk())):
        raise ValueError(
            "With more than two classes, give each a prevalence, or name one with positive=."
        )
    return adapted(learner, cohort)


def suited(
    learner: Learner, cohort: Encoded, *, is_table: bool, has_values: bool
) -> tuple[Learner, tuple[str, ...]]:
    """The learner with what the values call for, and notes on that."""
    notes: tuple[str, ...] = ()
    if is_table and not under_trace(cohort.data):
        learner, notes = with_counts_normalised(learner, cohort)
    learner = with_references_found(_keeping_pareto(learner), cohort.matrix)
    if has_values:
        require_values(learner, cohort.matrix)
        if not is_traced(cohort.matrix.values):
            require_unlogged_counts(learner, cohort.matrix.values)
        learner = _in_a_workable_unit(learner, cohort.matrix.values)
    return learner, notes


def _keeping_pareto(learner: Learner) -> Learner:
    def unscaled(part: Any) -> Any:
        is_open = isinstance(part, PLS) and part.standardize is None
        return part.replace(standardize=False) if is_open else part.map_children(unscaled)

    return unscaled(learner) if any(isinstance(own, Pareto) for own in learner.walk()) else learner


def _in_a_workable_unit(learner: Learner, values: Any) -> Learner:
    if is_traced(values) or any(isinstance(own, Log | Clip | Multiply) for own in learner.walk()):
        return learner
    if np.fmax.reduce(np.abs(values[0])) > _SMALLEST_WORKABLE:
        return learner
    if not 1e-36 < (largest := np.fmax.reduce(np.abs(values), None)) < _SMALLEST_WORKABLE:
        return learner
    return Chain(Multiply(10.0 ** -int(np.log10(largest))), learner)


def adapted(learner: Learner, cohort: Encoded) -> Learner:
    learner = calibrated_before_its_rule(learner.with_classes(cohort.names.classes))
    return with_covariates(learner) if cohort.names.covariates else learner


def _require_served(learner: Learner, cohort: Encoded) -> None:
    outcome, parts = cohort.data.outcome, list(learner.walk())
    unable = [
        own for own in parts if isinstance(own, Trainable) and not own.serves(outcome.learned_as())
    ]
    if learners := [own for own in unable if isinstance(own, Learner)]:
        raise unserved(learners[-1].name, outcome)
    if unable:
        score = outcome.default_score
        raise ValueError(
            f"{unable[0]!r} cannot select for {outcome.in_words}. jsig.top_k({score!r}) can."
        )
    for part in (own for own in parts if hasattr(own, "plan") and hasattr(own, "criterion")):
        if outcome.criterion(vars(part)["criterion"]).compares_pairs:
            require_pairs(vars(part)["plan"])


def require_pairs(plan: Any) -> None:
    if isinstance(plan, LeaveOneOut):
        raise ValueError(
            "Concordance compares patients who were held out together, and leave-one-out has no "
            "such pair: the scores of different fits cannot be ranked. Use jsig.kfold (--folds)."
        )


def _has_one_prevalence(part: Component) -> bool:
    stakes = getattr(part, "criterion", part)
    return isinstance(stakes, CostsAndPrevalence) and isinstance(vars(stakes)["prevalence"], float)


def require_values(learner: Learner, matrix: Matrix) -> None:
    """Name the first cell that is missing with no imputation ahead, or that a step rejects."""
    if is_traced(matrix.values):
        return
    if stack := stack_in(learner):
        for name, own, span in zip(stack.layers or (), stack.learners, stack.spans, strict=True):
            if len((part := of_layer(matrix, name, span)).values):
                # A stack ignores a column that nobody has.
                values = np.where(np.isnan(part.values).all(axis=0), 1, part.values)
                require_values(
                    own,
                    part._replace(
                        values=values,
                        features=None if matrix.features is None else matrix.features[span],
                    ),
                )
        return
    pipelines = learner.pipelines()
    if not imputes(learner) and (missing := np.isnan(matrix.values)).any():
        stopped = next(_first_to_meet_gaps(steps) for steps in pipelines if not _imputes(steps))
        place = f"before {stopped.name}" if stopped else "before the classifier"
        raise ValueError(
            f"x has a missing value at {matrix.locate(missing)}, and nothing imputes it. "
            f"Put jsig.impute() in the chain, {place}."
        )
    if is_traced(learner):
        return
    for steps in {_up_to_last_that_rejects(steps) for steps in pipelines} - {()}:
        rows, columns = matrix.values.shape
        given = steps, as_features(matrix.values)
        with jax.ensure_compile_time_eval():
            found = jax.device_get(
                _rejected_cells(*Size(rows, columns).padded_for(given).of(given))
            )
        for problem, cells in (item for of_step in found for item in of_step.items()):
            if (cells := cells[:rows, :columns]).any():
                raise ValueError(f"At {matrix.locate(cells)}: {problem.message}.")


def traced_input_problems(learner: Learner, data: TrainingSet) -> Problems:
    """What `ready` would have refused, had the values been known."""
    values, covariates = data.features.values, data.features.covariates
    bad = jnp.isinf(values) if imputes(learner) or stack_in(learner) else ~jnp.isfinite(values)
    bad_rows = bad.any(axis=1) | ~data.outcome.is_valid(data)
    if covariates is not None:
        bad_rows |= jnp.isinf(covariates).any(axis=1)
    return {_BAD_INPUT: (bad_rows & (data.weight != 0) | (data.weight < 0)).any()}


def imputes(learner: Learner) -> bool:
    return all(_imputes(steps) for steps in learner.pipelines())


def _first_to_meet_gaps(steps: Sequence[Step]) -> Step | None:
    return next((step for step in steps if step.missing_values != "passed on"), None)


def _imputes(steps: Sequence[Step]) -> bool:
    step = _first_to_meet_gaps(steps)
    return step is not None and step.missing_values == "imputed"


def _up_to_last_that_rejects(steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps that can be checked without fitting. Later ones are checked in each fit."""
    fixed = leading_fixed(steps)
    ends = [end for end, step in enumerate(steps, 1) if type(step).rejected is not Step.rejected]
    return tuple(steps[: max((end for end in ends if end <= len(fixed) + 1), default=0)])


@Program
def _rejected_cells(steps: tuple[Step, ...], features: Features) -> list[dict[Problem, Any]]:
    found = []
    for step in steps[:-1]:
        found.append(step.rejected(features))
        features = step.transform(None, features)
    return [*found, steps[-1].rejected(features)]


def report(problems: Problems) -> tuple[str, ...]:
    """Raise the first error, warn once of each warning, and return warnings and notes."""
    found = {problem: int(count) for problem, count in sorted(problems.items()) if count}
    errors = [problem for problem in found if problem.severity == "error"]
    if errors:
        # Scores that are not finite are the symptom of any other error, so name that one.
        raise ValueError(f"{min(errors, key=lambda problem: problem == NOT_FINITE).message}.")
    notes = {p: f"In {counted(count, 'fit')}, {p.message}." for p, count in found.items()}
    for problem, note in notes.items():
        if problem.severity == "warning":
            warn(note)
    return tuple(Decision(own) if p.severity == "decision" else own for p, own in notes.items())


def require_figure(result: Any) -> None:
    if result._names.outcome.criterion("error").compares_pairs and np.isnan(result._main.estimate):
        raise ValueError(
            "Among patients who were tested together, none had an event while another was still "
            "followed, so there is no order to judge. That takes more events, or fewer folds."
        )
