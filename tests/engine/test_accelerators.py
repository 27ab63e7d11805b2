"""The branches that an accelerator takes, run on the CPU."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

import jsig
from jsig.engine.compiling import Program
from jsig.numerics.batching import on_cpu, traced_for
from jsig.numerics.solvers.smo import solve_dual
from tests import cohorts

X, SHEET = cohorts.prognostic(effect=0.5)


def tuned(learner, criterion="log_loss"):
    return jsig.tune(learner, jsig.kfold(5), criterion=criterion)


LASSO = tuned(jsig.lasso(jsig.grid(0.8, 0.4, 0.2, 0.05), relative=True))


@pytest.mark.parametrize(
    ("kind", "learner"),
    [
        ("classes", LASSO),
        ("survival", LASSO),
        ("classes", tuned(jsig.svm(jsig.grid(0.01, 1.0, 10.0)), "error")),
        ("classes", tuned(jsig.pam(jsig.grid(0.0, 0.5, 1.0)))),
        ("classes", jsig.forest(30)),
        ("classes", jsig.chain(jsig.rfe(jsig.svm(), k=4), jsig.dlda())),
        ("continuous", jsig.ridge(0.1)),
    ],
)
def test_an_accelerators_branch_gives_the_cpus_answers(kind, learner):
    def answers():
        result = jsig.cross_validate(learner, X, cohorts.outcome_of(SHEET, kind), jsig.kfold(3))
        if kind == "classes":
            return result.probabilities
        return result.predictions.filter(["risk", "predicted"])

    expected = answers()
    with traced_for("gpu"), jsig.execution(batch_size=3, threads=1):
        assert_allclose(answers(), expected, atol=0.01)
    assert expected.std().max() > 0.05


@pytest.mark.parametrize("cost", [1e-3, 1.0, 10.0])
def test_interior_points_solve_overlapping_classes_in_few_dimensions(cost):
    """There a pair at a time is slowest."""
    x, y = cohorts.gaussian((45, 35), features=6, shift=0.4)
    with traced_for("gpu"):
        dual, bias, converged = jax.jit(solve_dual)(x @ x.T, 2.0 * y - 1, cost)
    expected = SVC(C=cost, kernel="linear", tol=1e-9).fit(x, y).decision_function(x)
    assert converged
    assert_allclose(x @ x.T @ dual + bias, expected, atol=0.01)


def test_the_strategy_follows_the_device_and_not_the_default_backend(monkeypatch):
    def takes_the_cpus_branch(value):
        return value + on_cpu()

    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    cpu, zero = jax.devices("cpu")[0], np.int32(0)
    assert not on_cpu()
    with jax.default_device(cpu):
        assert on_cpu()
    program = Program(takes_the_cpus_branch)
    assert program.start(zero, devices=(cpu,)).result().run(zero) == 1
    with traced_for("gpu"):
        assert program(zero) == 0
