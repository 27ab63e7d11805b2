"""A signature on data that have other features, other ids or another scale."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jsig


def test_an_absent_gene_is_named_and_never_zero(signature, raw):
    gene = signature.weights.index[0]
    with pytest.raises(ValueError, match=rf"1 feature that the new data lack: '{gene}'.*impute="):
        jsig.predict(signature, raw[0].drop(columns=gene))


def test_on_request_the_training_median_stands_in(signature, raw):
    (x, y), gene = raw, signature.weights.index[0]
    expected = jsig.predict_proba(signature, x.assign(**{gene: x[gene].median()}))
    with pytest.warns(UserWarning, match=f"Imputed 1 feature .*'{gene}'. They include 1 of"):
        found = jsig.evaluate(signature, x.drop(columns=gene), y, impute=True, keep_training=True)
    assert_allclose(found.probabilities, expected, atol=1e-5)
    assert gene in found.notes[0]
    with pytest.raises(ValueError, match="Every weighted feature would be imputed"):
        jsig.predict(signature, x.drop(columns=signature.weights.index), impute=True)


def test_a_missing_value_is_imputed_on_request_alone(signature, raw):
    x = raw[0].copy()
    x.loc["s2", signature.weights.index[0]] = np.nan
    with pytest.raises(ValueError, match=r"sample 's2'.*impute=True"):
        jsig.predict(signature, x)
    with pytest.warns(UserWarning, match="Imputed 1 missing value"):
        assert jsig.predict(signature, x, impute=True).notna().all()


def test_a_sample_with_no_value_gets_no_prediction(signature, raw):
    x = raw[0].copy()
    x.loc["s2"] = np.nan
    with pytest.raises(ValueError, match="no value at all for sample 's2'"):
        jsig.predict(signature, x, impute=True)


def test_stand_ins_follow_the_brightness_of_a_sample_that_will_be_rescaled(raw):
    x, y = raw
    signature = jsig.fit(jsig.chain(jsig.log(), jsig.scale_samples(), jsig.pam(1.0)), x, y)
    with pytest.warns(UserWarning, match="Imputed 5 features"):
        dim, bright = (
            jsig.predict_proba(signature, f * x.iloc[:, 2:-3], impute=True) for f in (1, 13)
        )
    assert_allclose(bright, dim, atol=1e-4)


@pytest.mark.parametrize(
    "form", [dict, pd.Series, lambda m: pd.DataFrame([*m.items()]).iloc[:, ::-1]]
)
def test_an_id_map_in_any_form_or_direction(signature, raw, form):
    id_map = form({f"probe {gene}": gene for gene in raw[0]})
    found = jsig.predict_proba(signature, raw[0].add_prefix("probe "), id_map=id_map)
    assert found.equals(jsig.predict_proba(signature, raw[0]))


def test_ids_that_map_to_one_feature_are_averaged(signature, raw):
    x, gene = raw[0], signature.weights.index[0]
    split = x.drop(columns=gene).assign(a=x[gene] * 0.5, b=x[gene] * 1.5)
    with pytest.warns(UserWarning, match="Averaged"):
        found = jsig.predict_proba(signature, split, id_map={"a": gene, "b": gene})
    assert_allclose(found, jsig.predict_proba(signature, x), atol=1e-5)
    with pytest.raises(ValueError, match="links no feature"):
        jsig.predict(signature, x, id_map={"x": "y"})


def test_letter_case_and_other_columns_do_not_matter(signature, raw):
    x = raw[0].rename(columns=str.upper).assign(G39="text", G38=np.inf, remark="text")
    assert jsig.predict_proba(signature, x).equals(jsig.predict_proba(signature, raw[0]))


@pytest.mark.parametrize(
    ("change", "message"),
    [(np.log2, "30 samples look like logs"), (lambda x: 13 * x, "are 1[0-3] times the size")],
)
def test_another_scale_is_refused(signature, raw, change, message):
    with pytest.raises(ValueError, match=message):
        jsig.predict(signature, change(raw[0]))


def test_one_raw_sample_among_logs_is_noticed(raw):
    logs = np.log2(raw[0])
    signature = jsig.fit(jsig.chain(jsig.top_k("t", k=3), jsig.dlda()), logs, raw[1])
    with pytest.raises(ValueError, match="1 sample look like raw values"):
        jsig.predict(signature, pd.concat([logs[1:], raw[0][:1]]))


def test_no_training_sample_on_its_own_draws_a_warning(signature, raw):
    together = jsig.predict_proba(signature, raw[0])
    alone = [jsig.predict_proba(signature, row) for _, row in raw[0].iterrows()]
    assert_allclose(pd.concat(alone), together, atol=1e-5)
