"""`jsig validate` and `jsig demo`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jsig
from jsig.cli import options
from jsig.cli.cohort import load, say
from jsig.cli.steps import behind, step_builder, steps_from
from jsig.io.writing import require_writable
from jsig.recipes import RECIPES, recipe_name
from jsig.verbs.inputs.limits import MOST_PERMUTATIONS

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
            metavar="NAME",
            help=f"One of `jsig learners`, or all. Repeatable. [default: {_DEFAULT_LEARNER}]",
        ),
    ] = None,
    step: options.Steps = None,
    floor: options.Floor = None,
    ceiling: options.Ceiling = None,
    log: options.Log = False,
    folds: Annotated[int, Option(min=2, help="Outer folds.")] = 10,
    repeats: Annotated[int, Option(min=1, help="How often the outer folds are drawn.")] = 10,
    loo: Annotated[bool, Option("--loo", help="Leave out one patient at a time instead.")] = False,
    permutations: Annotated[
        int,
        Option(
            min=0, max=MOST_PERMUTATIONS, metavar="N", help="Test against N permuted labelings."
        ),
    ] = 0,
    bootstrap: Annotated[
        int, Option(min=0, max=100_000, metavar="N", help="Add .632+ from N bootstrap replicates.")
    ] = 0,
    bates: Annotated[
        bool, Option("--bates", help="Add the interval of Bates et al., at 2,750 more fits.")
    ] = False,
    nested_pick: Annotated[
        bool, Option("--nested-pick", help="Pick the best learner anew inside every fold (slow).")
    ] = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page with plots and methods.")
    ] = None,
    curves: Annotated[bool, Option(help="Fit validation and learning curves for the page.")] = True,
    checkpoint: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep finished work here, and go on from it.")
    ] = None,
    prevalence: options.Prevalence = None,
    seed: options.Seed = 0,
    features: options.Features = None,
    annotation: options.Annotations = None,
    part: options.Part = None,
    codes: options.Codes = None,
    samples_in: options.SamplesIn = None,
    decimal: options.Decimal = None,
    as_json: options.Json = False,
) -> None:
    """Estimate the error on new patients by nested cross-validation."""
    require_writable([report], [data, samples, features])
    names = learner or [_DEFAULT_LEARNER]
    recipes = {name: recipe_name(name) for name in (RECIPES if "all" in names else names)}
    for name in step or []:
        step_builder(name)
    reading: dict[str, Any] = {"features": features, "part": part, "codes": codes}
    cohort = load(data, samples, label, group, batch, samples_in, decimal, annotation, **reading)
    if prevalence is not None and positive is None and cohort.y.nunique() > 2:
        raise ValueError("With more than two classes, --prevalence needs --positive.")
    from jsig.cli.appraisal import Request
    from jsig.cli.findings import appraise, write_page

    steps = cohort.imputing(steps_from(step or [], floor, ceiling, log))
    plan = jsig.loo() if loo else jsig.kfold(folds, repeats=repeats)
    request = Request(cohort, plan, positive, seed, permutations, bootstrap, bates, prevalence)
    learners = {name: behind(steps, jsig.recipe(known)) for name, known in recipes.items()}
    with jsig.execution(checkpoint=checkpoint):
        appraisals, overall = appraise(learners, request, nested_pick, as_json)
        if report is not None:
            say(f"Writing {report} ...")
            write_page(report, data, appraisals, overall, curves)


def demo(as_json: options.Json = False) -> None:
    """Validate shrunken centroids on Golub's leukaemia data, which ship with jsig."""
    say(
        "Golub et al. (1999), Science 286:531: 27 ALL and 11 AML samples, 3,051 genes,\n"
        "from the Bioconductor package multtest (LGPL). On your own data, the same is:\n"
        "  jsig validate expression.tsv --samples samples.tsv --label label --learner pam\n"
    )
    folder = Path(__file__).parents[1] / "data"
    validate(folder / "golub_expression.tsv.gz", folder / "golub_samples.tsv", as_json=as_json)
