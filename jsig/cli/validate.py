"""`jsig validate` and `jsig demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import jsig
from jsig.cli import options, spectra_flags
from jsig.cli.choices import behind, recipes_for, require_flags_of
from jsig.cli.cohort import load, reading_of, say
from jsig.cli.columns import Columns
from jsig.cli.steps import steps_from
from jsig.io.writing import require_writable, write_table
from jsig.results.wording import metric_for, notes_once
from jsig.verbs.inputs.limits import MOST_PERMUTATIONS


def validate(
    data: options.Cohorts,
    samples: options.Sheets = None,
    label: options.Label = None,
    time: options.Time = None,
    event: options.Event = None,
    event_value: options.EventValue = None,
    value: options.Value = None,
    covariate: options.Covariates = None,
    categorical: options.Categorical = None,
    keep: options.Keep = None,
    cohort: options.Cohort = None,
    group: options.Group = None,
    batch: options.Batch = None,
    positive: options.Positive = None,
    learner: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="One of `jsig learners`, or all. Repeatable. [default: pam, or for other "
            "outcomes than classes lasso]",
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
        bool, Option(help="Pick the best learner anew inside the folds, for the figure to report.")
    ] = True,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="What to pick the best learner by, such as auc or brier."),
    ] = None,
    specificity: options.Specificity = None,
    coverage: options.Coverage = None,
    calibrate: options.Calibrate = False,
    horizon: options.Horizon = None,
    risk_groups: options.RiskGroups = 2,
    report: options.Report = None,
    feature_table: options.FeatureTable = None,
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
    preset: spectra_flags.Preset = None,
    mz_range: spectra_flags.MzRange = None,
    resolution: spectra_flags.Resolution = None,
    snr: spectra_flags.Snr = None,
    min_frequency: spectra_flags.MinFrequency = None,
    calibrant: spectra_flags.Calibrants = None,
    bin_width: spectra_flags.BinWidth = None,
    cache: spectra_flags.Cache = None,
    skip_unreadable: spectra_flags.SkipUnreadable = False,
    ppm: spectra_flags.Ppm = None,
    noise: spectra_flags.Noise = None,
    peak_seconds: spectra_flags.PeakSeconds = None,
    trace_seconds: spectra_flags.TraceSeconds = None,
    shift_seconds: spectra_flags.ShiftSeconds = None,
    every_ion: spectra_flags.EveryIon = False,
    correct_drift: spectra_flags.CorrectDrift = False,
    as_json: options.Json = False,
) -> None:
    """Estimate how well new patients will be predicted, by nested cross-validation."""
    flags = dict(locals())
    require_writable([report, feature_table], [*data, *(samples or ()), features])
    columns = Columns.of(flags)
    recipes = recipes_for(columns.outcome.kind, learner)
    require_flags_of(columns.outcome.kind, flags)
    metric = metric_for(columns.outcome.kind, metric or ("sensitivity" if specificity else None))
    for_spectra = spectra_flags.SpectraFlags.of(flags)
    loaded = load(data, samples, columns, for_spectra, **reading_of(flags, columns))
    if (prevalence or specificity) and positive is None and loaded.y.nunique() > 2:
        flag = "--prevalence" if prevalence else "--specificity"
        raise ValueError(f"With more than two classes, {flag} needs --positive.")
    if loo and loaded.has_cohorts:
        raise ValueError("Cohorts are held out whole, so --loo does not apply.")
    from jsig.cli.appraisal import Request
    from jsig.cli.findings import appraise, best_of, write_page

    steps = loaded.imputing(steps_from(step or [], floor, ceiling, log))
    plan = jsig.loo() if loo else loaded.plan(folds, repeats)
    extras = permutations, bootstrap, bates, prevalence, horizon, risk_groups
    request = Request(loaded, plan, positive, seed, *extras)
    learners = {name: behind(steps, jsig.recipe(own), flags) for name, own in recipes.items()}
    with jsig.execution(checkpoint=checkpoint), notes_once():
        appraisals, overall = appraise(learners, request, metric, nested_pick, as_json)
        if report is not None:
            say(f"Writing {report} ...")
            write_page(report, data, appraisals, overall, curves)
        if feature_table is not None:
            write_table(best_of(appraisals, overall).feature_table(), feature_table)


def demo(as_json: options.Json = False) -> None:
    """Validate shrunken centroids on Golub's leukaemia data, which ship with jsig."""
    say(
        "Golub et al. (1999), Science 286:531: 27 ALL and 11 AML samples, 3,051 genes,\n"
        "from the Bioconductor package multtest (LGPL). On your own data, the same is:\n"
        "  jsig validate expression.tsv --samples samples.tsv --label label --learner pam\n"
    )
    folder = Path(__file__).parents[1] / "data"
    validate([folder / "golub_expression.tsv.gz"], [folder / "golub_samples.tsv"], as_json=as_json)
