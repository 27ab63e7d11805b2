"""Plots of survival, of predicted values, and of cohorts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from jsig.report import drawing
from jsig.report.drawing import BLUE, GREY, ORANGE, axes_for, label_axes
from jsig.results.clinical_summaries import in_a_cell, p_in_words
from jsig.results.performance import Performance

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GROUP_COLOURS = {"low": BLUE, "high": ORANGE, "low-intermediate": "#3a9d8f"}
_MOST_BATCHES = 40


def kaplan_meier(result: Performance, *, ax: Axes | None = None) -> Axes:
    """The held-out survival curve of each risk group, with its 95% band and numbers at risk."""
    curves = result.kaplan_meier
    ax, last = axes_for(ax), curves["time"].max()
    ax.set(xlim=(0, 1.02 * last), ylim=(0, 1.02))
    ax.locator_params(axis="x", nbins=6)
    ticks = [tick for tick in ax.get_xticks() if 0 <= tick <= last]
    groups = curves.groupby("risk_group", sort=False)
    for row, (name, curve) in enumerate(groups):
        colour, censored = _GROUP_COLOURS.get(str(name), GREY), curve[curve["censored"] > 0]
        steps = np.r_[0, curve["time"]], np.r_[1, curve["survival"]]
        ax.step(*steps, where="post", color=colour, label=f"{name} risk")
        low, high = (np.r_[1, curve[end]] for end in ("interval_low", "interval_high"))
        ax.fill_between(steps[0], low, high, step="post", color=colour, alpha=0.13, lw=0)
        ax.plot(censored["time"], censored["survival"], "|", color=colour, ms=4, alpha=0.6)
        at_risk = np.r_[curve["at_risk"], 0][np.searchsorted(curve["time"], ticks)]
        for tick, count in zip(ticks, at_risk, strict=True):
            _beneath(ax, f"{count:.0f}", tick, row + 1, colour, "center")
        _beneath(ax, f"{name} risk", 0, row + 1, colour, "right")
    _beneath(ax, "number at risk", 0, 0, "black", "right")
    ax.legend(frameon=False, fontsize="small", loc="best")
    effects = result._required_effects
    for contrast in list(effects.regression.groups)[-1:]:
        ratio = effects.rows[contrast][0]
        test = "" if ratio.p_value is None else f", {p_in_words(ratio.p_value)}"
        title = f"Hazard ratio, {contrast}, with 95% CI:\n{in_a_cell(ratio)}{test}"
        ax.set_title(title, fontsize="small", loc="right")
    return label_axes(ax, "time", "survival probability")


def _beneath(ax: Axes, text: str, time: float, row: int, colour: str, side: str) -> None:
    ax.annotate(
        text,
        (time, 0),
        (-16 * (side == "right"), -42 - 12 * row),
        textcoords="offset points",
        color=colour,
        ha=side,
        fontsize="small",
        annotation_clip=False,
    )


def predicted_values(result: Performance, *, ax: Axes | None = None) -> Axes:
    """For a continuous outcome: each sample's mean held-out prediction against its value."""
    if result.outcome != "continuous":
        raise ValueError("This plot is for a continuous outcome.")
    means = result.predictions.groupby("sample")[["value", "predicted"]].mean()
    ax, ends = axes_for(ax), np.quantile(means, [0, 1])
    ax.plot(ends, ends, ":", color=GREY)
    ax.plot(means["predicted"], means["value"], "o", color=BLUE, ms=3, alpha=0.6)
    return label_axes(ax, "predicted", "measured")


def by_batch(result: Performance, *, ax: Axes | None = None) -> Axes:
    """A forest plot of `result.by_batch` and `pooled`; of more than 40 batches, the largest."""
    metric, overall, *_ = result._main
    table = result.by_batch.dropna(subset=(name := metric.name))
    if len(table) > _MOST_BATCHES:
        table = table.nlargest(_MOST_BATCHES, "patients")
    rows = {
        f"{batch} ({row['patients']:.0f})": (row[name], (row["interval_low"], row["interval_high"]))
        for batch, row in table.iterrows()
    }
    ax = axes_for(ax)
    names = list(rows)
    drawing.dots_with_intervals(ax, rows)
    whole = {} if result._headline else {"all": (overall, result.interval)}
    if (pooled := result.pooled) is not None:
        whole[f"pooled, I² {pooled.i2:.0%}"] = pooled[:2]
    for name, (centre, (low, high)) in whole.items():
        corners = len(names) + np.array([0, 0.25, 0, -0.25])
        ax.fill([low, centre, high, centre], corners, color=ORANGE)
        names.append(name)
    if pooled and pooled.prediction_interval:
        ax.plot(pooled.prediction_interval, [len(names)] * 2, "|-", color=ORANGE)
        names.append("next cohort")
    drawing.name_rows(ax, names)
    if (null := result._figures.null_model()) is not None:
        ax.axvline(null[0], color=GREY, ls=":")
    ax.axvline(overall, color=BLUE, lw=0.6, alpha=0.4)
    return label_axes(ax, f"{metric.label} and 95% CI")
