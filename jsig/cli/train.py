"""`jsig train`, `jsig import` and `jsig show`."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jsig
from jsig.cli import flags
from jsig.cli.cohort import read
from jsig.io.container import read_container
from jsig.io.writing import require_outputs, write_table
from jsig.options import Options
from jsig.text.wording import counted, notes_once, progress

_MOST_TERMS_SHOWN = 30


@flags.with_options()
def train(
    learner: Annotated[str, Option(metavar="NAME", help="See `jsig learners`.")],
    out: Annotated[Path, Option(metavar="FILE", help="The signature file to write.")],
    options: Options,
    data: flags.Cohorts = None,
) -> None:
    """Fit a learner on all samples, and save the signature."""
    cohort, given = read("train", data, dataclasses.replace(options, learners=[learner]), out)
    with notes_once():
        signature = jsig.train(cohort, learner, each=lambda _, own: print(own, end="\n\n"), **given)
        save(signature, out)
        print(signature)


def import_(
    weights: Annotated[
        Path, Argument(help="A table with the columns feature and weight, or a formula of jsig's.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The signature file to write.")],
    outcome: Annotated[
        str | None, Option(metavar="classes|survival|continuous", help="What the score predicts.")
    ] = None,
    scale: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="First take log2, log2-plus-1, log-cpm or, within each cohort, z-score or ranks. "
            "Repeatable. [default: values as they are]",
        ),
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The class that a high score stands for.")
    ] = None,
    negative: Annotated[str | None, Option(metavar="CLASS", help="The other class.")] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")] = None,
) -> None:
    """Turn published weights into a signature, which is never refitted."""
    require_outputs([weights], signature=out)
    given: Any = {"positive": positive, "negative": negative, "decimal": decimal}
    signature = jsig.from_weights(weights, outcome, scale=scale or (), **given)
    save(signature, out)
    print(signature)


def write_page(found: Any, options: Options, **parts: Any) -> None:
    jsig.write_report(found, options.report, figures=options.figures, **parts)
    progress(f"Wrote {' and '.join(str(own) for own in (options.report, options.figures) if own)}.")


def save(signature: "jsig.Signature", out: Path, *results: Any) -> None:
    jsig.save(signature, out, validation=results)
    progress(
        f"Wrote {out}. A new sample needs {counted(len(signature.needed_features), 'feature')}."
    )


def load(file: Path) -> "jsig.Signature":
    read_container(file)  # which refuses without waiting for JAX
    return jsig.load(file)


def show(
    file: flags.SignatureFile,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Write a linear signature's features and weights.")
    ] = None,
    needed: Annotated[
        Path | None, Option(metavar="FILE", help="Write the features that a new sample needs.")
    ] = None,
) -> None:
    """Describe a saved signature: its chain, its features, and how it was trained and validated."""
    require_outputs([file], tables=[weights, needed])
    signature = load(file)
    if weights is not None:
        jsig.export_weights(signature, weights)
    if needed is not None:
        listed = signature.needed_features
        is_weighted = listed.isin(signature.weights.index)
        write_table(listed.to_frame().assign(weighted=is_weighted)[["weighted"]], needed)
    print(signature, "", *_history(signature), sep="\n")
    if len(signature.weights) <= _MOST_TERMS_SHOWN:
        with contextlib.suppress(ValueError):  # if it is not linear
            print(f"\n{jsig.formula(signature)}")
    elif signature._relevance.coefficients is not None and weights is None:
        print("\nIts formula is too long to show. --weights FILE writes it as a table.")


def _history(signature: "jsig.Signature") -> list[str]:
    def spelled(value: Any) -> str:
        is_dict = isinstance(value, dict)
        return ", ".join(f"{key} {own}" for key, own in value.items()) if is_dict else str(value)

    lines = [f"{name}: {spelled(value)}" for name, value in signature.training.items()]
    lines.append(f"needs: {counted(len(signature.needed_features), 'feature')}")
    for result in signature.validations:
        main = signature._names.outcome.metric()
        figure = main.shown(result[main.name], result["interval"])
        size = f"n = {result['n_patients']:,}"
        lines.append(
            f"{result['kind']}: {main.label} {figure}, {size} {result.get('plan', '')}".strip()
        )
    return lines if signature.validations else [*lines, "No validation is recorded in the file."]
