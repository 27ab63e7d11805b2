import numpy as np
import pytest

import jsig
from tests import cohorts

X, Y = cohorts.named(*cohorts.gaussian(shift=0.8))
PATIENT = Y.to_frame().assign(patient=np.arange(30) // 2)["patient"]
LEARNER, PLAN = jsig.chain(jsig.top_k("t", k=4), jsig.dlda()), jsig.kfold(3)
BESIDE = {"groups": PATIENT[::-1], "positive": "normal"}


@pytest.mark.parametrize(
    "verb",
    [
        lambda *given, **rest: jsig.cross_validate(LEARNER, *given, PLAN, **rest),
        lambda *given, **rest: jsig.fit(LEARNER, *given, **rest),
        lambda *given, **rest: jsig.compare([LEARNER, jsig.dlda()], *given, PLAN, **rest),
        lambda *given, **rest: jsig.bootstrap_error(LEARNER, *given, replicates=20, **rest),
        lambda *given, **rest: jsig.validate(*given, [LEARNER], PLAN, **rest),
    ],
)
def test_a_cohort_stands_for_its_parts(verb):
    text = str(verb(jsig.Cohort(X, Y, **BESIDE)))
    assert text == str(verb(X, Y, **BESIDE)) != str(verb(X, Y))


def test_parts_may_be_named_and_may_overrule_a_cohorts_own():
    named = jsig.cross_validate(learner=LEARNER, x=X, y=Y, plan=PLAN, **BESIDE)
    overruled = jsig.cross_validate(LEARNER, jsig.Cohort(X, Y), PLAN, **BESIDE)
    assert named.to_dict() == overruled.to_dict() and named.positive == "normal"
    assert "30 samples from 15 patients" in str(named)


def test_a_table_that_was_changed_in_place_is_read_anew():
    cohort = jsig.Cohort(x := X.copy(), Y)
    before = jsig.cross_validate(LEARNER, cohort, PLAN).error
    x["g39"] = 9.0 * (Y == "tumour") + x["g39"]
    assert jsig.cross_validate(LEARNER, cohort, PLAN).error == 0 < before


def test_parts_that_do_not_fit_are_refused_at_once():
    with pytest.raises(ValueError, match="y has 29 entries"):
        jsig.Cohort(X, Y.to_numpy()[1:])
    with pytest.raises(ValueError, match=r"groups is joined .* no entry for 's0'"):
        jsig.Cohort(X, Y, groups=PATIENT[1:])
    with pytest.raises(TypeError, match="needs y after x"):
        jsig.fit(LEARNER, X)
    with pytest.raises(ValueError, match="no outcome"):
        jsig.fit(LEARNER, jsig.Cohort(X))


def test_cohorts_are_scaled_and_held_out_in_turn():
    study = PATIENT % 2
    x = X + 50 * study.to_numpy()[:, None]
    found = jsig.cross_validate(LEARNER, jsig.Cohort(x, Y, cohort=study))
    by_hand = jsig.scale_cohorts(x, study), Y, jsig.leave_one_batch_out()
    assert found.predictions.equals(jsig.cross_validate(LEARNER, *by_hand, batch=study).predictions)
    assert found.interval == found.pooled.interval


@pytest.mark.parametrize("x", [X, X.to_numpy()])
def test_taking_rows_keeps_every_part_with_its_sample(x):
    age, rows = np.arange(30.0), np.arange(30) % 3 > 0
    some = jsig.Cohort(x, Y, groups=PATIENT[::-1], covariates={"age": age}).take(rows)
    assert some.groups.equals(PATIENT[rows]) and some.y.equals(Y[rows]) and len(some.x) == 20
    assert some.covariates["age"].tolist() == age[rows].tolist()


def test_a_chain_of_steps_that_imputes_gets_no_further_imputation():
    cohort, own = jsig.Cohort(X.mask(X > 2), Y), [jsig.missing_filter(), jsig.impute_knn()]
    assert cohort.completed([jsig.chain(*own)]) == own
    assert cohort.completed(own[:1]) == [own[0], jsig.impute()]
