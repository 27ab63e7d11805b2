"""Results as text."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from jsig.results.wording import counted, listed

_TOP_FEATURES = 8
_WIDTH = 100
# One or two tests of a sample say little about whether it always fails.
_FEWEST_TESTS = 3

NOT_BIOMARKERS = (
    "A selected feature is not thereby a biomarker. It helped to predict in these patients; other "
    "features may do as well, and nothing here shows a causal role."
)


def describe(title: str, rows: dict[str, str], notes: Sequence[str], *tables: str) -> str:
    """A result in the layout that all of them share."""
    indented = [textwrap.indent(table, "  ").splitlines() for table in tables]
    figures = [_row(name, text) for name, text in rows.items()]
    return _paragraphs([title], *indented, figures, _notes(notes))


def always_misclassified(result: Any) -> list[Any]:
    """The samples that were tested several times, and failed every time."""
    tests, error = result.predictions["sample"].value_counts(), result.sample_error
    return error.index[(error == 1) & (tests.reindex(error.index) >= _FEWEST_TESTS)].tolist()


def cohort_in_words(result: Any) -> str:
    """How many patients there are, and how many labels if some patients have several."""
    groups = getattr(result, "_groups", None)
    people = result.n_patients if groups is None else len(np.unique(groups))
    if people == result.n_patients:
        return counted(people, "patient")
    return f"{counted(people, 'patient')} with {result.n_patients:,} labels"


def describe_test_set(result: Any) -> str:
    title = f"Test set of {counted(result.n_patients, 'patient')}"
    return _paragraphs([title], _metrics(result), _confusion(result), _notes(result.notes))


def describe_cross_validation(result: Any) -> str:
    choices = result.choices
    repeats = choices.index.get_level_values("repeat").nunique()
    title = (
        f"Cross-validation of {cohort_in_words(result)}: "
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
    frequency, notes = result.selection_frequency, result.notes
    top = frequency[frequency > 0].head(_TOP_FEATURES)
    if len(top) and frequency.min() < 1:
        chosen.append(_row("most often used", ", ".join(f"{f} {s:.0%}" for f, s in top.items())))
        notes += (NOT_BIOMARKERS,)
    if result.stability is not None:
        chosen.append(_row("stability", f"{result.stability:.2f}  (Nogueira's index)"))
    if always := always_misclassified(result):
        chosen.append(_row("always misclassified", listed(always, _TOP_FEATURES)))
    in_folds = ["In the outer folds", *chosen]
    return _paragraphs([title], _metrics(result), _confusion(result), in_folds, _notes(notes))


def _metrics(result: Any) -> list[str]:
    whose = "this signature's" if result.error_kind == "conditional" else "the learner's"
    rows = [
        _row("error", f"{_figure(result.error, result.interval)}  {result.error_kind}: {whose}"),
        _row("majority-class error", f"{result.majority_error:.3f}"),
        _row("balanced error", f"{result.balanced_error:.3f}"),
    ]
    if result.positive is not None:
        sensitivity = _figure(result.sensitivity, result.sensitivity_interval)
        rows += [
            _row("sensitivity", f"{sensitivity}  (positive: {result.positive})"),
            _row("specificity", _figure(result.specificity, result.specificity_interval)),
        ]
    pooled = "  (pooled over folds, which biases it down)" if result.auc_is_pooled else ""
    return [
        *rows,
        _row("AUC", _figure(result.auc, result.auc_interval) + pooled),
        _row("Brier score", f"{result.brier:.3f}"),
    ]


def _confusion(result: Any) -> list[str]:
    table = result.confusion.map(lambda count: f"{round(count, 1):g}")
    errors = result.class_error.reindex(table.index).map("{:.3f}".format).replace("nan", "-")
    table.insert(len(table.columns), "error", errors, allow_duplicates=True)
    text = table.rename_axis(index=None, columns="true \\ predicted").to_string(col_space=7)
    return textwrap.indent(text, "  ").splitlines()


def _notes(notes: Sequence[str]) -> list[str]:
    return [textwrap.fill(f"Note: {note}", _WIDTH) for note in notes]


def _figure(value: float, interval: tuple[float, float]) -> str:
    if np.isnan(value):
        return "undefined: a class is absent"
    return f"{value:.3f}  (95% interval {interval[0]:.3f} to {interval[1]:.3f})"


def _row(name: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=f"  {name:<21} ", subsequent_indent=" " * 24)


def _paragraphs(*paragraphs: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
