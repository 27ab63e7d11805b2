"""Times, events and covariates as people keep them."""

import numpy as np
import pandas as pd
import pytest

import jsig
from jsig.verbs.inputs.covariates import as_covariates
from jsig.verbs.inputs.matrix import as_matrix


@pytest.mark.parametrize(
    "cells",
    [
        [1, 0],
        [True, False],
        ["1.0", "0.0"],
        ["TRUE", "FALSE"],
        [" Yes", "no"],
        ["Dead", "ALIVE"],
        ["1:DECEASED", "0:LIVING"],
        ["1:Recurred/Progressed", "0:DiseaseFree"],
    ],
)
def test_spellings_of_an_event(cells):
    assert jsig.survival([0, 2.5], cells).event.tolist() == [True, False]


@pytest.mark.parametrize(
    ("time", "event", "cause"),
    [
        ([1, 2], [1, 2], "coded 1 and 2"),
        ([1, -2], [1, 0], "negative times"),
        ([1, 2], ["DOD", "NED"], "event_value="),
        ([1, 2], ["0:DECEASED", "1:LIVING"], "event_value="),
        (["1,250", "3"], [1, 0], "comma"),
        (["12 months", "3"], [1, 0], "must hold numbers"),
        ([1, 2], pd.Series([1, 0], name="censored"), "patients without an event"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(time, event, cause):
    with pytest.raises(ValueError, match=cause):
        jsig.survival(time, event)


def test_an_event_can_be_named():
    assert jsig.survival([1, 2], ["1", "2"], event_value=2).event.tolist() == [False, True]
    named = jsig.survival([1, 2, 3], ["DOD", "NED", "doc"], event_value=["dod", "DOC"])
    assert named.event.tolist() == [True, False, True]


def test_no_event_at_all_is_refused():
    with pytest.raises(ValueError, match="No patient has an event"):
        jsig.fit(jsig.ridge(), np.eye(8), jsig.survival(range(8), [0] * 8))


def test_read_keeps_a_time_of_0_and_counts_those_without_an_outcome(tmp_path):
    (matrix := tmp_path / "x.csv").write_text("gene,a,b,c,d\ng1,1,2,3,4\ng2,5,6,7,8\n")
    (sheet := tmp_path / "sheet.csv").write_text(
        "sample;OS_MONTHS;OS_STATUS\nd;7,5;Alive\na;0;Dead\nb;[Not Available];dead\nc;3,25;\n"
    )
    with pytest.warns(UserWarning, match="Left out 2 samples with no outcome: 'b', 'c'"):
        x, y = jsig.read(matrix, sheet, time="os_months", event="os_status")
    assert x["g1"].tolist() == [1, 4]
    assert y.to_frame().to_numpy().tolist() == [[0, True], [7.5, False]]
    with pytest.raises(ValueError, match="two columns"):
        jsig.read(matrix, sheet, time="os_months")


def test_the_outcome_may_stand_in_the_matrix(tmp_path):
    (path := tmp_path / "x.csv").write_text("id,days,dead,g1,g2\na,10,1,1,2\nb,20,0,3,4\n")
    x, y = jsig.read(path, time="days", event="dead")
    assert x.columns.tolist() == ["g1", "g2"] and y.time.tolist() == [10, 20]


def test_covariates_are_numbers_or_levels_whatever_their_spelling():
    sheet = pd.DataFrame({"age": ["50,5", "", "61", "70"], "er": ["Pos", "neg", "pos ", "NA"]})
    matrix = as_matrix(np.zeros((4, 1)))
    values, known = as_covariates(sheet, matrix)
    np.testing.assert_array_equal(values, [[50.5, 1], [np.nan, 0], [61, 1], [70, np.nan]])
    with pytest.raises(ValueError, match="'weak', which no training patient had"):
        as_covariates(sheet.assign(er="weak"), matrix, known)
    with pytest.raises(ValueError, match="lack 'er'"):
        as_covariates(sheet[["age"]], matrix, known)


def test_a_dash_beside_a_plus_is_negative_and_not_unknown():
    y = jsig.survival([1, 2, 3, 4], ["+", "-", " - ", ""])
    assert y.event[:3].tolist() == [True, False, False]
    assert np.isnan(y.time).tolist() == [False, False, False, True]
    her2 = pd.DataFrame({"her2": ["-", "+", "++", "-", "", "+", "-", "++"]})
    coded, known = as_covariates(her2, as_matrix(np.zeros((8, 1))))
    np.testing.assert_array_equal(coded[:5], [[0, 0], [1, 0], [0, 1], [0, 0], [np.nan] * 2])
    assert as_covariates(her2[:1], as_matrix(np.zeros((1, 1))), known)[0].tolist() == [[0, 0]]
