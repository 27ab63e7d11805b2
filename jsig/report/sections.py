"""The sections between the answer and the methods. One with nothing to show gives no blocks."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from jsig.analyses.feature_table import feature_table
from jsig.outcomes.class_figures import ClassFigures
from jsig.outcomes.survival_figures import SurvivalFigures
from jsig.outcomes.value_figures import ValueFigures
from jsig.report import (
    clinical_sections,
    curve_plots,
    feature_plots,
    layer_sections,
    outcome_plots,
    performance_plots,
)
from jsig.report.blocks import Block, Text, figure, table
from jsig.report.findings import Findings
from jsig.report.runs import lcms_runs
from jsig.results.annotation import unpack
from jsig.results.clinical_summaries import calibration_rows, pooled_tables
from jsig.results.summaries import (
    NOT_BIOMARKERS,
    added_rows,
    always_misclassified,
    figure_in_words,
    in_words,
)
from jsig.text.wording import counted

_MOST_ROWS = 25
_MOST_ANNOTATION_COLUMNS = 4
_MOST_CLASSES_PLOTTED = 10
_LONGEST_ANNOTATION = 160
_TESTS = {
    "log2_fold_change": "log2 fold change",
    "hazard_ratio": "hazard ratio",
    "p_value": "p",
    "fdr": "FDR",
}


def _performance(found: Findings) -> Iterator[Block]:
    result = found.result
    if found.comparison is not None:
        yield Text(f"From here on, the page is about {found.comparison.best}.")
    yield Text(
        "These figures are conditional: they belong to this one signature."
        if found.validated is None
        else "These figures are unconditional: they belong to the learner, and average over the "
        "signatures of many training sets. Only a new cohort can judge one signature."
    )
    rows = {
        metric.label: (f"{estimate:{metric.digits}}", *(interval or (np.nan,) * 2), gloss)
        for metric, estimate, interval, gloss in (
            *result._figures.rows(),
            *calibration_rows(result),
            *added_rows(result),
        )
        if not np.isnan(estimate)
    }
    columns = ["estimate", "95% CI from", "to", "meaning"]
    shown = table("Held-out samples", pd.DataFrame.from_dict(rows, "index", columns=columns))
    yield shown._replace(is_number=[False, True, True, True, False])
    yield figure("How sure each figure is.", performance_plots.intervals, result, rows=8)
    for caption, frame in result._figures.tables().items():
        yield table(caption, in_words(frame, result._figures._unit))
    if (plots := _PLOTS.get(result._names.outcome.figures)) is not None:
        yield from plots(found)


def _of_values(found: Findings) -> Iterator[Block]:
    yield figure(
        "On the line, predictions are right.", outcome_plots.predicted_values, found.result
    )


def _of_survival(found: Findings) -> Iterator[Block]:
    result, test = found.result, found.permutation and found.permutation.log_rank
    p_value = test.p_value if test else result._figures._log_rank_p_value
    judged = "Its p-value takes permutations." if p_value is None else f"p = {p_value:.2g}."
    caption = (
        f"Risk groups, cut by the training scores. Log-rank z = {result.log_rank:.2f}. {judged}"
    )
    yield figure(caption, outcome_plots.kaplan_meier, result)
    if np.isnan(result.horizon):
        return
    if np.isfinite(result.auc):
        caption = f"ROC curve at time {result.horizon:g}, allowing for censoring."
        yield figure(caption, performance_plots.roc, result)
    if result._figures._has_probabilities:
        caption = "Calibration. On the diagonal, survival probabilities mean what they say."
        yield figure(caption, performance_plots.calibration, result)


def _of_classes(found: Findings) -> Iterator[Block]:
    result = found.result
    yield table(
        "The share of each true class that was taken for each other",
        result.pair_error.rename_axis("true class"),
    )
    tested = result.class_error.index
    if result.positive in tested or (
        result.positive is None and len(tested) <= _MOST_CLASSES_PLOTTED
    ):
        pooled = "" if found.validated is None else ", pooled over folds and repeats"
        if len(tested) > 1:
            yield figure(f"ROC curve{pooled}.", performance_plots.roc, result)
        yield figure(
            "Calibration. On the diagonal, probabilities mean what they say.",
            performance_plots.calibration,
            result,
        )


_PLOTS = {ClassFigures: _of_classes, SurvivalFigures: _of_survival, ValueFigures: _of_values}


def _comparison(found: Findings) -> Iterator[Block]:
    if (compared := found.comparison) is None:
        return
    metric = found.result._names.outcome.metric(compared.metric)
    learners, name = in_words(compared._headline), metric.label
    if found.p_values:
        learners["permutation p"] = pd.Series(found.p_values)
    ranked = learners.sort_values(name, kind="stable", ascending=not metric.higher_is_better)
    yield table("All learners on the same splits", ranked, ".4f" if found.p_values else ".3f")
    caption = f"The best {name} is optimistic, as its learner was picked for it."
    yield figure(caption, performance_plots.comparison, compared, rows=len(learners))
    if compared.is_nested:
        corrected = compared._corrected_table
        yield table(f"The figures of {compared.best}, corrected for having been picked", corrected)
    pairs = compared.differences
    if len(pairs) > _MOST_ROWS:
        pairs = pairs[[compared.best in pair for pair in pairs.index]]
    names = pd.Index([f"{first} less {second}" for first, second in pairs.index])
    yield table(f"Paired differences in {name}", in_words(pairs).set_axis(names))


def _panel(found: Findings) -> Iterator[Block]:
    if (panel := found.panel) is None:
        return
    yield from (Text(f"{name.capitalize()}: {text}") for name, text in panel._findings().items())
    if panel.comparison is not None:
        caption = "Each size, with its features chosen anew in every fold."
        yield figure(caption, curve_plots.panel_sizes, panel)
        yield table(
            "All sizes on the same splits", in_words(panel.comparison._headline).rename_axis("size")
        )
    yield table(f"The panel of {panel.size}", panel._members_in_words(), ".3g")
    if panel._formula is not None:
        yield Text(panel._formula, "code")
    yield Text(f"From here on, the page is about the panel of {panel.size}.")


def _other_estimates(found: Findings) -> Iterator[Block]:
    if (test := found.permutation) is not None:
        caption = f"The whole procedure, repeated with the outcomes {test.scheme}."
        yield figure(caption, performance_plots.permutation_test, test)
    if found.bootstrap is not None:
        caption = "Bootstrap estimates of the error. The .632+ rule allows for overfitting."
        yield figure(caption, performance_plots.bootstrap, found.bootstrap, rows=12)
    if (bates := found.bates) is not None:
        shown = found.result._main.metric.shown(bates.error, bates.interval)
        yield Text(f"The method of Bates, Hastie and Tibshirani gives an error of {shown}.")
    notes = [note for part in (test, found.bootstrap) if part for note in part.notes]
    yield from (Text(note) for note in dict.fromkeys(notes) if note not in found.result.notes)


def _batches(found: Findings) -> Iterator[Block]:
    if found.confounding is not None:
        yield Text(found.confounding.verdict)
    if found.by_batch is not None:
        yield Text(
            f"With each batch held out in turn {figure_in_words(found.by_batch)}. When training "
            f"sets hold every batch, {figure_in_words(found.result)}. Intervals allow for the "
            "number of samples, not for how much batches differ."
        )
        yield from map(Text, (n for n in found.by_batch.notes if n not in found.result.notes))
    if (apart := found.by_batch or found.result)._shows_batches:
        each = apart.by_batch
        yield table(
            "Each batch or cohort", in_words(each.head(_MOST_ROWS * 4), apart._figures._unit)
        )
        yield from (table(*own) for own in pooled_tables(apart).items())
        caption = "Each batch or cohort, with its size."
        yield figure(caption, outcome_plots.by_batch, apart, rows=min(len(each), 40) + 3)
    if found.confounding is not None:
        counts = found.confounding.table
        largest = counts.loc[counts.sum(axis=1).nlargest(_MOST_ROWS).index]
        part = f"the largest {len(largest)} of " * (len(largest) < len(counts))
        yield table(f"The outcomes in {part}the batches", largest)
        draw, rows = performance_plots.confounding, min(len(counts), 40)
        yield figure("The outcomes in each batch.", draw, found.confounding, rows=rows)


def _curves(found: Findings) -> Iterator[Block]:
    name = found.result._main.metric.label
    name = name[0].upper() + name[1:]
    if (curve := found.validation_curve) is not None:
        caption = (
            f"{name} against a setting. The best point is optimistic, as it is the pick of many."
        )
        yield figure(caption, curve_plots.validation_curve, curve)
        sizes = curve["features"]
        if sizes.nunique() > 1 and sizes.max() >= 1 and not np.allclose(sizes, curve.index):
            yield figure(
                f"{name} against the number of features.", curve_plots.feature_curve, curve
            )
    if found.learning_curve is not None:
        caption = (
            "Learning curve. A steady gain suggests that more samples would help. The points at "
            "the right rest on few test samples."
        )
        yield figure(caption, curve_plots.learning_curve, found.learning_curve)


def _annotated(frame: pd.DataFrame, found: Findings) -> pd.DataFrame:
    packed = (found.signature and found.signature._names.annotation) or None
    notes = unpack(packed or found.result._names.annotation, frame.index)
    notes = notes.loc[:, (notes != "").any()].iloc[:, :_MOST_ANNOTATION_COLUMNS]
    cut = notes.map(lambda t: t if len(t) <= _LONGEST_ANNOTATION else f"{t[:_LONGEST_ANNOTATION]}…")
    return pd.concat([frame, cut], axis=1).rename_axis("feature")


def _features(found: Findings) -> Iterator[Block]:
    validated, signature = found.validated, found.signature
    if validated is None and signature is None:
        return
    yield Text(NOT_BIOMARKERS, "warning")
    frequency = None if validated is None else validated.selection_frequency
    if validated is not None and frequency is not None:
        yield Text(_stability(validated.choices["features"], frequency, validated.stability))
        used = frequency[frequency > 0].head(_MOST_ROWS)
        if used.nunique() > 1:
            caption = "The features that the folds used most often."
            yield figure(caption, feature_plots.selection_frequency, validated, rows=len(used))
        if signature is None and len(used) and frequency.min() < 1:
            shares = _annotated(used.to_frame("share of folds"), found)
            yield table("The features used most often", shares, ".2f")
    if found.disjoint is not None:
        caption = "Signatures with no feature in common. Level errors mean that no list is special."
        yield figure(caption, curve_plots.disjoint_signatures, found.disjoint)
    if signature is None:
        return
    if signature.covariates:
        yield table("The covariates", signature.covariate_weights, "#.3g")
    if (weights := signature.weights).empty:
        yield Text("The signature uses no feature, so the features tell no samples apart.")
        return
    rows = min(len(weights), 30)
    if feature_plots.centroid_offsets(signature) is not None:
        caption = "The shrunken centroids of the signature."
        yield figure(caption, feature_plots.shrunken_centroids, signature, rows=rows)
    strongest, cohort = weights.head(_MOST_ROWS), found.cohort
    if cohort and not feature_plots.strongest_values(signature, cohort.x).empty:
        caveat = " They were chosen on these samples, so a pattern is no evidence."
        caption = f"The strongest features of the signature.{caveat * bool(validated)}"
        yield figure(caption, feature_plots.heat_map, signature, cohort, rows=rows)
        tests = feature_table(signature, cohort).iloc[:_MOST_ROWS, weights.shape[1] :]
        strongest = strongest.join(tests.iloc[:, :3].rename(columns=_TESTS))
    if frequency is not None and strongest.index.isin(frequency.index).all():
        strongest = strongest.assign(**{"share of folds": frequency[strongest.index]})
    fitted = "" if validated is None else " fitted on all samples"
    part = f"{len(strongest)} of its " * (len(strongest) < len(weights))
    caption = f"The signature{fitted}: {part}{counted(len(weights), 'feature')}"
    yield table(caption, _annotated(strongest, found), "#.3g")


def _stability(sizes: pd.Series, frequency: pd.Series, index: float | None) -> str:
    text = (
        f"The median fold used {counted(int(sizes.quantile(0.5, 'lower')), 'feature')}; "
        f"{(frequency > 0).sum():,} were used at least once, and {(frequency == 1).sum():,} in "
        "every fold."
    )
    if index is None:
        return text
    return (
        f"{text} Nogueira's stability index is {index:.2f}, where 1 means the same list each time "
        "and 0 a random one. Folds share most of their samples: a new cohort would agree less."
    )


def _commonest(labels: pd.Series) -> str:
    return str(labels.value_counts().idxmax())


def _samples(found: Findings) -> Iterator[Block]:
    error = getattr(found.result, "sample_error", None)
    if error is None or (missed := error[error > 0]).empty:
        return
    tests = found.result.predictions
    calls = tests[tests["label"] != tests["predicted"]].groupby("sample", sort=False)
    rows = pd.DataFrame(
        {
            "label": calls["label"].first().astype(str),
            "taken for": calls["predicted"].agg(_commonest),
            "share of tests": missed,
        }
    ).loc[missed.index[:_MOST_ROWS]]
    if always := always_misclassified(found.result):
        yield Text(
            f"Misclassified in every repeat: {counted(len(always), 'sample')}. Check their labels "
            "and quality, but do not drop them for this reason: that would bias the error down."
        )
    shown = "" if len(rows) == len(missed) else f": {len(rows)} of {len(missed):,}"
    yield table(f"Misclassified samples{shown}", rows.rename_axis("sample"), ".2f")
    if missed.nunique() > 1:
        caption, draw = "The samples that fail most often.", performance_plots.sample_error
        yield figure(caption, draw, found.result, rows=min(len(missed), 20))


SECTIONS: dict[str, Callable[[Findings], Iterator[Block]]] = {
    "How many features?": _panel,
    "Which learner?": _comparison,
    "How well, and how sure?": _performance,
    "Which layers are worth measuring?": layer_sections.worth,
    "How large is the effect?": clinical_sections.effects,
    "Is it of use?": clinical_sections.usefulness,
    "Better than other signatures?": clinical_sections.rivals,
    "Permutation and bootstrap": _other_estimates,
    "How do the samples lie?": layer_sections.projections,
    "Is it the batch?": _batches,
    "How large a validation?": clinical_sections.next_study,
    "Curves": _curves,
    "Which features?": _features,
    "Are they real peaks?": lcms_runs,
    "Which samples?": _samples,
}
