"""Plots of how well patients were classified, and of how sure that is."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from jsig.analyses.bootstrap import Bootstrap
from jsig.analyses.comparison import Comparison
from jsig.analyses.curves import calibration_curve, roc_curve
from jsig.analyses.permutation import PermutationTest
from jsig.analyses.refitting import whole_number
from jsig.report import drawing
from jsig.report.drawing import BLUE, GREY, ORANGE, axes_for, label_axes
from jsig.results.performance import Performance
from jsig.results.summaries import added_rows
from jsig.verbs.confounding import Confounding

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UNIT = (-0.02, 1.02)
_MOST_BATCHES = 40


def intervals(result: Performance, *, ax: Axes | None = None) -> Axes:
    """The main figure with its 95% interval; if it lies from 0 to 1, with the others that do."""
    main, *others = (row for row in result._figures.rows() if row.interval)
    is_share = result._names.outcome.unit_free_metric is None and main.interval[1] <= 1
    shown = [
        main,
        *(row for row in others * is_share if row.metric.measure),
        *added_rows(result)[:1],
    ]
    ax = axes_for(ax)
    drawing.dots_with_intervals(
        ax, {row.metric.label: row[1:3] for row in shown if np.isfinite(row.estimate)}
    )
    if is_share:
        ax.set_xlim(_UNIT)
    return label_axes(ax, "estimate and 95% CI")


def _classes_to_draw(result: Performance, positive: Any) -> list[Any]:
    if hasattr(result, "horizon"):
        return [f"survival at {result.horizon:g}"]
    chosen = getattr(result, "positive", "") if positive is None else positive
    return list(result.class_error.index) if chosen is None else [chosen]


def roc(result: Performance, positive: Any = None, *, ax: Axes | None = None) -> Axes:
    """The `jsig.roc_curve` of the positive class or, if there is none, of every class.

    For survival it is that at the result's `horizon`.
    """
    classes = _classes_to_draw(result, positive)
    curves = [roc_curve(result, label) for label in classes]
    ax = axes_for(ax)
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    lines = [ax.plot(curve["false_positive_rate"], curve["sensitivity"])[0] for curve in curves]
    names = [f"event by time {result.horizon:g}"] if hasattr(result, "horizon") else classes
    drawing.legend(ax, lines, names, loc="lower right")
    ax.set(xlim=_UNIT, ylim=_UNIT)
    return label_axes(ax, "1 - specificity", "sensitivity")


def calibration(
    result: Performance, positive: Any = None, *, bins: int = 5, ax: Axes | None = None
) -> Axes:
    """The `jsig.calibration_curve` of the positive class or, if there is none, of every class."""
    classes = _classes_to_draw(result, positive)
    curves = [calibration_curve(result, label, bins=bins) for label in classes]
    ax = axes_for(ax)
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    lines = []
    for curve in curves:
        lines += ax.plot(curve["probability"], curve["observed"], "o-")
        ends = curve["interval_low"], curve["interval_high"]
        ax.vlines(curve["probability"], *ends, color=lines[-1].get_color(), alpha=0.35)
    drawing.legend(ax, lines, classes, loc="upper left")
    ax.set(xlim=_UNIT, ylim=_UNIT)
    return label_axes(ax, "predicted probability", "observed share")


def sample_error(result: Performance, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The `top` samples that are misclassified most often."""
    error = result.sample_error
    error = error[error > 0].head(whole_number(top, "top", 1))
    ax = axes_for(ax)
    ax.barh(range(len(error)), error, color=[ORANGE if share == 1 else BLUE for share in error])
    drawing.name_rows(ax, error.index)
    ax.set_xlim(0, 1)
    return label_axes(ax, "share of its tests in which it was misclassified")


def permutation_test(test: PermutationTest, *, ax: Axes | None = None) -> Axes:
    """The criterion under permuted labels, and under the true ones."""
    ax = axes_for(ax)
    # An error takes few values, and a bin that held two of them would look twice as common.
    levels = np.unique(test.null.round(6))
    step = np.diff(levels).min() if len(levels) > 1 else 0.02
    width = step * np.ceil(max(np.ptp(levels), step) / step / 30)
    edges = np.arange(levels[0] - step / 2, levels[-1] + 1.01 * width, width)
    ax.hist(test.null, edges.tolist(), color=BLUE, alpha=0.7, label="permuted labels")
    ax.axvline(test.observed, color=ORANGE, lw=2, label=f"true labels, p = {test.p_value:.3g}")
    ax.margins(y=0.25)
    ax.locator_params(axis="y", integer=True)
    drawing.plain_legend(ax)
    return label_axes(ax, f"cross-validated {test.label}", "permutations")


def comparison(compared: Comparison, *, ax: Axes | None = None) -> Axes:
    """Each learner's figure with its 95% interval, and the winner's once it is corrected."""
    ax, metric = axes_for(ax), compared._metric
    ranked = sorted(compared.results.items(), key=lambda item: item[1]._figures.loss(metric.name))
    each = {name: own._figures.row(metric) for name, own in ranked}
    rows = {name: (own.estimate, own.interval or (own.estimate,) * 2) for name, own in each.items()}
    drawing.dots_with_intervals(ax, rows)
    corrected = compared.corrected["corrected"][metric.name]
    ax.axvline(corrected, color=ORANGE, ls="--", label="picking the best")
    if not metric.higher_is_better:
        ax.set_xlim(left=0)
    drawing.legend_above(ax)
    return label_axes(ax, f"cross-validated {metric.label} and 95% CI")


def bootstrap(estimates: Bootstrap, *, ax: Axes | None = None) -> Axes:
    """The bootstrap estimates, between the apparent and the no-information error."""
    ax = axes_for(ax)
    rows = bootstrap_rows(estimates)
    colours = [ORANGE if name == ".632+" else BLUE for name in rows]
    ax.bar_label(
        ax.barh(range(len(rows)), list(rows.values()), color=colours), fmt="%.3f", padding=3
    )
    drawing.name_rows(ax, rows)
    ax.margins(x=0.18)
    return label_axes(ax, "error")


def bootstrap_rows(estimates: Bootstrap) -> dict[str, float]:
    return {
        "apparent": estimates.apparent,
        ".632": estimates.error_632,
        ".632+": estimates.error_632_plus,
        "leave-one-out bootstrap": estimates.leave_one_out,
        "no information": estimates.no_information,
    }


def confounding(found: Confounding, *, ax: Axes | None = None) -> Axes:
    """The patients of each class in each batch; of more than 40 batches, in the largest."""
    ax = axes_for(ax)
    table = found.table
    if len(table) > _MOST_BATCHES:
        table = table.loc[table.sum(axis=1).nlargest(_MOST_BATCHES).index]
    starts = table.cumsum(axis=1) - table
    bars = [ax.barh(range(len(table)), table[label], left=starts[label]) for label in table]
    drawing.name_rows(ax, table.index)
    drawing.legend(ax, bars, table.columns, loc="upper left", bbox_to_anchor=(1, 1))
    return label_axes(ax, "count")
