"""Plots of effects, of net benefit, and of rival signatures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jsig.analyses.random_signatures import RandomSignatures
from jsig.report import drawing
from jsig.report.drawing import BLUE, GREY, ORANGE, axes_for, label_axes
from jsig.results.performance import Performance

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TERMS = 20


def bounded_effects(result: Performance) -> dict[str, list[Any]]:
    rows = result._required_effects.rows.items()
    return dict([(name, both) for name, both in rows if any(map(_is_bounded, both))][:_MOST_TERMS])


def _is_bounded(effect: Any) -> bool:
    return bool(np.isfinite(effect.interval).all() and np.ptp(effect.interval) < 1e30)


def effects(result: Performance, *, ax: Axes | None = None) -> Axes:
    """A forest plot of `result.effects`, alone and adjusted."""
    from matplotlib import ticker

    ax, rows, regression = (
        axes_for(ax),
        bounded_effects(result),
        result._required_effects.regression,
    )
    kinds = [("alone", BLUE), ("adjusted", ORANGE)][: 1 + (result.adjusted is not None)]
    for at, (name, colour) in enumerate(kinds):
        shown = [(row, both[at]) for row, both in enumerate(rows.values()) if _is_bounded(both[at])]
        place, centre, *ends = np.reshape(
            [(row, own.estimate, *own.interval) for row, own in shown], (-1, 4)
        ).T
        place = place + 0.3 * (at - (len(kinds) - 1) / 2)
        ax.errorbar(
            centre,
            place,
            xerr=drawing.whiskers(centre, *ends),
            fmt="o",
            ms=4,
            color=colour,
            capsize=2,
            label=name,
        )
    drawing.name_rows(ax, (own.replace("-intermediate", "-mid") for own in rows))
    ax.axvline(float(regression.is_ratio), color=GREY, ls=":")
    if regression.is_ratio:
        ax.set_xscale("log")
        is_narrow = np.ptp(np.log10(ax.get_xlim())) < 2.2
        ax.xaxis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5) if is_narrow else (1,), numticks=9)
        )
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    if len(kinds) > 1:
        drawing.legend_above(ax)
    return label_axes(ax, f"{regression.label} and 95% CI")


def decision_curve(curve: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """A table from `jsig.decision_curve`, up to the threshold past which nothing is of use."""
    ax, styles = (
        axes_for(ax),
        {"signature": (BLUE, "-"), "treat all": (GREY, "--"), "treat none": (GREY, ":")},
    )
    for name, benefit in curve.items():
        colour, dashes = styles.get(str(name), (ORANGE, "-"))
        ax.plot(benefit, color=colour, ls=dashes, label=name)
    top = max(curve.max(axis=None), 0.01)
    useful = curve.index[curve.max(axis=1) > top / 100]
    ax.set(
        xlim=(0, min(useful.max() + 0.1, 1) if len(useful) else 1), ylim=(-0.15 * top, 1.08 * top)
    )
    drawing.legend_above(ax)
    return label_axes(ax, "threshold of risk", "net benefit")


def rivals(result: Performance, *, ax: Axes | None = None) -> Axes:
    """The main figure of a signature, and of those that it was evaluated `against`."""
    ax, each = axes_for(ax), {"this signature": result} | result.against
    drawing.dots_with_intervals(ax, {name: own._main[1:3] for name, own in each.items()})
    return label_axes(ax, f"{result._main.metric.label} and 95% CI")


def random_signatures(found: RandomSignatures, *, ax: Axes | None = None) -> Axes:
    """For each way to score a set: the random sets' figures, and the signature's own."""
    ax, edges = axes_for(ax), np.histogram_bin_edges(found.null, 40)
    for row, (_, null) in enumerate(found.null.items()):
        counts, label = np.histogram(null, edges)[0], "random sets" * (row == 0)
        heights = row + 0.4 - 0.8 * counts / counts.max()
        ax.stairs(heights, edges, baseline=row + 0.4, fill=True, color=BLUE, alpha=0.6, label=label)
    rows = np.arange(len(found.observed))
    ax.vlines(found.observed, rows - 0.4, rows + 0.4, color=ORANGE, lw=2, label="its own features")
    drawing.name_rows(ax, found.observed.index)
    drawing.legend_above(ax)
    return label_axes(ax, found.metric)
