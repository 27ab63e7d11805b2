"""Plots of the features in a signature."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jsig.analyses.refitting import whole_number
from jsig.combinators.best_of import BestOf
from jsig.combinators.chain import Chain
from jsig.learners.centroids import PAM
from jsig.outcomes.observed import Observed
from jsig.report import drawing
from jsig.report.curve_plots import scale_to
from jsig.report.drawing import BLUE, GREY, LITERAL, axes_for, label_axes
from jsig.results.signature import Signature
from jsig.steps.selection.subset import SubsetStep
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.inputs.encoding import encoded
from jsig.verbs.inputs.matrix import Matrix, as_matrix
from jsig.verbs.inputs.per_sample import per_sample
from jsig.verbs.inputs.source import is_source

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def selection_frequency(result: Any, *, top: int = 25, ax: Axes | None = None) -> Axes:
    """The `top` features by the share of fits that used them.

    `result` is a `CrossValidation`, a `Bootstrap`, or a `RandomSplitStudy`, whose largest size
    is shown.
    """
    share = result.selection_frequency
    share = share.iloc[:, -1] if isinstance(share, pd.DataFrame) else share
    share = share[share > 0].head(whole_number(top, "top", 1))
    ax = axes_for(ax)
    ax.barh(range(len(share)), share, color=BLUE)
    drawing.name_rows(ax, share.index)
    ax.set_xlim(0, 1)
    return label_axes(ax, "share of fits that used the feature")


def coefficient_path(path: pd.DataFrame, *, top: int = 10, ax: Axes | None = None) -> Axes:
    """A `jsig.coefficient_path`. The `top` features that stay longest are named."""
    strength = pd.DataFrame({"stays": (path != 0).sum(), "peak": path.abs().max()})
    named = strength.nlargest(whole_number(top, "top", 1), ["stays", "peak"]).index
    ax = axes_for(ax)
    scale_to(ax, path.index)
    # One line with gaps, as a path can hold thousands of features.
    others = np.pad(path.drop(columns=named).to_numpy(float), ((0, 1), (0, 0)))
    positions = np.tile(np.append(path.index, [np.nan]), others.shape[1])
    ax.plot(positions, others.T.ravel(), color="0.82", lw=0.6)
    lines = [ax.plot(path.index, path[name])[0] for name in named]
    if lines:
        drawing.legend(ax, lines, named, loc="upper left", bbox_to_anchor=(1, 1))
    return label_axes(ax, str(path.index.name), str(path.columns.name))


def shrunken_centroids(signature: Signature, *, top: int = 30, ax: Axes | None = None) -> Axes:
    """What is left of the class centroids of a `pam` signature, in its `top` strongest features.

    Bars are distances from the overall mean, in within-class standard deviations. With two
    classes there is one bar: the positive class less the other.
    """
    offsets = centroid_offsets(signature)
    if offsets is None:
        raise ValueError(
            "Only a signature of jsig.pam on the original features has shrunken centroids."
        )
    strength = offsets.abs().max(axis=1)
    offsets = offsets.loc[strength[strength > 0].nlargest(whole_number(top, "top", 1)).index]
    ax = axes_for(ax)
    if offsets.shape[1] == 1:
        ax.barh(range(len(offsets)), offsets.iloc[:, 0], color=BLUE)
        ax.axvline(0, color=GREY, lw=0.8)
        unit = f"{offsets.columns[0]} (standard deviations)"
    else:
        reach = offsets.abs().to_numpy().max(initial=0) or 1.0
        zeros = 2.2 * reach * np.arange(offsets.shape[1])
        for zero, label in zip(zeros, offsets, strict=True):
            ax.barh(range(len(offsets)), offsets[label], left=zero)
            ax.axvline(zero, color=GREY, lw=0.8)
        ax.set_xticks(zeros, [drawing.shortened(label) for label in offsets], **LITERAL)
        ax.set_xlim(-1.1 * reach, zeros[-1] + 1.1 * reach)
        unit = f"class less overall mean (longest bar: {reach:.2g} standard deviations)"
    drawing.name_rows(ax, offsets.index)
    return label_axes(ax, unit)


def centroid_offsets(signature: Signature) -> pd.DataFrame | None:
    """Features by classes. None unless the classifier is `pam`, on the original features."""
    learner: Any = signature.learner
    params, features = signature.params, signature.features
    while not isinstance(learner, PAM):
        if isinstance(learner, Chain):
            for step, fitted in zip(learner.parts, params.parts, strict=True):
                if isinstance(step, SubsetStep):
                    features = features[np.asarray(fitted.columns)]
            learner, params = learner.parts[-1], params.parts[-1]
        elif isinstance(learner, BestOf):
            learner, params = learner.learners[params.winner], params.fitted[params.winner]
        elif hasattr(learner, "learner") and hasattr(params, "fitted"):
            learner, params = learner.learner, params.fitted
        else:
            return None
    offsets = np.asarray(params.linear.coefficients) * np.asarray(params.spread)
    if offsets.shape[-1] != len(features) or offsets.ndim != 2:
        return None
    classes = signature.classes
    if len(classes) > 2:
        return pd.DataFrame(offsets.T, features, signature._names.class_index())
    positive = signature._names.positive or 0
    contrast = " less ".join(drawing.shortened(classes[code]) for code in (positive, 1 - positive))
    return pd.DataFrame({contrast: offsets[0] * (1 if positive else -1)}, features)


@takes_cohort
def heat_map(
    signature: Signature, cohort: Cohort, *, top: int = 30, ax: Axes | None = None
) -> Axes:
    """The `top` features of a signature in the samples, which are sorted by their outcome.

    Colour is a sample's rank within the feature, so raw and logged values look alike. On the
    training samples a pattern is no evidence: the features were chosen to show one, and features
    chosen from pure noise do too.
    """
    x, y = cohort.x_for(signature.learner), cohort.y
    values = strongest_values(signature, x).iloc[:, : whole_number(top, "top", 1)]
    if values.empty:
        raise ValueError("x holds no feature that the signature uses, so there is nothing to show.")
    rows_named = isinstance(x, pd.DataFrame) or is_source(x)
    matrix = Matrix(values.to_numpy(), values.index if rows_named else None)
    if isinstance(y, Observed):
        found = encoded(matrix._replace(values=np.zeros((len(values), 1))), y)
        named = [f"{at + 1}: {name}" for at, name in enumerate(found.names.strata)]
        y = np.where(found.data.weight > 0, np.take(named, found.strata), "unknown")
    labels = pd.Series(per_sample(y, matrix, "y")).astype(str)
    features, values = values.columns, pd.DataFrame(matrix.values)
    ranks = (values.rank() - 0.5) / values.count()
    # Features go with the class in which they are highest.
    rows = np.argsort(
        ranks.groupby(labels).mean().fillna(0).to_numpy().argmax(axis=0), kind="stable"
    )
    shown = ranks.iloc[np.argsort(labels.to_numpy(str), kind="stable"), rows].to_numpy().T

    ax = axes_for(ax)
    image = ax.imshow(shown, "RdBu_r", vmin=0, vmax=1, aspect="auto", interpolation="none")
    image.set_cmap(image.get_cmap().with_extremes(bad="0.55"))
    names, sizes = np.unique(labels.to_numpy(str), return_counts=True)
    for edge in sizes.cumsum()[:-1]:
        ax.axvline(edge - 0.5, color="black", lw=1.5)
    middles = sizes.cumsum() - sizes / 2 - 0.5
    ax.set_xticks(middles, [drawing.shortened(name) for name in names], **LITERAL)
    drawing.name_rows(ax, features[rows])
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.6, label="rank within the feature")
    bar.set_ticks([0, 1], labels=["low", "high"])
    return label_axes(ax, "samples, by outcome")


def strongest_values(signature: Signature, x: Any) -> pd.DataFrame:
    """The columns of `x` that the signature uses, most important first."""
    matrix = as_matrix(x.transform(signature.feature_map) if is_source(x) else x)
    by_name = matrix.features is not None and signature._names.features is not None
    if not by_name and matrix.values.shape[1] != len(signature.features):
        raise ValueError(
            f"x must have the {len(signature.features):,} columns of the training data."
        )
    columns = matrix.features if by_name else signature.features
    table = pd.DataFrame(matrix.values, matrix.samples, columns, copy=False)
    return table[signature.weights.index.intersection(table.columns, sort=False)]
