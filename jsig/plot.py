"""Plots of results. Each draws on the matplotlib axes `ax`, or on new ones, and returns them."""

from jsig.report.clinical_plots import decision_curve, effects, random_signatures, rivals
from jsig.report.curve_plots import (
    disjoint_signatures,
    feature_curve,
    learning_curve,
    panel_sizes,
    validation_curve,
)
from jsig.report.feature_plots import (
    coefficient_path,
    heat_map,
    selection_frequency,
    shrunken_centroids,
)
from jsig.report.outcome_plots import by_batch, kaplan_meier, predicted_values
from jsig.report.performance_plots import (
    bootstrap,
    calibration,
    comparison,
    confounding,
    intervals,
    permutation_test,
    roc,
    sample_error,
)
from jsig.report.projection_plots import component_scores, layers, pca

__all__ = [
    "bootstrap",
    "by_batch",
    "calibration",
    "coefficient_path",
    "comparison",
    "component_scores",
    "confounding",
    "decision_curve",
    "disjoint_signatures",
    "effects",
    "feature_curve",
    "heat_map",
    "intervals",
    "kaplan_meier",
    "layers",
    "learning_curve",
    "panel_sizes",
    "pca",
    "permutation_test",
    "predicted_values",
    "random_signatures",
    "rivals",
    "roc",
    "sample_error",
    "selection_frequency",
    "shrunken_centroids",
    "validation_curve",
]
