"""`jsig predict` and `jsig evaluate`."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import jsig
from jsig.cli import flags
from jsig.cli.train import load, save, write_page
from jsig.io.writing import require_outputs, table_text
from jsig.options import Options, fields_of
from jsig.text.wording import listed, notes_once, progress

_UNREADABLE = "unreadable: "


@flags.with_options()
def predict(
    file: flags.SignatureFile,
    options: Options,
    data: Annotated[
        list[Path] | None,
        Argument(help="Expression files, raw spectra, or sheets that list spectra."),
    ] = None,
) -> None:
    """Predict new samples. Prints TSV: sample, predicted, each class's probability, flags.

    For survival the columns are the risk score, the risk group and the probabilities of --at.
    """
    signature = load(file)
    cohorts, given = _read("predict", signature, data or [], options)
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
    options: Options,
    data: Annotated[Path | None, Argument(help=flags.DATA)] = None,
    as_json: flags.Json = False,
) -> None:
    """Judge a saved signature on samples that it has never seen."""
    inputs = [
        file,
        data,
        *options.layer_files.values(),
        *options.samples,
        options.id_map,
        *options.against,
    ]
    require_outputs(
        inputs, report=options.report, figures=options.figures, signature=options.recalibrate
    )
    signature, *rivals = map(load, [file, *options.against])
    name, *names = _names(signature, file, options.against)
    (cohort,), given = _read("evaluate", signature, [data] if data else [], options, rivals)
    from jsig.analyses.next_study import NextStudy, widths_in
    from jsig.verbs.applying import How

    widths_in(options.width, signature._names.outcome)
    how = {own: given[own] for own in How._fields if own in given}
    times = {"horizon": options.horizon, "risk_groups": options.risk_groups}
    with notes_once():
        against = dict(zip(names, rivals, strict=True))
        result = jsig.evaluate(signature, cohort, against=against, **how, **times)
        if not as_json:
            print(result, flush=True)
        parts: dict[str, Any] = {"next_study": NextStudy.of(result, options.width)}
        if count := options.random_signatures:
            drawn = jsig.random_signatures(signature, cohort, count=count, key=options.seed, **how)
            parts["random_signatures"] = drawn
        parts = {key: own for key, own in parts.items() if own is not None}
        if as_json:
            told = {key: own.to_dict() for key, own in ({name: result} | result.against).items()}
            told[name] |= {key: own.to_dict() for key, own in parts.items()}
            print(json.dumps({"learners": told}, indent=2))
        elif parts:
            print(*(f"\n{own}" for own in parts.values()), sep="\n")
        if options.report or options.figures:
            parts |= {"title": f"{file.name} on {cohort.origin['data']}", "signature": signature}
            write_page(result, options, **parts)
        if options.recalibrate is not None:
            save(jsig.recalibrate(signature, cohort, **how), options.recalibrate)


def _names(signature: "jsig.Signature", file: Path, others: Sequence[Path]) -> list[str]:
    """The recipe of the first and the files of the rest; or all their paths, if two agree."""
    names = [signature.training.get("recipe", file.stem), *(own.stem for own in others)]
    if len({own.resolve() for own in (file, *others)}) < len(names):
        raise ValueError("A signature is given twice.")
    return names if len(set(names)) == len(names) else [str(own) for own in (file, *others)]


def _read(
    command: str, signature: "jsig.Signature", data: list[Path], options: Options, rivals: Any = ()
) -> Any:
    from jsig.io.new_samples import new_cohort, read_id_map

    options.require_data(data)
    options = dataclasses.replace(options, id_map=read_id_map(options.id_map))
    each: Any = data or [None]
    cohorts = [new_cohort(signature, own, options, command == "evaluate", rivals) for own in each]
    return cohorts, options.among(fields_of(command, for_reading=False))
