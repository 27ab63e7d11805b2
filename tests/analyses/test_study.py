import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jsig
from jsig.results.study import Study
from tests import cohorts

PLAN = jsig.kfold(3)
LEARNERS = {"dlda": jsig.dlda(), "pam": jsig.pam(1.0)}
X, Y = cohorts.named(*cohorts.gaussian(shift=0.8))


def test_cells_equal_cross_validate():
    endpoints = pd.DataFrame({"a": Y, "b": np.roll(Y, 1), "partly": Y.mask(X.index == "s3")})
    table = jsig.study({"one": (X, endpoints[::-1])}, LEARNERS, PLAN, key=4).table
    assert len(table) == 6 and "leaves out 1 unlabelled sample" in table.notes[5]
    for row in table.itertuples():
        labels = endpoints[row.endpoint].dropna().sort_index(key=X.index.get_indexer)
        alone = jsig.cross_validate(LEARNERS[row.learner], X.loc[labels.index], labels, PLAN, key=4)
        assert (row.error, row.auc, row.interval_high) == (
            alone.error,
            alone.auc,
            alone.interval[1],
        )


def test_failed_cells_are_recorded_and_the_rest_go_on():
    datasets = {
        "unreadable": lambda: jsig.read("no such file.tsv"),
        "negative": {"x": X, "y": Y, "steps": [jsig.log()]},
        "fine": (X, Y),
    }
    with pytest.warns(UserWarning, match="5 of 6 cells failed"):
        found = jsig.study(datasets, {"lda": jsig.lda(), "dlda": jsig.dlda()}, PLAN)
    causes = ["no such file", "no such file", "log needs", "log needs", "too few training samples"]
    assert all(
        cause in failure for cause, failure in zip(causes, found.table.failure, strict=False)
    )
    assert found.table.error.notna().tolist() == [False] * 5 + [True]
    assert found.friedman is None and "Failed: lda on fine" in str(found)


def test_a_checkpoint_serves_a_grown_study_and_refuses_a_changed_one(tmp_path):
    with jsig.execution(checkpoint=tmp_path):
        first = jsig.study({"one": (X, Y)}, {"pam": LEARNERS["pam"]}, PLAN)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")}
    with jsig.execution(checkpoint=tmp_path):
        assert jsig.study({"one": (X, Y)}, LEARNERS, PLAN).table.error[1] == first.table.error[0]
        assert written and all(path.stat().st_mtime_ns == when for path, when in written.items())
        with pytest.raises(ValueError, match="comes from other data"):
            jsig.study({"one": (X + 1, Y)}, LEARNERS, PLAN)


@pytest.mark.parametrize("metric", ["error", "auc"])
def test_ranks_and_tests_match_scipy(metric):
    figures = np.random.default_rng(0).integers(0, 8, (12, 3)) / 40 + [0, 0.05, 0.2]
    rows = [
        {"dataset": f"d{d}", "endpoint": "y", "learner": "abc"[column], metric: figure}
        | {"failure": "", "notes": "", "metric": metric}
        for (d, column), figure in np.ndenumerate(figures)
    ]
    found, figures = Study.of(rows), figures.round(9)
    assert found.friedman == pytest.approx(tuple(stats.friedmanchisquare(*figures.T)))
    expected = stats.rankdata(-figures if metric == "auc" else figures, axis=1).mean(axis=0)
    assert found.mean_ranks.sort_index().tolist() == pytest.approx(expected)
    differences = (figures[:, 0] - figures[:, 2]).round(9)
    assert found.pairwise.p_value[1] == pytest.approx(stats.wilcoxon(differences).pvalue)
    assert found.pairwise.adjusted_p_value.min() == pytest.approx(3 * found.pairwise.p_value.min())
    assert "Friedman" in str(found)


def test_a_study_takes_brier_scores_from_probabilities_and_not_from_margins():
    winners = jsig.study({"one": (X, Y)}, {"svm": jsig.svm(), "none": jsig.pam(99)}, PLAN).winners
    (brier,) = winners.query("measure == 'brier'")["own"]
    assert brier == pytest.approx(jsig.cross_validate(jsig.svm(), X, Y, PLAN).brier, abs=1e-5)


def test_a_checkpoint_of_format_1_serves_its_study(tmp_path):
    kept = tmp_path / "kept"
    shutil.copytree(Path(__file__).parents[1] / "engine/fixtures/study_checkpoint_1", kept)
    files = sorted(kept.rglob("*"))
    with jsig.execution(checkpoint=kept):
        found = jsig.study({"one": (X, Y)}, {"dlda": jsig.dlda()}, PLAN)
    assert sorted(kept.rglob("*")) == files and found.table.notes[0] == ""
    assert found.table.error[0] == jsig.cross_validate(jsig.dlda(), X, Y, PLAN).error
