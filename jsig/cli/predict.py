"""`jsig predict` and `jsig evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Argument, Option

import jsig
from jsig.cli import options
from jsig.cli.choices import require_flags_of
from jsig.cli.cohort import reading_of, say
from jsig.cli.columns import Columns
from jsig.cli.new_samples import NewSamples, SavedSignature, read_id_map, read_new
from jsig.io.sheets import column
from jsig.io.writing import require_writable, table_text
from jsig.results.wording import IN_WORDS, listed

_FLAGS = {"classes": "--label", "survival": "--time and --event", "continuous": "--value"}


def predict(
    file: options.SignatureFile,
    data: Annotated[
        list[Path], Argument(help="Expression files, raw spectra, or sheets that list spectra.")
    ],
    samples: Annotated[
        Path | None, Option(help="A sample sheet with the covariates, if the signature has any.")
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
    details: Annotated[
        bool, Option("--details", help="Add what else the classifier says, such as an interval.")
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
    batches = (read_new(saved, d, pairs, **reading).chosen(columns, saved.signature) for d in data)
    asked = pairs, impute, details, at, risk_groups
    tables = [_predictions(saved.signature, new, *asked) for new in batches]
    print(table_text(pd.concat(tables)), end="")


def _predictions(
    signature: "jsig.Signature",
    new: NewSamples,
    id_map: Any,
    impute: bool,
    details: bool,
    times: list[float] | None,
    risk_groups: int,
) -> pd.DataFrame:
    """An unusable spectrum keeps its row, with flags and no prediction."""
    from jsig.verbs.scoring import score

    rows = pd.RangeIndex(len(new.x))
    usable, flags = rows[new.usable.to_numpy()], new.flags.set_axis(rows)
    first = "risk" if signature.outcome == "survival" else "predicted"
    parts: list[Any] = [pd.DataFrame(columns=[first, *signature.classes]), flags.rename("flags")]
    if len(usable):
        scored = score(signature, new.x.iloc[usable], id_map, impute, new.covariates(signature))
        flags[usable] = (flags[usable] + "; " + scored.flags()).str.strip("; ")
        found, more = [scored.predictions()], scored.detail_table(risk_groups)
        if signature.classes:
            found = [found[0].astype(object), scored.probabilities()]
        if "set" in more:
            found.append(more.pop("set").map(lambda own: " or ".join(map(str, own))))
        if signature.outcome == "survival":
            found.append(more.pop("risk_group"))
            found += (
                [scored.survival(times).rename(columns="survival at {:g}".format)] if times else []
            )
        parts = [pd.concat(found, axis=1).set_axis(usable), flags.rename("flags")]
        parts += [more.set_axis(usable)] * details
    for sample, reason in new.flags[~new.usable].items():
        say(f"warning: no prediction for {sample}: {reason}")
    return pd.concat([part.reindex(rows) for part in parts], axis=1).set_axis(new.x.index)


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
    horizon: options.Horizon = None,
    risk_groups: options.RiskGroups = 2,
    report: options.Report = None,
    annotation: options.Annotations = None,
    part: options.Part = None,
    codes: options.Codes = None,
    samples_in: options.SamplesIn = None,
    decimal: options.Decimal = None,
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
    new = read_new(saved, data, pairs, **reading).chosen(columns, saved.signature)
    signature = saved.signature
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
    result = jsig.evaluate(
        signature,
        new.x.loc[y.index],
        y,
        groups=None if group is None else column(sheet, group),
        batch=None if batches is None else column(sheet, batches).fillna("unknown"),
        positive=positive,
        covariates=new.covariates(signature),
        id_map=pairs,
        impute=impute,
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
