"""`jsig train` and `jsig show`."""

import contextlib
import dataclasses
import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jsig
from jsig.cli import options, spectra_flags
from jsig.cli.choices import behind, recipes_for, require_flags_of
from jsig.cli.cohort import load, reading_of, say
from jsig.cli.columns import Columns
from jsig.cli.new_samples import SavedSignature
from jsig.cli.steps import steps_from
from jsig.io.writing import require_fit_for_signature, require_writable, write_table
from jsig.recipes import recipe_name
from jsig.results.wording import METRICS, counted, measure_in_words, notes_once, warn

_MOST_TERMS_SHOWN = 30


def train(
    data: options.Cohorts,
    learner: Annotated[str, Option(metavar="NAME", help="See `jsig learners`.")],
    out: Annotated[Path, Option(metavar="FILE", help="The signature file to write.")],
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
    step: options.Steps = None,
    floor: options.Floor = None,
    ceiling: options.Ceiling = None,
    log: options.Log = False,
    validate: Annotated[
        bool, Option("--validate", help="Cross-validate first, and record the result in the file.")
    ] = False,
    folds: Annotated[int, Option(min=2, help="Outer folds, for --validate.")] = 10,
    repeats: Annotated[int, Option(min=1, help="How often those are drawn.")] = 10,
    specificity: options.Specificity = None,
    coverage: options.Coverage = None,
    calibrate: options.Calibrate = False,
    feature_table: options.FeatureTable = None,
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
) -> None:
    """Fit a learner on all samples, and save the signature."""
    flags = dict(locals())
    require_writable([out, feature_table], [*data, *(samples or ()), features])
    require_fit_for_signature(out)
    columns = Columns.of(flags)
    known = recipes_for(columns.outcome.kind, [recipe_name(learner)]).popitem()[1]
    require_flags_of(columns.outcome.kind, flags)
    for_spectra = spectra_flags.SpectraFlags.of(flags)
    loaded = load(data, samples, columns, for_spectra, **reading_of(flags, columns))
    steps = loaded.imputing(steps_from(step or [], floor, ceiling, log))
    whole = behind(steps, jsig.recipe(known), flags)
    given: dict[str, Any] = loaded.given | {"positive": positive}
    x, results = loaded.x_for(whole), []
    with notes_once():
        if validate:
            say(f"Validating {learner} ...")
            plan = loaded.plan(folds, repeats)
            results = [jsig.cross_validate(whole, x, loaded.y, plan, key=seed, **given)]
            print(results[0], end="\n\n")
        else:
            _check_as_validate_does(whole, x, loaded.y, given)
        say(f"Training {learner} ...")
        signature = jsig.fit(whole, x, loaded.y, key=seed, **given)
        if feature_table is not None:
            write_table(
                jsig.feature_table(signature, x, loaded.y, groups=loaded.groups), feature_table
            )
        save(signature, out, results, learner, data, columns, seed)
        print(signature)


def _check_as_validate_does(learner: Any, x: Any, y: Any, given: dict[str, Any]) -> None:
    from jsig.verbs.experiment import Experiment

    experiment = Experiment.of("train", learner, x, y, None, **given)
    try:
        experiment.require_sizes()
    except ValueError as error:
        warn(f"Nothing can show that this signature works. {error}")


def save(
    signature: "jsig.Signature",
    out: Path,
    results: list[Any],
    recipe: str,
    data: list[Path],
    columns: Columns,
    seed: int,
) -> None:
    origin = {"recipe": recipe, "data": ", ".join(own.name for own in data)}
    origin |= {"label": ", ".join(columns.outcome.names), "seed": seed}  # type: ignore[dict-item]
    origin |= {"keep": ", ".join(columns.keep)} if columns.keep else {}
    origin |= {"cohort": columns.cohort} if columns.cohort else {}
    history = {"origin": origin | json.loads(signature._history)["origin"]}
    jsig.save(dataclasses.replace(signature, _history=json.dumps(history)), out, validation=results)
    say(f"Wrote {out}. A new sample needs {counted(len(signature.needed_features), 'feature')}.")


def show(
    file: options.SignatureFile,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Write a linear signature's genes and weights.")
    ] = None,
    needed: Annotated[
        Path | None, Option(metavar="FILE", help="Write the features that a new sample needs.")
    ] = None,
) -> None:
    """Describe a saved signature: its chain, its genes, and how it was trained and validated."""
    require_writable([weights, needed], [file])
    signature = SavedSignature(file).signature
    if weights is not None:
        jsig.export_weights(signature, weights)
    if needed is not None:
        listed = signature.needed_features
        is_weighted = listed.isin(signature.weights.index)
        write_table(listed.to_frame().assign(weighted=is_weighted)[["weighted"]], needed)
    print(signature, "", *_history(signature), sep="\n")
    if len(signature.weights) <= _MOST_TERMS_SHOWN:
        from jsig.analyses.formula import formula

        with contextlib.suppress(ValueError):  # if it is not linear
            print(f"\n{formula(signature)}")


def _history(signature: "jsig.Signature") -> list[str]:
    def spelled(value: Any) -> str:
        is_dict = isinstance(value, dict)
        return ", ".join(f"{key} {own}" for key, own in value.items()) if is_dict else str(value)

    lines = [f"{name}: {spelled(value)}" for name, value in signature.training.items()]
    lines.append(f"needs: {counted(len(signature.needed_features), 'feature')}")
    for result in signature.validations:
        low, high = result["interval"]
        main = METRICS[signature.outcome][0]
        lines.append(
            f"{result['kind']}: {measure_in_words(main)} {result[main]:.3f} "
            f"(95% interval {low:.3f} to {high:.3f}) "
            f"on {counted(result['n_patients'], 'patient')} {result.get('plan', '')}".strip()
        )
    return lines if signature.validations else [*lines, "No validation is recorded in the file."]
