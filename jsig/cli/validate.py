"""`jsig validate` and `jsig demo`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from jsig.cli import options
from jsig.cli.appraisal import Appraisal, Request
from jsig.cli.cohort import Loaded, load, say
from jsig.cli.steps import behind, steps_from
from jsig.comparison import compare_results
from jsig.confounding import Confounding, batch_confounding
from jsig.core.best_of import BestOf
from jsig.core.contracts import Learner
from jsig.core.plans import KFold, LeaveOneOut
from jsig.cross_validation import cross_validate
from jsig.inputs.source import is_source
from jsig.io.writing import require_writable
from jsig.permutation import MOST_PERMUTATIONS
from jsig.recipes import RECIPES, recipe
from jsig.report.page import write_report
from jsig.validation.settings import execution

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
    recipes = {name: recipe(name) for name in (RECIPES if "all" in names else names)}
    steps = steps_from(step or [], floor, ceiling, log)
    reading: dict[str, Any] = {"features": features, "part": part, "codes": codes}
    cohort = load(data, samples, label, group, batch, samples_in, decimal, annotation, **reading)
    if prevalence is not None and positive is None and cohort.y.nunique() > 2:
        raise ValueError("With more than two classes, --prevalence needs --positive.")
    steps = cohort.imputing(steps)
    plan = LeaveOneOut() if loo else KFold(folds, repeats=repeats)
    request = Request(cohort, plan, positive, seed, permutations, bootstrap, bates, prevalence)
    learners = {name: behind(steps, ready) for name, ready in recipes.items()}
    with execution(checkpoint=checkpoint):
        appraisals, overall = _appraise(learners, request, nested_pick, as_json)
        if report is not None:
            say(f"Writing {report} ...")
            _write(report, data, appraisals, overall, curves)


def _appraise(
    learners: dict[str, Learner], request: Request, nested_pick: bool, as_json: bool
) -> tuple[dict[str, Appraisal], dict[str, Any]]:
    """What is found of each learner and of them all, printed as it comes."""
    cohort, plan = request.cohort, request.plan

    def show(name: str, finding: Any) -> None:
        if not as_json:
            print(f"== {name} ==\n{finding}\n", flush=True)

    appraisals = {}
    for name, learner in learners.items():
        say(f"Validating {name} ...")
        appraisals[name] = Appraisal.of(learner, request)
        show(name, appraisals[name])
    results = {name: appraisal.result for name, appraisal in appraisals.items()}
    overall: dict[str, Any] = {}
    if len(results) > 1:
        best_of = BestOf(*(result.learner for result in results.values()))
        honest = request.run(cross_validate, best_of, plan) if nested_pick else None
        overall["comparison"] = compare_results(results, honest)
    if cohort.batch is not None:
        overall["confounding"] = _confounding(cohort)
    for name, finding in overall.items():
        show(name, finding)
    if as_json:
        summaries = {name: appraisal.to_dict() for name, appraisal in appraisals.items()}
        rest = {name: finding.to_dict() for name, finding in overall.items()}
        whole = {"learners": summaries, **rest, "plan": repr(plan), "seed": request.seed}
        print(json.dumps(whole, indent=2), flush=True)
    return appraisals, overall


def _confounding(cohort: Loaded) -> Confounding:
    # A source leaves out the spectra that are unusable.
    y = cohort.y.loc[list(cohort.x.samples)] if is_source(cohort.x) else cohort.y
    return batch_confounding(y, cohort.batch, groups=cohort.groups)


def _write(
    path: Path, data: Path, appraisals: dict[str, Appraisal], overall: dict[str, Any], curves: bool
) -> None:
    compared = overall.get("comparison")
    best = appraisals[compared.best if compared else next(iter(appraisals))]
    tests = {name: own.permutation for name, own in appraisals.items() if own.permutation}
    write_report(
        compared or best.result,
        path,
        title=f"Validation of {', '.join(appraisals) if len(appraisals) < 4 else 'learners'} "
        f"on {data.name}",
        permutation=tests if compared else best.permutation,
        confounding=overall.get("confounding"),
        **best.for_report(curves),
    )


def demo(as_json: options.Json = False) -> None:
    """Validate shrunken centroids on Golub's leukaemia data, which ship with jsig."""
    say(
        "Golub et al. (1999), Science 286:531: 27 ALL and 11 AML samples, 3,051 genes,\n"
        "from the Bioconductor package multtest (LGPL). On your own data, the same is:\n"
        "  jsig validate expression.tsv --samples samples.tsv --label label --learner pam\n"
    )
    folder = Path(__file__).parents[1] / "data"
    validate(folder / "golub_expression.tsv.gz", folder / "golub_samples.tsv", as_json=as_json)
