import warnings

import numpy as np
import pytest

import jsig
from tests.cohorts import gaussian, named

LEARNER = jsig.conformal(jsig.dlda(), 0.9, plan=jsig.kfold(5))


def test_sets_cover_new_patients_as_stated():
    new, results = gaussian((200,) * 3, 12, shift=0.8, seed=99), []
    for seed in range(12):
        signature = jsig.fit(LEARNER, *gaussian((25,) * 3, 12, shift=0.8, seed=seed))
        results.append(jsig.evaluate(signature, *new).to_frame().iloc[0])
    names = "error", "coverage", "unknown", "undecided"
    mean = {name: np.mean([own[name] for own in results]) for name in names}
    # With 25 patients a class, the limit is the 24th of 26 places.
    assert mean["error"] > 0.25 and mean["coverage"] == pytest.approx(24 / 26, abs=0.025)
    assert mean["unknown"] == pytest.approx(0.04, abs=0.025) and mean["undecided"] > 0.4
    with warnings.catch_warnings(action="ignore"):  # of false alarms
        details = jsig.predict_details(signature, new[0])
    held = np.mean([label in own for label, own in zip(new[1], details["set"], strict=True)])
    assert held == pytest.approx(results[-1]["coverage"])


def test_a_class_that_is_left_out_is_caught():
    x, y = named(*gaussian((25,) * 3, 12, shift=4))
    assert jsig.cross_validate(LEARNER, x, y, jsig.kfold(5)).unknown < 0.1
    assert (jsig.unknowns_caught(LEARNER, x, y)["caught"] > 0.9).all()
    signature = jsig.fit(LEARNER, x[y != "other"], y)
    with pytest.warns(UserWarning, match=r"no class 'other'.* its 25 samples.* samples: 25\."):
        assert jsig.evaluate(signature, x, y, keep_training=True).n_patients == 50
