"""Results as text."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from jsig.results.wording import counted, in_lines, listed, measure_in_words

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
    return _paragraphs([title], *indented, figures, in_lines(notes))


def always_misclassified(result: Any) -> list[Any]:
    """The samples that were tested several times, and failed every time."""
    tests, error = result.predictions["sample"].value_counts(), result.sample_error
    return error.index[(error == 1) & (tests.reindex(error.index) >= _FEWEST_TESTS)].tolist()


def cohort_in_words(result: Any) -> str:
    """How many patients there are, and how many outcomes if some patients have several."""
    people, noun = result.n_patients, "labels" if result.outcome == "classes" else "outcomes"
    if result._rows.replicates is not None:  # look-alikes are not known to be one patient
        people = len(np.unique(result._rows.replicates[result._rows.weight > 0]))
    elif result._groups is not None and result.outcome == "classes":
        people = len(np.unique(result._groups[result._rows.weight > 0]))
    elif result._groups is not None and result._tally.held_out.counts.any(axis=0).sum() == people:
        people = len(result._figures._tested[1])
    if people == result.n_patients:
        return counted(people, "patient")
    return f"{counted(people, 'patient')} with {result.n_patients:,} {noun}"


def describe_test_set(result: Any) -> str:
    title = f"Test set of {cohort_in_words(result)}"
    lead = [title, *_positive(result)]
    return _paragraphs(lead, *_figures(result), _batches(result), in_lines(result.notes))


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
            "features used" if name == "features" else name,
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
        chosen.append(
            _row(
                "stability",
                f"{result.stability:.2f}  (1 if all folds use the same features, 0 by chance)",
            )
        )
    if result.outcome == "classes" and (always := always_misclassified(result)):
        chosen.append(_row("always misclassified", listed(always, _TOP_FEATURES)))
    in_folds = ["What the folds chose", *chosen]
    lead = [title, *_positive(result)]
    return _paragraphs(lead, *_figures(result), _batches(result), in_folds, in_lines(notes))


def _positive(result: Any) -> list[str]:
    return [] if result._names.positive is None else [f"Positive class: {result.positive}"]


def _figures(result: Any) -> list[list[str]]:
    if result.outcome == "classes":
        return [_metrics(result), _sets(result), _added_value(result), _confusion(result)]
    if result.outcome == "continuous":
        return [_of_values(result), _added_value(result)]
    concordance = _figure(result.concordance, result.interval)
    first = [
        _row("concordance", f"{concordance}  0.5 is chance, 1 a perfect order"),
        _row("events", f"{result.n_events:,}"),
    ]
    return [first, _added_value(result), *_at_horizon(result)]


def batch_table(result: Any) -> str:
    return result.by_batch.to_string(float_format="{:.3f}".format, na_rep="-", index_names=False)


def _batches(result: Any) -> list[str]:
    if not result._shows_batches:
        return []
    held_out = ", held out in turn" * (result.error_kind == "unconditional")
    return [f"In each batch or cohort{held_out}", textwrap.indent(batch_table(result), "  ")]


def _of_values(result: Any) -> list[str]:
    low, high = result.interval
    return [
        _row("RMSE", f"{result.rmse:#.4g}  (95% interval {low:#.4g} to {high:#.4g})"),
        _row(
            "RMSE of the mean",
            f"{result.baseline_rmse:#.4g}  (always predicting {mean_in_words(result)})",
        ),
        _row(
            "R squared", f"{_figure(result.r2, result.r2_interval)}  0 is no better than that mean"
        ),
    ]


def mean_in_words(result: Any) -> str:
    return "the training mean" if result.error_kind == "unconditional" else "this test set's mean"


def _added_value(result: Any) -> list[str]:
    if (added := result.added_value) is None:
        return []
    names = ", ".join(own.name for own in result._names.covariates)
    alone, name = result.clinical, measure_in_words(added.measure)
    change = f"{'rise' if added.measure == 'concordance' else 'fall'} in {name}"
    return [
        textwrap.fill(f"What the features add to {names}", _WIDTH),
        _row("covariates alone", f"{_figure(alone._main[1], alone.interval)}  {name}"),
        _row("with the features", _figure(result._main[1], result.interval)),
        _row("added value", f"{_figure(added.estimate, added.interval)}  the {change}"),
    ]


def _at_horizon(result: Any) -> list[list[str]]:
    if np.isnan(horizon := result.horizon):
        return []
    predicted, observed, *ends, _ = result._figures._calibration(1).iloc[0]
    plain = f"one curve for all gives {result.baseline_brier:.3f}"
    figures = [
        f"At time {horizon:g}",
        _row("Uno's concordance", _figure(result.uno_concordance, result.uno_concordance_interval)),
        _row("AUC", _figure(result.auc, result.auc_interval)),
        _row("Brier score", f"{_figure(result.brier, result.brier_interval)}  {plain}"),
        _row("without an event", f"{_figure(observed, ends)}  predicted: {predicted:.3f}"),
    ]
    groups = [
        _row(
            f"{name} risk",
            f"{_figure(survival, interval, 'not followed that long')}  "
            f"{patients:.0f} patients, {events:.0f} events by then",
        )
        for name, patients, events, survival, *interval in result.risk_groups.itertuples()
    ]
    p_value = result._figures._log_rank_p_value
    judged = "its p-value takes permutations" if p_value is None else f"p = {p_value:.2g}"
    return [
        figures,
        [
            f"Share without an event at time {horizon:g}, in groups cut by the training scores",
            *groups,
            _row("log-rank z", f"{result.log_rank:.2f}  ({judged})"),
        ],
    ]


def _metrics(result: Any) -> list[str]:
    rows = [
        _row(
            "error",
            f"{_figure(result.error, result.interval)}  the share of wrong calls",
        ),
        _row(
            "majority-class error",
            f"{result.majority_error:.3f}  (always naming the largest class)",
        ),
        _row("balanced error", f"{result.balanced_error:.3f}  (with every class counting alike)"),
    ]
    if result.positive is not None:
        sensitivity = _figure(result.sensitivity, result.sensitivity_interval)
        rows += [
            _row("sensitivity", f"{sensitivity}  (positive: {result.positive})"),
            _row("specificity", _figure(result.specificity, result.specificity_interval)),
        ]
    pooled = (
        "  (pooled over folds, which biases it down)"
        if result.auc_is_pooled
        else "  0.5 is chance, 1 is perfect"
    )
    return [
        *rows,
        _row("AUC", _figure(result.auc, result.auc_interval) + pooled),
        _row(
            "Brier score", f"{result.brier:.3f}  (squared error of the probabilities; 0 is perfect)"
        ),
    ]


def _sets(result: Any) -> list[str]:
    if result.coverage is None:
        return []
    return [
        _row("coverage", f"{result.coverage:.3f}  (samples whose set of classes held their own)"),
        _row("in each class", ", ".join(f"{c} {s:.3f}" for c, s in result.class_coverage.items())),
        _row("undecided", f"{result.undecided:.3f}  (several classes, or unknown)"),
        _row(
            "called unknown", f"{result.unknown:.3f}  (false alarms: all were of trained classes)"
        ),
    ]


def _confusion(result: Any) -> list[str]:
    table = result.confusion.map(lambda count: f"{round(count, 1):g}")
    errors = result.class_error.reindex(table.index).map("{:.3f}".format).replace("nan", "-")
    table.insert(len(table.columns), "error", errors, allow_duplicates=True)
    text = table.rename_axis(index=None, columns="true \\ predicted").to_string(col_space=7)
    return textwrap.indent(text, "  ").splitlines()


def _figure(
    value: float, interval: Sequence[float], otherwise: str = "undefined in these patients"
) -> str:
    if np.isnan(value):
        return otherwise
    return f"{value:.3f}  (95% interval {interval[0]:.3f} to {interval[1]:.3f})"


def _row(name: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=f"  {name:<21} ", subsequent_indent=" " * 24)


def _paragraphs(*paragraphs: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
