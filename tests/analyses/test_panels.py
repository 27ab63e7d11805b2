"""Each outcome has one design, so that its tests share their compiled programs."""

import functools
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from scipy.stats import spearmanr

import jsig
from tests.cohorts import outcome_of, prognostic

ROWS, FEATURES = 120, 30
# The default, a lasso, takes far longer to compile than a filter, so one outcome has it.
SELECTORS = {"classes": jsig.top_k("t"), "survival": jsig.top_k("cox"), "continuous": None}


def cohort(seed=0, effect=1.5):
    """g0 and g1 are planted. `total` would beat both, and `echo` repeats the useless g7."""
    logs, sheet = prognostic(ROWS, FEATURES, effect, seed)
    noise = np.random.default_rng(seed + 100).normal(size=ROWS)
    return 2 ** logs.assign(total=logs["g0"] + 0.7 * logs["g1"], echo=noise / 3 - logs["g7"]), sheet


def panel(kind, x, sheet, **options):
    design = {"sizes": [1, 3, 8], "include": ["g7"], "exclude": ["total"], "steps": jsig.log()}
    y, selector = outcome_of(sheet, kind), SELECTORS[kind]
    return jsig.panel(x, y, jsig.kfold(3), selector=selector, **design | options)


@functools.cache
def planted(kind):
    return panel(kind, *cohort())


def skill(kind, result):
    """0 by chance, and 1 at best."""
    if kind == "continuous":
        return result.r2
    return 2 * (result.auc if kind == "classes" else result.concordance) - 1


@pytest.fixture(
    scope="module",
    params=[pytest.param(own, marks=pytest.mark.xdist_group(f"panel {own}")) for own in SELECTORS],
)
def kind(request):
    return request.param


def test_sharing_a_program_changes_neither_a_size_nor_its_signature(kind, tmp_path):
    found, (x, sheet) = planted(kind), cohort()
    shared, y = found.results[3], outcome_of(sheet, kind)
    alone = jsig.cross_validate(shared.learner, x, y, jsig.kfold(3))
    pd.testing.assert_frame_equal(shared.predictions, alone.predictions, rtol=1e-3, atol=1e-4)
    jsig.save(found.signature(3), tmp_path / "panel.jsig")
    signatures = jsig.load(tmp_path / "panel.jsig"), jsig.fit(shared.learner, x, y)
    details = (jsig.predict_details(own, x) for own in signatures)
    pd.testing.assert_frame_equal(*details, rtol=1e-3, atol=1e-4)


def test_the_smallest_size_that_holds_the_planted_features_is_chosen(kind):
    found = planted(kind)
    assert found.size == 3 and set(found.members().index) == {"g0", "g1", "g7"}
    assert skill(kind, found.results[1]) < 0.2 and skill(kind, found.reported) > 0.5
    assert {"g0", "g1"} <= set(found.stable) and len(found.stable) <= 3


def test_each_size_has_what_must_be_in_and_lacks_what_must_stay_out(kind):
    found = planted(kind)
    assert found.table.index.tolist() == [1, 3, 8]
    for size, result in found.results.items():
        members, shares = found.members(size), result.selection_frequency
        assert len(members) == size and shares.sum() == pytest.approx(size)
        assert members.loc["g7", "frequency"] == 1 and shares.get("total", 0) == 0
    assert "total" not in found.stable


def test_stand_ins_are_the_rank_correlates_that_are_not_barred(kind):
    x, stand_ins = cohort()[0], planted(kind).members()["stand_ins"]
    assert stand_ins["g7"] == pytest.approx({"echo": spearmanr(x["g7"], x["echo"])[0]}, abs=0.006)
    assert spearmanr(x["g0"], x["total"])[0] > 0.7
    assert stand_ins["g0"] == stand_ins["g1"] == {}


def test_the_formula_gives_the_predictions_from_the_panel_alone(kind):
    text, signature = planted(kind).formula(), planted(kind).signature()
    terms = re.findall(r"([+-]) (\S+) \* \[(\w+)\]", text)
    weights = pd.Series({name: float(sign + size) for sign, size, name in terms})
    assert len(weights) == 3 and "after log(base=2.0)" in text
    new = cohort(seed=1)[0][weights.index]
    by_hand = float(re.match(r"score = (\S+)", text)[1]) + np.log2(new) @ weights
    if kind == "classes":
        called = re.search(r"Above 0 the call is (\w+)", text)[1]
        assert ((jsig.predict(signature, new) == called) == (by_hand > 0)).all()
        sure = by_hand.abs() > 6  # where float32 probabilities lose their digits
        found = logit(jsig.predict_proba(signature, new)[called].astype(float))
        assert_allclose(found[~sure], by_hand[~sure], atol=2e-3)
    else:
        assert_allclose(jsig.predict(signature, new), by_hand, atol=2e-3)


def test_on_noise_a_panel_does_no_better_than_chance(kind):
    """Chosen on all patients, seven of 30 useless features would reach a skill of 0.15 to 0.4."""
    found = [
        panel(kind, cohort(seed)[0], cohort(seed + 10)[1], sizes=[8], size=8) for seed in range(4)
    ]
    assert np.mean([skill(kind, own.reported) for own in found]) < 0.1
    assert sum(own.stable == [] for own in found) >= 3


@pytest.mark.xdist_group("panel classes")
def test_a_given_size_joins_the_others_and_is_kept():
    found = panel("classes", *cohort(), sizes=[3, 3, 8], size=5)
    assert list(found.results) == [3, 5, 8] and found.size == 5
    assert found.reported is found.results[5] and len(found.signature().weights) == 5
    with pytest.raises(ValueError, match="must be one of 3, 5"):
        found.signature(4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": ["total"]}, "both in and out"),
        ({"include": ["TP53"]}, "lacks features .*TP53"),
        ({"sizes": []}, "one or more"),
        ({"sizes": [0]}, "Each size"),
    ],
)
def test_an_impossible_panel_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        panel("classes", *cohort(), **options)
