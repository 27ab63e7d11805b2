import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jsig
from tests.cohorts import gaussian, named, outcome_of, prognostic

X, SHEET = prognostic()


def test_cohorts_are_joined_on_shared_features_whatever_their_scales():
    y, other = (
        outcome_of(SHEET, "survival"),
        np.exp2(X + 8).iloc[:, :0:-1].rename(columns=str.upper),
    )
    with pytest.warns(UserWarning, match="Kept the 29 features"):
        x, joined, cohort = jsig.join_cohorts({"logs": (X, y), "raw": (other, y)})
    assert x.index[60] == "raw/s0" and joined.time["raw/s7"] == SHEET["time"]["s7"]
    assert_allclose(x[cohort == "raw"], x[cohort == "logs"])
    assert_allclose(x["g1"][:60], stats.norm.ppf((stats.rankdata(X["g1"]) - 0.5) / 60))
    with pytest.raises(ValueError, match="share no feature"):
        jsig.join_cohorts({"a": (X, y), "b": (X.add_prefix("x"), y)})
    with pytest.raises(ValueError, match="takes 10"):
        jsig.scale_cohorts(X[:3])


def test_each_cohort_that_is_held_out_is_an_external_test():
    y, centre = outcome_of(SHEET, "survival"), SHEET["centre"]
    result = jsig.cross_validate(jsig.compound(), X, y, jsig.leave_one_batch_out(), batch=centre)
    west = centre == "west"
    alone = jsig.evaluate(jsig.fit(jsig.compound(), X[~west], y[~west]), X[west], y[west])
    row = result.by_batch.loc["west"]
    assert_allclose(row.iloc[:4], [20, alone.concordance, *alone.interval], rtol=1e-5)
    assert "west" in repr(result) and "leaves out how much batches differ" in result.notes[-1]


def test_the_feature_table_has_welchs_test_on_patients():
    x, y = named(*gaussian())
    signature = jsig.fit(jsig.chain(jsig.top_k("t", k=2), jsig.dlda()), x, y)
    table = jsig.feature_table(signature, x, y)
    assert table.index[:2].tolist() == signature.weights.index.tolist()
    ill, well = x[y == "tumour"], x[y == "normal"]
    p = stats.ttest_ind(ill, well, equal_var=False).pvalue
    expected = np.c_[ill.mean() - well.mean(), p, stats.false_discovery_control(p)]
    assert_allclose(table.loc[x.columns, ["log2_fold_change", "p_value", "fdr"]], expected, 1e-3)
    twice = np.exp2(pd.concat([x, x]).to_numpy() + 10), np.tile(y, 2)
    raw = jsig.fit(jsig.chain(jsig.top_k("t", k=2), jsig.dlda()), twice[0][:30], twice[1][:30])
    found = jsig.feature_table(raw, *twice, groups=np.tile(range(30), 2)).sort_index()
    assert_allclose(found[["log2_fold_change", "p_value", "fdr"]], expected, rtol=2e-3)


def test_depth_alone_is_no_finding_in_the_feature_table_or_across_cohorts():
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    counts = pd.DataFrame(rng.poisson(np.outer(1 + y, np.geomspace(1, 3000, 40))))
    signature = jsig.fit(jsig.chain(jsig.size_factors(), jsig.dlda()), counts, y)
    assert (jsig.feature_table(signature, counts, y)["fdr"] < 0.05).mean() < 0.15
    scaled = jsig.scale_cohorts(counts)
    assert abs(scaled[y == 1].mean().mean()) < 0.1

    signature = jsig.fit(jsig.dlda(), scaled, y)
    assert jsig.export_weights(signature)["value"].iloc[1] == "scale_cohorts()"
    assert jsig.predict_proba(signature, counts).equals(jsig.predict_proba(signature, scaled))
