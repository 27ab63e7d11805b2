"""Plots of the error against a setting, the number of features, or the number of patients."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jsig.analyses.disjoint import DisjointSignatures
from jsig.analyses.panels import Panel
from jsig.analyses.random_splits import RandomSplitStudy
from jsig.outcomes import known_metrics
from jsig.report import drawing
from jsig.report.drawing import BLUE, GREY, ORANGE, axes_for, label_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOG_SCALE_RATIO = 20


def scale_to(ax: Axes, positions: Any) -> None:
    """A logarithmic axis where the positions span a wide range."""
    positions = np.asarray(positions, float)
    if positions.min() > 0 and positions.max() >= _LOG_SCALE_RATIO * positions.min():
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")


def _measure_of(curve: pd.DataFrame) -> str:
    return str(curve.columns[curve.columns.isin(known_metrics())][0])


def _label_of(curve: pd.DataFrame) -> str:
    return known_metrics()[_measure_of(curve)].label


def _errors(ax: Axes, positions: Any, curve: pd.DataFrame, band: str, band_name: str) -> None:
    name = _measure_of(curve)
    ax.plot(positions, curve[name], "o-", color=BLUE, ms=4, label="held-out samples")
    ends, training = (curve[f"{band}_low"], curve[f"{band}_high"]), curve[f"training_{name}"]
    ax.fill_between(positions, *ends, color=BLUE, alpha=0.15, lw=0, label=band_name)
    ax.plot(positions, training, "s--", color=ORANGE, ms=3, label="training samples")
    if name == "error":
        ax.set_ylim(-0.01, 1.35 * max(ends[1].max(), training.max(), 0.05))
    drawing.plain_legend(ax)


def validation_curve(curve: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """A `jsig.validation_curve`: training and held-out error against the hyper-parameter."""
    ax = axes_for(ax)
    scale_to(ax, curve.index)
    _errors(ax, curve.index, curve, "interval", "95% CI")
    return label_axes(ax, str(curve.index.name), _label_of(curve))


def feature_curve(curve: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """A `jsig.validation_curve` against the mean number of features used, from 1 up."""
    shown = curve[curve["features"] >= 1].sort_values("features")
    if shown.empty:
        raise ValueError("No point of this curve uses a feature.")
    ax = axes_for(ax)
    scale_to(ax, shown["features"])
    _errors(ax, shown["features"], shown, "interval", "95% CI")
    return label_axes(ax, "features used", _label_of(curve))


def learning_curve(curve: pd.DataFrame | RandomSplitStudy, *, ax: Axes | None = None) -> Axes:
    """A `jsig.learning_curve` or `jsig.random_split_study`: error against training patients."""
    table = curve.table if isinstance(curve, RandomSplitStudy) else curve
    ax = axes_for(ax)
    _errors(ax, table.index, table, "split", "range of 95% of the splits")
    ax.locator_params(axis="x", integer=True)
    return label_axes(ax, "size of the training set", _label_of(table))


def disjoint_signatures(run: DisjointSignatures, *, ax: Axes | None = None) -> Axes:
    """The error of each signature in a run of `jsig.disjoint_signatures`."""
    ax, table, name = axes_for(ax), run.table, _measure_of(run.table)
    reach = drawing.whiskers(table[name], table["interval_low"], table["interval_high"])
    ax.errorbar(table.index, table[name], reach, fmt="o", color=BLUE, capsize=3, label="95% CI")
    if run.majority_error is not None:
        ax.axhline(run.majority_error, color=GREY, ls=":", label="always the largest class")
        ax.set_ylim(0, 1.3 * max(table["interval_high"].max(), run.majority_error))
    ax.locator_params(axis="x", integer=True)
    drawing.plain_legend(ax)
    return label_axes(ax, "signature, without the features of those before it", _label_of(table))


def panel_sizes(panel: Panel, *, ax: Axes | None = None) -> Axes:
    """The main figure of each size of a `jsig.panel`, with its 95% interval."""
    ax, table, name = axes_for(ax), panel.table, _measure_of(panel.table)
    reach = drawing.whiskers(table[name], table["interval_low"], table["interval_high"])
    ax.errorbar(table.index, table[name], reach, fmt="o-", color=BLUE, capsize=3)
    ax.plot(panel.size, table[name][panel.size], "o", color=ORANGE, ms=10, zorder=3, label="chosen")
    if "clinical" in table:
        ax.axhline(table["clinical"].iloc[0], color=GREY, ls=":", label="covariates alone")
    scale_to(ax, table.index)
    ax.set_xticks(table.index, list(map(str, table.index)))
    drawing.plain_legend(ax)
    return label_axes(ax, "features in the panel", _label_of(table))
