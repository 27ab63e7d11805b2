"""Samples on two components, and the worth of layers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jsig.report import drawing
from jsig.report.drawing import GREY, axes_for, label_axes
from jsig.results.cross_validation import CrossValidation
from jsig.results.layers import metric_of
from jsig.results.performance import Performance
from jsig.results.profile import LARGEST_LOG
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.inputs.encoding import encoded
from jsig.verbs.inputs.layers import spans_of
from jsig.verbs.inputs.matrix import as_matrix
from jsig.verbs.inputs.source import is_source

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS, _MOST_NAMED = "os^Dv", 10


def _scatter(ax: Axes, points: np.ndarray, codes: np.ndarray, names: Any) -> None:
    kinds = np.unique(codes)
    handles = [
        ax.scatter(
            points[codes == code, 0],
            points[codes == code, 1],
            s=18,
            color=f"C{at % 10}",
            marker=_MARKERS[(at + at // 10) % 5],
            alpha=0.8,
            lw=0,
        )
        for at, code in enumerate(kinds)
    ]
    if len(kinds) <= _MOST_NAMED:
        where: Any = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3, "columnspacing": 1}
        drawing.legend(ax, handles, [names[code] for code in kinds], **where)


def component_scores(result: CrossValidation, *, ax: Axes | None = None) -> Axes:
    """Held-out samples on the first two components of PLS, by their outcome.

    On its own training samples PLS separates even pure noise. These were not among them.
    """
    points, names, rows = result.component_scores, result._names, result._rows
    is_shown = np.asarray(result._folds.test)[0].any(axis=0)
    ax = axes_for(ax)
    _scatter(ax, points.to_numpy(), np.asarray(rows.outcome.strata(rows))[is_shown], names.strata)
    return label_axes(ax, "component 1, held out", "component 2, held out")


def principal_components(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two, and their shares of the variance. Gaps stand at the feature's mean."""
    if np.nanmax(values) > LARGEST_LOG and (lowest := np.nanmin(values)) >= 0:
        values = np.log2(values + (lowest == 0))
    table = pd.DataFrame(values, copy=False)
    spread = table.std()
    rows = np.nan_to_num(((table - table.mean()) / spread.where(spread > 0)).to_numpy())
    squares, axes = (own[..., ::-1] for own in np.linalg.eigh((rows @ rows.T).astype(float)))
    squares = squares.clip(0)
    return axes[:, :2] * np.sqrt(squares[:2]), squares[:2] / max(squares.sum(), 1e-30)


@takes_cohort
def pca(
    cohort: Cohort, *, by: str = "outcome", layer: str | None = None, ax: Axes | None = None
) -> Axes:
    """The samples on their first two principal components, coloured `by` "outcome" or "batch".

    Features are standardized, after a log if they are raw intensities. No outcome shapes the plot.
    Cohorts are first put on one scale, as for learning. Of several layers, name the `layer`.
    """
    if by not in ("outcome", "batch") or (by == "batch" and cohort.batch is None):
        raise ValueError("by must be 'outcome' or, for a cohort with batches, 'batch'.")
    if layer not in (cohort.layers or [None]):
        raise ValueError(f"layer must be one of {list(cohort.layers)}, not {layer!r}.")
    x = cohort._on_one_scale()
    matrix = as_matrix(x.transform(x.fit(np.arange(len(x.samples)))) if is_source(x) else x)
    found = encoded(matrix, cohort.y, batch=cohort.batch)
    values = matrix.values[:, dict(spans_of(cohort.layer.widths)).get(layer or "", slice(None))]
    rows = (found.data.weight > 0) & ~np.isnan(values).all(axis=1)
    points, shares = principal_components(values[rows])
    codes, names = (
        (found.data.batch, found.names.batches)
        if by == "batch"
        else (found.strata, found.names.strata)
    )
    _scatter(ax := axes_for(ax), points, np.asarray(codes)[rows], names)
    return label_axes(
        ax, *(f"PC {at} ({own:.0%} of the variance)" for at, own in enumerate(shares, 1))
    )


def layers(result: Performance, *, ax: Axes | None = None) -> Axes:
    """What is lost without each layer, with its 95% interval."""
    if not result.layers:
        raise ValueError("This result has no layers.")
    ax = axes_for(ax)
    drawing.dots_with_intervals(
        ax, {name: own.added_value[:2] for name, own in result.layers.items()}
    )
    metric = metric_of(result)
    ax.locator_params(axis="x", nbins=5)
    ax.axvline(0, color=GREY, lw=1, ls="--")
    return label_axes(
        ax, f"{'fall' if metric.higher_is_better else 'rise'} in {metric.label} without it"
    )
