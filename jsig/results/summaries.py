"""Results as text."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jsig.outcomes import known_metrics
from jsig.outcomes.figures import Metric, Row
from jsig.results import clinical_summaries as clinical
from jsig.results import layers
from jsig.text.wording import counted, in_lines, listed

_TOP_FEATURES = 8
_WIDTH = 100
_HEADINGS = {
    "interval_low": "CI from",
    "interval_high": "to",
    "clinical": "covariates alone",
    "added_value": "added value",
    "standard_error": "standard error",
    "p_value": "p",
    "p_holm": "Holm's p",
    "random_median": "random: median",
    "random_95th": "95th percentile",
    "adjusted_p_value": "Holm's p",
}
# One or two tests of a sample say little about whether it always fails.
_FEWEST_TESTS = 3

NOT_BIOMARKERS = (
    "A selected feature is not thereby a biomarker. It helped to predict in these samples; other "
    "features may do as well, and nothing here shows a causal role."
)


def describe(title: str, rows: dict[str, str], notes: Sequence[str], *tables: str) -> str:
    """A result in the layout that all of them share."""
    figures = [_row(name, text) for name, text in rows.items()]
    indented = [[textwrap.indent(table, "  ")] for table in tables]
    return _paragraphs([title], figures, *indented, in_lines(notes))


def in_words(table: pd.DataFrame, unit: str = "sample") -> pd.DataFrame:
    """With its columns named for readers."""
    labels = {name: own.label for name, own in known_metrics().items()}
    return table.rename(columns=labels | _HEADINGS | {"patients": f"{unit}s"})


def as_text(table: pd.DataFrame, unit: str = "sample") -> str:
    named = in_words(table, unit).rename_axis(index=None, columns=str(table.index.name or ""))
    return named.to_string(float_format="{:.3f}".format, na_rep="-", col_space=6)


def always_misclassified(result: Any) -> list[Any]:
    """The samples that were tested several times, and failed every time."""
    if (error := getattr(result, "sample_error", None)) is None:
        return []
    tests = result.predictions["sample"].value_counts()
    return error.index[(error == 1) & (tests.reindex(error.index) >= _FEWEST_TESTS)].tolist()


def cohort_in_words(result: Any) -> str:
    rows = result._rows
    is_live = np.asarray(rows.weight) > 0
    samples = counted(int(is_live.sum()), "sample")
    if rows.groups is None:
        return samples
    groups = len(np.unique(np.asarray(rows.averaged_by)[is_live]))
    return samples + f" from {counted(groups, result._names.unit)}" * bool(groups < is_live.sum())


def figure_in_words(result: Any, metric: Metric | None = None) -> str:
    metric, estimate, interval, _ = result._figures.row(metric) if metric else result._main
    return f"the {metric.label} is {metric.shown(estimate, interval)}"


def added_rows(result: Any) -> list[Row]:
    """Given covariates: their own main figure, and what the features add."""
    if (added := result.added_value) is None:
        return []
    main, names = result._main.metric, ", ".join(own.name for own in result._names.covariates)
    change = f"the {'rise' if main.higher_is_better else 'fall'} in {main.label} with the features"
    own = result.clinical._main
    alone = Row(main._replace(label="covariates alone"), own.estimate, own.interval, names)
    return [alone, Row(main._replace(label="added value"), added.estimate, added.interval, change)]


def describe_test_set(result: Any) -> str:
    title = f"Test set of {cohort_in_words(result)}"
    return _paragraphs([title], *_figures(result), in_lines(result.notes))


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
    if always := always_misclassified(result):
        chosen.append(_row("always misclassified", listed(always, _TOP_FEATURES)))
    in_folds = ["What the folds chose", *chosen]
    return _paragraphs([title], *_figures(result), in_folds, in_lines(notes))


def _figures(result: Any) -> list[list[str]]:
    def line(row: Row) -> str:
        figure = row.metric.shown(row.estimate, row.interval)
        return _row(row.metric.label, f"{figure:<30} {row.gloss}".rstrip())

    tables = result._figures.tables()
    if result._shows_batches:
        held_out = ", held out in turn" * (result.error_kind == "unconditional")
        tables[f"In each batch or cohort{held_out}"] = result.by_batch

    def captioned(tables: dict[str, pd.DataFrame]) -> list[list[str]]:
        return [
            [caption, textwrap.indent(as_text(table, result._figures._unit), "  ")]
            for caption, table in tables.items()
        ]

    effects = [text for own in captioned(clinical.effect_tables(result)) for text in own]
    indented: Any = {"initial_indent": "  ", "subsequent_indent": "  "}
    return [
        [*map(line, (*result._figures.rows(), *clinical.calibration_rows(result)))],
        [*map(line, added_rows(result))],
        [text for own in captioned(layers.tables(result)) for text in own]
        + textwrap.wrap(" ".join(layers.on_fewest(result)), _WIDTH, **indented),
        effects + textwrap.wrap(" ".join(clinical.on_effects(result)), _WIDTH, **indented),
        *captioned(tables | clinical.pooled_tables(result) | clinical.rival_tables(result)),
    ]


def _row(name: str, text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=f"  {name:<21} ", subsequent_indent=" " * 24)


def _paragraphs(*paragraphs: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
