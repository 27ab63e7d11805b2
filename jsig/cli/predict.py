"""`jsig predict` and `jsig evaluate`."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import jsig
from jsig.cli import flags
from jsig.cli.train import load
from jsig.io.writing import require_outputs, table_text
from jsig.options import Options, fields_of
from jsig.text.wording import listed, notes_once, progress

_UNREADABLE = "unreadable: "


@flags.with_options()
def predict(
    file: flags.SignatureFile,
    data: Annotated[
        list[Path], Argument(help="Expression files, raw spectra, or sheets that list spectra.")
    ],
    options: Options,
) -> None:
    """Predict new samples. Prints TSV: sample, predicted, each class's probability, flags.

    For survival the columns are the risk score, the risk group and the probabilities of --at.
    """
    signature, cohorts, given = _read("predict", file, data, options)
    qualities = [own.layer.quality for own in cohorts]
    causes = [cause for own in qualities for cause in ([""] if own is None else own["flags"])]
    if all(own.startswith(_UNREADABLE) for own in causes):
        raise ValueError(listed([own.removeprefix(_UNREADABLE) for own in causes]))
    for line in signature._described[-1:] if signature.learner.has_decision_rule() else ():
        progress(f"note: {line}")
    tables = [jsig.predict_table(signature, own, **given) for own in cohorts]
    # A table without any call lacks some columns.
    columns = max((own.columns for own in tables), key=len)
    for position, table in enumerate(tables):
        whole = table if table.shape[1] == len(columns) else table.reindex(columns=columns)
        text = table_text(whole, digits=signature._names.digits(8))
        print(text.partition("\n")[2] if position else text, end="")


@flags.with_options()
def evaluate(
    file: flags.SignatureFile,
    data: Annotated[Path, Argument(help=flags.DATA)],
    options: Options,
    as_json: flags.Json = False,
) -> None:
    """Judge a saved signature on samples that it has never seen."""
    require_outputs([file, data, *options.samples, options.id_map], report=options.report)
    signature, (cohort,), given = _read("evaluate", file, [data], options)
    report = given.pop("report", None)
    with notes_once():
        result = jsig.evaluate(signature, cohort, **given)
        name = signature.training.get("recipe", file.stem)
        print(json.dumps({"learners": {name: result.to_dict()}}, indent=2) if as_json else result)
    if report is not None:
        jsig.write_report(result, report, title=f"{file.name} on {data.name}", signature=signature)
        progress(f"Wrote {report}.")


def _read(command: str, file: Path, data: list[Path], options: Options) -> Any:
    signature = load(file)
    from jsig.io.new_samples import new_cohort, read_id_map

    options = dataclasses.replace(options, id_map=read_id_map(options.id_map))
    cohorts = [new_cohort(signature, own, options, command == "evaluate") for own in data]
    return signature, cohorts, options.among(fields_of(command, for_reading=False))
