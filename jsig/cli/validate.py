"""`jsig validate` and `jsig demo`."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from jsig.cli import options
from jsig.cli.cohort import load, say
from jsig.cli.steps import behind, steps_from
from jsig.core.plans import KFold, LeaveOneOut
from jsig.cross_validation import cross_validate
from jsig.recipes import recipe
from jsig.results import CrossValidation

_DEFAULT_LEARNER = "pam"


def validate(
    data: options.Data,
    samples: options.Samples = None,
    label: options.Label = "label",
    group: options.Group = None,
    batch: options.Batch = None,
    positive: options.Positive = None,
    learner: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help=f"See `jsig learners`; {_DEFAULT_LEARNER} by default. Repeatable."
        ),
    ] = None,
    step: options.Steps = None,
    floor: options.Floor = None,
    ceiling: options.Ceiling = None,
    log: options.Log = False,
    folds: Annotated[int, Option(min=2, help="Outer folds.")] = 10,
    repeats: Annotated[int, Option(min=1, help="How often the outer folds are drawn.")] = 10,
    loo: Annotated[bool, Option("--loo", help="Leave out one patient at a time instead.")] = False,
    prevalence: options.Prevalence = None,
    seed: options.Seed = 0,
    samples_in: options.SamplesIn = None,
    decimal: options.Decimal = None,
    as_json: options.Json = False,
) -> None:
    """Estimate the error on new patients by nested cross-validation."""
    recipes = {name: recipe(name) for name in learner or [_DEFAULT_LEARNER]}
    steps = steps_from(step or [], floor, ceiling, log)
    cohort = load(data, samples, label, group, batch, samples_in, decimal)
    if prevalence is not None and positive is None and cohort.y.nunique() > 2:
        raise ValueError("With more than two classes, --prevalence needs --positive.")
    steps = cohort.imputing(steps)
    plan = LeaveOneOut() if loo else KFold(folds, repeats=repeats)

    summaries = {}
    for name, ready in recipes.items():
        say(f"Validating {name} ...")
        result = cross_validate(
            behind(steps, ready),
            cohort.x,
            cohort.y,
            plan,
            groups=cohort.groups,
            batch=cohort.batch,
            positive=positive,
            key=seed,
        )
        summaries[name] = _summary(result, prevalence)
        if not as_json:
            print(f"== {name} ==\n{result}\n{_predictive_line(summaries[name])}", flush=True)
    if as_json:
        print(json.dumps({"learners": summaries, "plan": repr(plan), "seed": seed}, indent=2))


def demo(as_json: options.Json = False) -> None:
    """Validate shrunken centroids on Golub's leukaemia data, which ship with jsig."""
    say(
        "Golub et al. (1999), Science 286:531: 27 ALL and 11 AML samples, 3,051 genes,\n"
        "from the Bioconductor package multtest (LGPL). On your own data, the same is:\n"
        "  jsig validate expression.tsv --samples samples.tsv --label label --learner pam\n"
    )
    folder = Path(__file__).parents[1] / "data"
    validate(folder / "golub_expression.tsv.gz", folder / "golub_samples.tsv", as_json=as_json)


def _summary(result: CrossValidation, prevalence: float | None) -> dict[str, Any]:
    frequency = result.selection_frequency
    summary = result.to_dict() | {
        "learner": repr(result.learner),
        "choices": result.choices.to_dict("list"),
        "selection_frequency": frequency[frequency > 0].to_dict(),
    }
    if prevalence is not None:
        values = result.predictive_values(prevalence)._asdict()
        defined = {call: None if math.isnan(value) else value for call, value in values.items()}
        summary["predictive_values"] = {"prevalence": prevalence, **defined}
    return summary


def _predictive_line(summary: dict[str, Any]) -> str:
    if "predictive_values" not in summary:
        return ""
    prevalence, *values = summary["predictive_values"].values()
    positive, negative = ("undefined" if value is None else f"{value:.3f}" for value in values)
    return (
        f"\nAt a prevalence of {prevalence:g}, the positive predictive value is {positive} "
        f"and the negative {negative}.\n"
    )
