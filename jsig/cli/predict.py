"""`jsig predict` and `jsig evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import jsig
from jsig.cli import options, spectra_flags
from jsig.cli.calls import Asked, as_text, calls
from jsig.cli.choices import require_flags_of
from jsig.cli.cohort import reading_of, say
from jsig.cli.columns import Columns
from jsig.cli.new_samples import SavedSignature, read_id_map, read_new
from jsig.io.sheets import column
from jsig.io.writing import require_writable
from jsig.results.wording import IN_WORDS, listed, notes_once

_FLAGS = {"classes": "--label", "survival": "--time and --event", "continuous": "--value"}
_UNREADABLE = "unreadable: "


def predict(
    file: options.SignatureFile,
    data: Annotated[
        list[Path], Argument(help="Expression files, raw spectra, or sheets that list spectra.")
    ],
    samples: Annotated[
        Path | None, Option(help="A sample sheet with the covariates, if the signature has any.")
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="One call for the replicates that share this column's value."
        ),
    ] = None,
    keep: options.Keep = None,
    cohort: Annotated[
        str | None, Option(metavar="COLUMN", help="The study, if the signature scales by cohort.")
    ] = None,
    at: Annotated[
        list[float] | None,
        Option(
            metavar="TIME", help="For survival: add the chance of no event by then. Repeatable."
        ),
    ] = None,
    risk_groups: options.RiskGroups = 2,
    id_map: options.IdMap = None,
    impute: options.Impute = False,
    any_scale: options.AnyScale = False,
    details: Annotated[
        bool, Option("--details", help="Add what else the classifier says, and spectra's quality.")
    ] = False,
    annotation: options.Annotations = None,
    part: options.Part = None,
    samples_in: options.SamplesIn = None,
    decimal: options.Decimal = None,
) -> None:
    """Predict new samples. Prints TSV: sample, predicted, each class's probability, flags.

    For survival the columns are the risk score, the risk group and the chances of --at.
    """
    flags = dict(locals())
    saved, pairs, columns = SavedSignature(file), read_id_map(id_map), Columns.of(flags)
    if at and saved.outcome != "survival":
        raise ValueError("--at is for a signature of survival.")
    reading = reading_of(flags, columns) | {"samples": samples}
    batches = [
        read_new(saved, own, pairs, skip_unreadable=True, **reading).chosen(
            columns, saved.signature
        )
        for own in data
    ]
    causes = [own for new in batches for own in new.flags]
    if causes and all(own.startswith(_UNREADABLE) for own in causes):
        raise ValueError(listed([own.removeprefix(_UNREADABLE) for own in causes]))
    asked = Asked(pairs, impute, details, at, risk_groups, group, decimal, any_scale)
    signature = saved.signature
    if signature.learner.has_decision_rule():
        for line in signature._described[-1:]:
            say(f"note: {line}")
    tables = [calls(signature, new, asked) for new in batches]
    print(as_text(tables, signature._names.digits(8)), end="")


def evaluate(
    file: options.SignatureFile,
    data: options.Data,
    samples: options.Samples = None,
    label: options.Label = None,
    time: options.Time = None,
    event: options.Event = None,
    event_value: options.EventValue = None,
    value: options.Value = None,
    covariate: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Needless: the signature names its own covariates."),
    ] = None,
    keep: options.Keep = None,
    cohort: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The study: as --batch, and scaled as in training."),
    ] = None,
    group: options.Group = None,
    batch: Annotated[
        str | None, Option(metavar="COLUMN", help="Also give the figures in each centre or day.")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The disease class, if not the signature's.")
    ] = None,
    id_map: options.IdMap = None,
    impute: options.Impute = False,
    any_scale: options.AnyScale = False,
    keep_training: Annotated[
        bool, Option("--keep-training", help="Judge the training samples too, which flatters.")
    ] = False,
    horizon: options.Horizon = None,
    risk_groups: options.RiskGroups = 2,
    report: options.Report = None,
    annotation: options.Annotations = None,
    part: options.Part = None,
    codes: options.Codes = None,
    samples_in: options.SamplesIn = None,
    decimal: options.Decimal = None,
    skip_unreadable: spectra_flags.SkipUnreadable = False,
    as_json: options.Json = False,
) -> None:
    """Judge a saved signature on patients that it has never seen."""
    flags = dict(locals())
    require_writable([report], [file, data, samples, id_map])
    saved, pairs, columns = SavedSignature(file), read_id_map(id_map), Columns.of(flags)
    if (kind := saved.outcome) != columns.outcome.kind and kind in _FLAGS:
        raise ValueError(f"The signature predicts {IN_WORDS[kind]}: give {_FLAGS[kind]}.")
    require_flags_of(kind, flags)
    if strange := {own.casefold() for own in covariate or ()} - set(
        map(str.casefold, saved.covariates)
    ):
        raise ValueError(f"The signature was trained without the covariate {listed(strange)}.")
    reading = reading_of(flags, columns) | {"samples": samples, "label": columns.outcome.names[0]}
    new = read_new(saved, data, pairs, skip_unreadable=skip_unreadable, **reading)
    signature = saved.signature
    new = new.chosen(columns, signature)
    for (sample, remarks), is_usable in zip(new.flags.items(), new.usable, strict=True):
        if remarks:
            say(f"{'note: kept' if is_usable else 'warning: left out'} {sample}: {remarks}")
    sheet = new.sheet[new.usable.to_numpy()]
    y = columns.outcome.known_in(sheet, decimal)
    if signature.classes:
        # A file has only text, but the signature may have been trained on numbers.
        spelled = {str(known).casefold(): known for known in signature.classes}
        y = y.map(lambda own: own if own in signature.classes else spelled.get(own.casefold(), own))
    batches = batch or cohort
    with notes_once():
        result = jsig.evaluate(
            signature,
            new.x.loc[y.index],
            y,
            groups=columns.groups_in(sheet),
            batch=None if batches is None else column(sheet, batches).fillna("unknown"),
            positive=positive,
            covariates=new.covariates(signature, decimal),
            id_map=pairs,
            impute=impute,
            any_scale=any_scale,
            keep_training=keep_training,
        )
        result = result.at(horizon, risk_groups=risk_groups) if kind == "survival" else result
        if as_json:
            name = signature.training.get("recipe", file.stem)
            print(json.dumps({"learners": {name: result.to_dict()}}, indent=2), flush=True)
        else:
            print(result)
    if report is not None:
        jsig.write_report(result, report, title=f"{file.name} on {data.name}", signature=signature)
        say(f"Wrote {report}.")
