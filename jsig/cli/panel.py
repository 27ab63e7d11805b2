"""`jsig panel`."""

import contextlib
import json
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jsig
from jsig.cli import options, spectra_flags
from jsig.cli.choices import require_flags_of
from jsig.cli.cohort import load, reading_of, say
from jsig.cli.columns import Columns
from jsig.cli.steps import steps_from
from jsig.cli.train import save
from jsig.io.writing import require_fit_for_signature, require_writable, write_table
from jsig.results.wording import notes_once

_Names = list[str] | None


def panel(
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
    sizes: Annotated[str, Option(metavar="N,N,...", help="The sizes to try.")] = "1,2,3,5,10,20",
    include: Annotated[
        _Names, Option(metavar="FEATURE", help="A feature that must be in. Repeatable.")
    ] = None,
    exclude: Annotated[
        _Names, Option(metavar="FEATURE", help="A feature that must stay out. Repeatable.")
    ] = None,
    size: Annotated[
        int | None, Option(min=1, help="The size to show and save. [default: the smallest as good]")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save that panel's signature.")] = None,
    step: options.Steps = None,
    floor: options.Floor = None,
    ceiling: options.Ceiling = None,
    log: options.Log = False,
    folds: Annotated[int, Option(min=2, help="Outer folds.")] = 10,
    repeats: Annotated[int, Option(min=1, help="How often the outer folds are drawn.")] = 3,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="What to judge sizes by, such as auc or brier.")
    ] = None,
    specificity: options.Specificity = None,
    report: options.Report = None,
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
    as_json: options.Json = False,
) -> None:
    """Find the smallest panel of features that predicts as well as a larger one."""
    flags = dict(locals())
    require_writable([out, report, feature_table], [*data, *(samples or ()), features])
    require_fit_for_signature(out)
    if not re.fullmatch(r"[\d,; ]*\d[,; ]*", sizes):
        raise ValueError(f"--sizes takes whole numbers, as in 1,2,5, not {sizes!r}.")
    columns = Columns.of(flags)
    require_flags_of(columns.outcome.kind, flags)
    for_spectra = spectra_flags.SpectraFlags.of(flags)
    loaded = load(data, samples, columns, for_spectra, **reading_of(flags, columns))
    steps = loaded.imputing(steps_from(step or [], floor, ceiling, log))
    x = loaded.x_for(jsig.chain(*steps, jsig.ridge()))
    given: dict[str, Any] = {"positive": positive, "metric": metric, "specificity": specificity}
    given |= {"include": _names(include, x), "exclude": _names(exclude, x), "steps": steps}
    if size is not None and size < len(given["include"]):
        raise ValueError(
            f"{len(given['include'])} features must be in, so --size cannot be {size}."
        )
    given |= {"sizes": list(map(int, re.findall(r"\d+", sizes))), "size": size}
    say("Validating panels ...")
    plan = loaded.plan(folds, repeats)
    with notes_once():
        found = jsig.panel(x, loaded.y, plan, key=seed, **loaded.given, **given)
        signature, formula = found.signature(), None
        with contextlib.suppress(ValueError):  # after a step that is not linear
            formula = found.formula()
        if as_json:
            whole: dict[str, Any] = found.to_dict()
            whole |= {"formula": formula, "plan": repr(plan), "seed": seed}
            whole["sizes"] = {name: own | {"p_value": None} for name, own in whole["sizes"].items()}
            print(json.dumps(whole, indent=2), flush=True)
        else:
            print(*filter(None, [found, formula]), sep="\n\n")
    if out is not None:
        save(signature, out, [found.reported], "panel", data, columns, seed)
    if feature_table is not None:
        write_table(jsig.feature_table(signature, x, loaded.y, groups=loaded.groups), feature_table)
    if report is not None:
        title = f"Panels on {', '.join(own.name for own in data)}"
        jsig.write_report(found, report, title=title, x=x, y=loaded.y, groups=loaded.groups)
        say(f"Wrote {report}.")


def _names(given: _Names, x: Any) -> list[str]:
    """A list with commas is several features, unless one has that very name."""
    known = getattr(x, "columns", ())
    return [
        name.strip() for own in given or () for name in ([own] if own in known else own.split(","))
    ]
