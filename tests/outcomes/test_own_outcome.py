"""An outcome and metrics that the package has never heard of reach every output."""

import json

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jsig
from jsig.core import Learner, static
from jsig.outcomes import Continuous, Criterion, Measure, Metric, Observed, Outcome, Predicted
from tests import cohorts

PLAN = jsig.kfold(3)
X, SHEET = cohorts.prognostic()
LESIONS = pd.Series(np.random.default_rng(0).poisson(np.exp(1 + X["g0"] / 2)), X.index)


def misses(held):
    return abs(held.scores[..., 0] - held.y)


def mean_of(per_row):
    return lambda own: Measure(own.by_patient(per_row(own.held_out)), own.by_patient(1))


def within_one(own):
    far = mean_of(lambda held: misses(held) > 1)(own)
    return far._replace(scale=far.scale._replace(is_complement=True))


class Count(Outcome):
    name, n_scores, n_strata = "count", 1, 1
    criteria = {"error": Criterion(lambda held: (misses(held), 1.0 * held.counts))}  # noqa: RUF012
    metrics = (
        Metric("mae", "mean miss", "in lesions", mean_of(misses)),
        Metric("close", "within one", "near hits", within_one, higher_is_better=True),
    )

    def strata(self, rows):
        return (0 * rows.y).astype("int32")

    def held_out(self, scores, fold, rows):
        return Predicted.of(scores, fold, rows)

    def sums(self, held, scores, is_loo):
        return ()


class Counts(Observed):
    outcome, headings = Count, ("count",)


class Line(Learner):
    column: int = static()
    outcomes = ("count",)

    def fit(self, data, key):
        root = jnp.sqrt(data.weight)
        return jnp.linalg.lstsq(self.design(data.features) * root[:, None], data.y * root)[0]

    def design(self, features):
        return jnp.stack([jnp.ones(len(features.values)), features.dense()[:, self.column]], 1)

    def scores(self, params, features):
        return (self.design(features) @ params)[:, None]


RIVALS = {"noise": Line(5), "signal": Line(0)}


def test_a_new_outcome_reaches_text_json_comparison_report_and_study(tmp_path):
    cohort, page = jsig.Cohort(X, Counts(LESIONS)), tmp_path / "page.html"
    found = jsig.validate(cohort, RIVALS, PLAN, metric="close", report=page, curves=False)
    result, missed = found.results["signal"], np.zeros(len(X))
    for train, test in result.splits:
        line = np.polyfit(X["g0"].iloc[train], LESIONS.iloc[train], 1)
        missed[test] = abs(np.polyval(line, X["g0"].iloc[test]) - LESIONS.iloc[test])
    mae, close = missed.mean(), (missed <= 1).mean()
    assert (result.mae, result.close) == pytest.approx((mae, close), rel=1e-4)

    told = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert told["learners"]["signal"]["close"] == result.close
    assert (told["winner"]["name"], told["winner"]["picked_by"]) == ("signal", "close")
    for text in (str(found), page.read_text()):
        assert all(own in text for own in ("mean miss", f"{mae:.3f}", "within one", f"{close:.3f}"))
        assert "highest within one" in text

    compared = jsig.compare(RIVALS, cohort, PLAN)
    assert compared.differences["difference"].item() == pytest.approx(
        compared.table["mae"]["noise"] - mae, abs=1e-4
    )
    studied = jsig.study({"mri": cohort}, RIVALS, PLAN, metric="close", nested=False)
    assert studied.mean_ranks.index[0] == "signal" and f"{close:.3f}" in str(studied)
    with pytest.raises(ValueError, match="one of mae, close, not 'auc'"):
        jsig.compare(RIVALS, cohort, PLAN, metric="auc")


class Dose(Continuous):
    name = "dose"
    metrics = (*Continuous.metrics, Metric("mae", "mean miss", measure=mean_of(misses)))


class Doses(jsig.continuous):
    outcome = Dose


def test_a_further_metric_for_a_known_outcome_keeps_its_learners():
    result = jsig.cross_validate(jsig.ridge(), X, Doses(SHEET["value"]), PLAN)
    table = result.predictions
    assert result.mae == pytest.approx((table["value"] - table["predicted"]).abs().mean(), 1e-5)
    assert "mean miss" in str(result) and result.to_dict()["rmse"] == result.rmse
