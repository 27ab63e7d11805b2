"""Results as text."""

import textwrap
from typing import Any

import numpy as np

from jsig.inputs.messages import counted

_TOP_FEATURES = 8
_WIDTH = 100


def describe_test_set(result: Any) -> str:
    title = f"Test set of {counted(result.n_patients, 'patient')}"
    return _paragraphs([title], _metrics(result), _confusion(result), _notes(result))


def describe_cross_validation(result: Any) -> str:
    choices = result.choices
    repeats = choices.index.get_level_values("repeat").nunique()
    title = (
        f"Cross-validation of {counted(result.n_patients, 'patient')}: "
        f"{counted(len(choices) // repeats, 'fold')} x {counted(repeats, 'repeat')}"
    )
    if len(choices) % repeats:
        title = f"{title.partition(':')[0]}: {counted(len(choices), 'fold')}"
    chosen = [
        _row(
            name,
            f"median {values.quantile(0.5, 'lower'):g}, from {values.min():g} to {values.max():g}",
        )
        for name, values in choices.items()
        if not name.startswith("best_of")
    ]
    if "best_of.winner" in choices:
        wins = choices["best_of.winner"].value_counts(normalize=True).sort_index().items()
        chosen.insert(0, _row("best_of.winner", ", ".join(f"[{i}] {s:.0%}" for i, s in wins)))
    frequency = result.selection_frequency
    top = frequency[frequency > 0].head(_TOP_FEATURES)
    if len(top) and frequency.min() < 1:
        chosen.append(_row("most often used", ", ".join(f"{f} {s:.0%}" for f, s in top.items())))
    in_folds = ["In the outer folds", *chosen]
    return _paragraphs([title], _metrics(result), _confusion(result), in_folds, _notes(result))


def _metrics(result: Any) -> list[str]:
    low, high = result.interval
    rows = [
        _row("error", f"{result.error:.3f}  (95% interval {low:.3f} to {high:.3f})"),
        _row("majority-class error", f"{result.majority_error:.3f}"),
        _row("balanced error", f"{result.balanced_error:.3f}"),
    ]
    if result.positive is not None:
        rows += [
            _row("sensitivity", f"{_figure(result.sensitivity)}  (positive: {result.positive})"),
            _row("specificity", _figure(result.specificity)),
        ]
    pooled = "  (pooled over folds, which biases it down)" if result.auc_is_pooled else ""
    return [
        *rows,
        _row("AUC", _figure(result.auc) + pooled),
        _row("Brier score", f"{result.brier:.3f}"),
    ]


def _confusion(result: Any) -> list[str]:
    table = result.confusion.map(lambda count: f"{round(count, 1):g}")
    errors = result.class_error.reindex(table.index).map("{:.3f}".format).replace("nan", "-")
    table.insert(len(table.columns), "error", errors, allow_duplicates=True)
    text = table.rename_axis(index=None, columns="true \\ predicted").to_string(col_space=7)
    return textwrap.indent(text, "  ").splitlines()


def _notes(result: Any) -> list[str]:
    return [textwrap.fill(f"Note: {note}", _WIDTH) for note in result.notes]


def _figure(value: float) -> str:
    return "undefined: a class is absent" if np.isnan(value) else f"{value:.3f}"


def _row(name: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=f"  {name:<21} ", subsequent_indent=" " * 24)


def _paragraphs(*paragraphs: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
