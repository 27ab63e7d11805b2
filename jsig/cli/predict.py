"""`jsig predict` and `jsig evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Argument, Option

import jsig
from jsig.cli import options
from jsig.cli.cohort import say
from jsig.cli.new_samples import NewSamples, SavedSignature, read_id_map, read_new
from jsig.io.joining import labelled
from jsig.io.sheets import column
from jsig.io.writing import require_writable, table_text


def predict(
    file: options.SignatureFile,
    data: Annotated[
        list[Path], Argument(help="Expression files, raw spectra, or sheets that list spectra.")
    ],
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
    """Classify new samples. Prints TSV: sample, predicted, each class's probability, flags."""
    saved, pairs = SavedSignature(file), read_id_map(id_map)
    reading = {"part": part, "samples_in": samples_in, "decimal": decimal}
    batches = (read_new(saved, d, pairs, annotations=annotation or (), **reading) for d in data)
    tables = [_predictions(saved.signature, new, pairs, impute, details) for new in batches]
    print(table_text(pd.concat(tables)), end="")


def _predictions(
    signature: "jsig.Signature", new: NewSamples, id_map: Any, impute: bool, details: bool
) -> pd.DataFrame:
    """An unusable spectrum keeps its row, with flags and no prediction."""
    from jsig.verbs.prediction import score

    rows = pd.RangeIndex(len(new.x))
    usable, flags = rows[new.usable.to_numpy()], new.flags.set_axis(rows)
    parts: list[Any] = [
        pd.DataFrame(columns=["predicted", *signature.classes]),
        flags.rename("flags"),
    ]
    if len(usable):
        scored = score(signature, new.x.iloc[usable], id_map, impute)
        for remark, applies in scored.matched.flags.items():
            flags[usable[applies]] = (flags[usable[applies]] + f"; {remark}").str.removeprefix("; ")
        found = pd.concat([scored.labels().astype(object), scored.probabilities()], axis=1)
        parts = [found.set_axis(usable), flags.rename("flags")]
        parts += [scored.detail_table().set_axis(usable)] * details
    for sample, reason in new.flags[~new.usable].items():
        say(f"warning: no prediction for {sample}: {reason}")
    return pd.concat([part.reindex(rows) for part in parts], axis=1).set_axis(new.x.index)


def evaluate(
    file: options.SignatureFile,
    data: options.Data,
    samples: options.Samples = None,
    label: options.Label = "label",
    group: options.Group = None,
    batch: Annotated[
        str | None, Option(metavar="COLUMN", help="Also give the error in each centre or day.")
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The disease class, if not the signature's.")
    ] = None,
    id_map: options.IdMap = None,
    impute: options.Impute = False,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page with plots and methods.")
    ] = None,
    annotation: options.Annotations = None,
    part: options.Part = None,
    codes: options.Codes = None,
    samples_in: options.SamplesIn = None,
    decimal: options.Decimal = None,
    as_json: options.Json = False,
) -> None:
    """Judge a saved signature on patients that it has never seen."""
    require_writable([report], [file, data, samples, id_map])
    saved, pairs = SavedSignature(file), read_id_map(id_map)
    others = [name for name in (group, batch, *(annotation or ())) if name is not None]
    reading = {"part": part, "codes": codes, "samples_in": samples_in, "decimal": decimal}
    new = read_new(saved, data, pairs, samples=samples, label=label, annotations=others, **reading)
    signature = saved.signature
    for (sample, flags), is_usable in zip(new.flags.items(), new.usable, strict=True):
        if flags:
            say(f"{'note: kept' if is_usable else 'warning: left out'} {sample}: {flags}")
    sheet = new.sheet[new.usable.to_numpy()]
    # A file has only text, but the signature may have been trained on numbers.
    spelled = {str(known).casefold(): known for known in signature.classes}
    y = labelled(column(sheet, label))
    y = y.map(
        lambda text: text if text in signature.classes else spelled.get(text.casefold(), text)
    )
    groups = None if group is None else column(sheet, group)
    result = jsig.evaluate(
        signature,
        new.x.loc[y.index],
        y,
        groups=groups,
        positive=positive,
        id_map=pairs,
        impute=impute,
    )
    by_batch = None if batch is None else _by_batch(result, column(sheet, batch), groups)
    if as_json:
        summary = result.to_dict() | (
            {} if by_batch is None else {"batches": by_batch.to_dict("index")}
        )
        name = signature.training.get("recipe", file.stem)
        print(json.dumps({"learners": {name: summary}}, indent=2), flush=True)
    else:
        print(result, *([] if by_batch is None else ["", by_batch.round(3).to_string()]), sep="\n")
    if report is not None:
        jsig.write_report(result, report, title=f"{file.name} on {data.name}", signature=signature)
        say(f"Wrote {report}.")


def _by_batch(
    result: "jsig.Performance", batch: pd.Series, groups: pd.Series | None
) -> pd.DataFrame:
    """Each batch's patients, and the share of them whose prediction is wrong."""
    calls = result.predictions.set_index("sample")
    calls["batch"] = batch.fillna("unknown")
    calls["patient"] = calls.index if groups is None else groups
    calls = calls.drop_duplicates(["batch", "patient", "label"])
    wrong = (calls["label"] != calls["predicted"]).groupby(calls["batch"])
    return pd.DataFrame({"patients": wrong.size(), "error": wrong.mean()})
