import pytest

import jsig
from tests import cohorts
from tests.report.hostile import BATCH, FORMULA, MARKUP, X, Y


@pytest.fixture(scope="session")
def found():
    """One of everything that can be drawn, by the name that `write_report` gives it."""
    learner, plan = jsig.pam(threshold=0.8), jsig.kfold(3, repeats=3)
    filtered = jsig.chain(jsig.top_k("t", k=4), jsig.dlda())
    compared = jsig.compare({"<b>$pam^{$": learner, "dlda": filtered}, X, Y, plan)
    x, sheet = cohorts.prognostic()
    ranked = jsig.chain(jsig.top_k("association", k=2), jsig.compound())
    survival, values = (
        jsig.cross_validate(ranked, x, cohorts.outcome_of(sheet, kind), jsig.kfold(4, repeats=2))
        for kind in ("survival", "continuous")
    )
    own, other = (
        jsig.from_weights({name: 1, "(intercept)": 0}, "classes") for name in X.columns[:2]
    )
    hostile = X.iloc[:, 2:4].set_axis([MARKUP, FORMULA], axis=1)
    external = jsig.evaluate(own, X, Y, covariates=hostile, against={MARKUP: other, FORMULA: other})
    return {
        "external": external,
        "cohort": jsig.Cohort(X, Y),
        "components": jsig.cross_validate(jsig.pls(), X, Y, jsig.kfold(3)),
        "layers": jsig.cross_validate(
            jsig.dlda(), {MARKUP: X.iloc[:, :5], FORMULA: X.iloc[:, 5:10]}, Y, jsig.kfold(3)
        ),
        "decision_curve": jsig.decision_curve(external),
        "random_signatures": jsig.random_signatures(own, X, Y, count=30),
        "survival": survival,
        "values": values,
        "by_batch": jsig.evaluate(jsig.fit(learner, X, Y), X, Y, batch=BATCH, keep_training=True),
        "panel": jsig.panel(X, Y, plan, sizes=[1, 3], selector=jsig.top_k("t")),
        "comparison": compared,
        "result": compared.results["<b>$pam^{$"],
        "signature": jsig.fit(learner, X, Y),
        "permutation": jsig.permutation_test(filtered, X, Y, plan, permutations=19),
        "bootstrap": jsig.bootstrap_error(filtered, X, Y, replicates=20),
        "bates": jsig.bates_interval(filtered, X, Y, folds=3, repeats=3),
        "confounding": jsig.batch_confounding(Y, BATCH),
        "validation_curve": jsig.validation_curve(cohorts.nested_dlda(), X, Y, plan),
        "learning_curve": jsig.random_split_study(filtered, X, Y, sizes=[10, 20], splits=5),
        "disjoint": jsig.disjoint_signatures(filtered, X, Y, plan, count=12),
        "path": jsig.coefficient_path(cohorts.nested_dlda(), X, Y),
    }
