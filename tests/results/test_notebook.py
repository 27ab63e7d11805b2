import jax
import numpy as np

import jsig
from tests import cohorts

NAME = "<script>alert(1)</script>"


def test_results_are_tables_in_which_names_stay_text():
    x, y = cohorts.named(*cohorts.gaussian(), classes=("normal", "<b>tumour"))
    x = x.rename(columns={"g0": NAME})
    found = jsig.validate(
        jsig.Cohort(x, y), {"<i>": jsig.dlda(), "pam": jsig.pam(1.0)}, folds=3, repeats=1
    )
    result = found.results["pam"]
    for shown in (found, found.comparison, found.learners["pam"], result, found.signature):
        page = shown._repr_html_()
        assert "<table" in page and not any(own in page for own in ("<script", "<b>tum", "<i>"))
    table = found.to_frame().set_index(["learner", "measure"])
    assert table.loc["pam", "error"].tolist() == [result.error, *result.interval]
    assert found.comparison.to_frame()["learner"].tolist() == ["<i>", "pam"]
    weights = found.signature.to_frame().set_index("feature")
    assert weights["coefficient"][NAME] == found.signature.weights["coefficient"][NAME]


def test_a_batch_of_signatures_is_shown_as_text():
    x, y = cohorts.gaussian()
    batch = jax.vmap(lambda weight: jsig.fit(jsig.dlda(), x, y, weight=weight))(np.ones((2, 30)))
    assert batch._repr_html_() is None
