import io
import itertools
from unittest import mock

import numpy as np
import pytest
from matplotlib import figure, pyplot, text

import jsig
from tests import cohorts
from tests.report.hostile import CLASSES, FORMULA, MARKUP, X, Y

pytestmark = pytest.mark.xdist_group("report")

# What each plot is drawn from, and the names that it must show.
PLOTS = {
    "bootstrap": ("bootstrap", [".632+"]),
    "component_scores": ("components", ["held out", *CLASSES]),
    "layers": ("layers", [MARKUP, FORMULA]),
    "pca": ("cohort", ["PC 1", *CLASSES]),
    "by_batch": ("by_batch", [MARKUP, FORMULA]),
    "kaplan_meier": ("survival", ["high risk", "number at risk", "Hazard ratio"]),
    "effects": ("external", [MARKUP, FORMULA, "adjusted"]),
    "rivals": ("external", [MARKUP, FORMULA]),
    "decision_curve": ("decision_curve", ["treat all", "covariates, fitted here"]),
    "random_signatures": ("random_signatures", ["first component"]),
    "panel_sizes": ("panel", ["error"]),
    "predicted_values": ("values", ["predicted"]),
    "calibration": ("result", [CLASSES[0]]),
    "coefficient_path": ("path", [MARKUP, FORMULA]),
    "comparison": ("comparison", ["<b>$pam^{$"]),
    "confounding": ("confounding", [MARKUP, FORMULA, *CLASSES]),
    "disjoint_signatures": ("disjoint", ["error"]),
    "feature_curve": ("validation_curve", ["features used"]),
    "heat_map": ("signature", [MARKUP, FORMULA, *CLASSES]),
    "intervals": ("result", ["AUC"]),
    "learning_curve": ("learning_curve", ["training samples"]),
    "permutation_test": ("permutation", ["true labels, p = "]),
    "roc": ("result", [CLASSES[0]]),
    "sample_error": ("result", ["<u>$^{$s"]),
    "selection_frequency": ("result", [MARKUP, FORMULA]),
    "shrunken_centroids": ("signature", [MARKUP, FORMULA, *CLASSES]),
    "validation_curve": ("validation_curve", ["top_k.k"]),
}


def axes():
    return figure.Figure().subplots()


def names_on_rows(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize("name", jsig.plot.__all__)
def test_every_plot_draws_on_the_given_axes_and_keeps_names_as_text(found, name):
    (source, names), ax = PLOTS[name], axes()
    samples = (X, Y) if name == "heat_map" else ()
    assert getattr(jsig.plot, name)(found[source], *samples, ax=ax) is ax and ax.has_data()
    ax.figure.savefig(io.BytesIO(), format="svg")  # a name taken for a formula would fail here
    written = "\n".join(label.get_text() for label in ax.figure.findobj(text.Text))
    assert all(name in written for name in names)


@pytest.mark.parametrize("name", sorted(set(jsig.plot.__all__) - {"heat_map"}))
def test_no_label_is_printed_over_another(found, name):
    source = found[PLOTS[name][0]]
    source = source.at(risk_groups=4) if name == "kaplan_meier" else source
    picture = figure.Figure((4.8, 3.5), layout="constrained")
    getattr(jsig.plot, name)(source, ax=picture.subplots())
    boxes, draw = {}, text.Text.draw

    def noting(label, renderer):
        draw(label, renderer)
        if label.get_visible() and label.get_text().strip():
            boxes[label] = label.get_window_extent(renderer).padded(-1).frozen()

    with mock.patch.object(text.Text, "draw", noting):
        picture.savefig(io.BytesIO(), format="png")
    pairs = itertools.combinations(boxes, 2)
    assert len(boxes) > 3 and not [
        pair for pair in pairs if boxes[pair[0]].overlaps(boxes[pair[1]])
    ]


def test_without_axes_a_plot_makes_its_own(found):
    pyplot.switch_backend("agg")
    ax = jsig.plot.roc(found["result"])
    pyplot.close(ax.figure)
    np.testing.assert_equal(
        ax.lines[1].get_ydata(), jsig.roc_curve(found["result"]).sensitivity.array
    )


def test_principal_components_show_cohorts_as_the_learner_sees_them():
    study = np.arange(len(Y)) % 2
    x = X + 20 * study[:, None]
    for role, is_apart in [("batch", True), ("cohort", False)]:
        ax = jsig.plot.pca(jsig.Cohort(x, Y, **{role: study}), by="batch", ax=axes())
        first, second = (own.get_offsets()[:, 0] for own in ax.collections)
        assert (abs(first.mean() - second.mean()) > 5 * first.std()) == is_apart


def test_the_histogram_holds_every_permutation(found):
    ax = jsig.plot.permutation_test(found["permutation"], ax=axes())
    assert sum(bar.get_height() for bar in ax.patches) == 19


def test_the_heat_map_joins_labels_by_id_and_sorts_samples_by_class(found):
    ax = jsig.plot.heat_map(found["signature"], X, Y[::-1], ax=axes())
    in_order = X.loc[Y.sort_values(kind="stable").index, names_on_rows(ax)]
    np.testing.assert_allclose(ax.images[0].get_array(), (in_order.rank().T - 0.5) / 30)


@pytest.mark.parametrize("sizes", [(15, 15), (10, 10, 10)])
def test_unshrunken_centroids_are_the_class_means_in_standard_deviations(sizes):
    x, y = cohorts.named(*cohorts.gaussian(sizes))
    learner = jsig.chain(jsig.top_k("f", k=5), jsig.pam(fudge_quantile=0.0))
    ax = jsig.plot.shrunken_centroids(jsig.fit(learner, x, y), ax=axes())
    x = x[names_on_rows(ax)]
    means = x.groupby(y).mean()
    spread = (((x - x.groupby(y).transform("mean")) ** 2).sum() / (30 - len(sizes))) ** 0.5
    offsets = (means - x.mean()) / (spread + spread.min())
    expected = offsets.diff().iloc[1] if len(sizes) == 2 else offsets.to_numpy().ravel()
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], expected, atol=1e-4)
