"""The conformance suite for survival and values."""

import re

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jsig
from jsig.core import Features, TrainingSet
from jsig.core.contracts import Trainable, has_error
from jsig.numerics.batching import traced_for
from jsig.outcomes import OUTCOMES, Classes
from tests.conformance.subjects import OF_OTHER_OUTCOMES, UNSUPERVISED
from tests.conformance.test_conformance import rounded_conditions

ROWS, FEATURES, NEW_ROWS, KEYS_FOR_RANDOM_FITS = 40, 20, 30, 10


def rows(count, seed):
    rng = np.random.default_rng(seed)
    z, age = rng.normal(size=(count, FEATURES)), rng.normal(size=(count, 1))
    risk = z[:, :3] @ [2.5, -1.0, 1.0] + age[:, 0] / 2
    return np.linspace(1000, 1100, FEATURES) + 60 * z, 60 + 10 * age, risk


def case(**changes):
    (x, age, risk), (new, new_age, _) = rows(ROWS, 0), rows(NEW_ROWS, 1)
    rng = np.random.default_rng(2)
    return {
        "x": x,
        "age": age,
        "time": np.ceil(20 - 2 * risk + rng.normal(size=ROWS)),
        "event": rng.random(ROWS) < 0.75,
        "weight": np.ones(ROWS),
        "groups": np.arange(ROWS),
        "mask": np.ones(FEATURES, bool),
        "new": new,
        "new_age": new_age,
    } | changes


def fit_and_predict(kind, learner, given, key):
    outcome = OUTCOMES[kind]()
    features = Features.of(given["x"], given["mask"]).beside(given["age"])
    y = outcome.of_columns(given["time"], given["event"])
    data = TrainingSet(features, y, given["weight"], given["groups"], None, outcome=outcome)
    params = learner.fit(data, key)
    scores = learner.scores(
        params, Features.of(given["new"], given["mask"]).beside(given["new_age"])
    )
    return (
        scores[:, 0],
        learner.relevance(params, features).used,
        has_error(learner.problems(params)),
    )


compiled = jax.jit(fit_and_predict, static_argnums=0)


class Run:
    def __init__(self, kind, subject):
        self.kind, self.subject = kind, subject

    def as_given(self, given):
        return given if self.subject.covariates else given | {"age": None, "new_age": None}

    def __call__(self, given, seed=0):
        scores, self.used, failed = compiled(
            self.kind, self.subject.learner, self.as_given(given), jax.random.key(seed)
        )
        assert not failed
        return np.asarray(scores)

    def assert_same(self, one, other, random=False):
        seeds = range(KEYS_FOR_RANDOM_FITS if random else 1)
        expected, found = (np.mean([self(own, seed) for seed in seeds], 0) for own in (one, other))
        if random:
            assert np.abs(found - expected).mean() < 0.3 * expected.std()
        else:
            assert_allclose(found, expected, atol=5e-3 * expected.std())


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((kind, name), id=f"{kind} {name}", marks=pytest.mark.xdist_group(kind + name))
        for name in OF_OTHER_OUTCOMES
        for kind in ("survival", "continuous")
        if kind in OF_OTHER_OUTCOMES[name].learner.outcomes
    ],
)
def run(request):
    return Run(request.param[0], OF_OTHER_OUTCOMES[request.param[1]])


def test_it_learns(run):
    sign = 1 if run.kind == "survival" else -1
    of_one_age = case(new_age=np.full((NEW_ROWS, 1), 60.0))  # so that only the genes can tell
    of_genes, (_, age, risk) = run(of_one_age), rows(NEW_ROWS, 1)
    if run.subject.learner == jsig.clinical():
        assert np.ptp(of_genes) == 0 and not run.used.any()
    else:
        assert sign * np.corrcoef(of_genes, risk)[0, 1] > 0.5 and run.used[0]
    if run.subject.covariates:
        assert sign * np.corrcoef(run(case()) - of_genes, age[:, 0])[0, 1] > 0.99


def test_rows_of_weight_zero_and_masked_features_change_nothing(run):
    held, masked = [0, 7, 8, 21], [4, 9]
    clean = case()
    clean["weight"][held], clean["mask"][masked] = 0, False
    spoiled = case(weight=clean["weight"], mask=clean["mask"])
    spoiled["x"][held], spoiled["age"][held], spoiled["time"][held] = 1e5, 1e5, [0, 1e5, 20, 21]
    spoiled["event"][held] ^= True
    spoiled["x"][:, masked] = spoiled["time"][:, None]
    run.assert_same(clean, spoiled)
    assert not run.used[np.array(masked)].any()


def test_weight_two_equals_a_repeated_row(run):
    doubled, repeated = case(), case()
    doubled["weight"][[3, 4, -1, -2]] = 2, 2, 0, 0
    for name in ("x", "age", "time", "event", "groups"):
        repeated[name][[-1, -2]] = repeated[name][[3, 4]]
    run.assert_same(doubled, repeated, run.subject.draws_by_row)


def test_the_order_of_features_and_the_unit_of_age_do_not_matter(run):
    order, plain = np.random.default_rng(1).permutation(FEATURES), case()
    other = {name: plain[name][:, order] for name in ("x", "new")}
    other |= {name: 365 * plain[name] for name in ("age", "new_age")}
    run.assert_same(plain, case(**other), run.subject.random)


def test_a_row_is_scored_apart_from_its_company(run):
    other = case()
    other["new"][1:] *= 3
    other["new_age"][1:] *= 3
    assert_allclose(run(other)[0], run(case())[0], atol=1e-4)


def test_degenerate_folds_give_finite_scores(run):
    constant, copies, one_event, gaps = case(), case(), case(), case()
    constant["x"][:, 3:], constant["age"][:] = 1234.567, 50
    copies["x"][ROWS // 2 :], copies["time"][:] = copies["x"][: ROWS // 2], 3
    one_event["event"] = np.arange(ROWS) == 0
    gaps["age"][::2], gaps["new_age"][0] = np.nan, np.nan
    for given in (constant, copies, one_event, gaps):
        assert np.isfinite(run(given)).all()


def test_float64_under_vmap_agrees_with_float32_under_jit(run):
    """Through the verbs. Random draws differ between precisions."""
    given = run.as_given(case())
    y = getattr(jsig, run.kind)(*[given["time"], given["event"]][: 1 + (run.kind == "survival")])

    def through_the_verbs(weight):
        known = {"weight": weight, "groups": given["groups"], "covariates": given["age"]}
        signature = jsig.fit(run.subject.learner, given["x"], y, **known)
        return jsig.predict(signature, given["new"], covariates=given["new_age"])

    with jax.enable_x64():
        wide = np.asarray(jax.jit(jax.vmap(through_the_verbs))(np.ones((2, ROWS))))[0]
    if run.subject.random:
        assert np.corrcoef(wide, run(given))[0, 1] > 0.8
    else:
        assert_allclose(wide, run(given), atol=5e-3 * wide.std())


def test_it_lowers_for_accelerators_without_callbacks(run):
    export = jax.export.export(compiled, platforms=["cuda", "tpu"])
    given = run.kind, run.subject.learner, run.as_given(case()), jax.random.key(0)
    with traced_for("gpu"):
        module = export(*given).mlir_module()
    assert "stablehlo." in module and not re.search(r"custom_call @\S*callback", module)
    assert not rounded_conditions(module)


@pytest.mark.parametrize("kind", ["survival", "continuous"])
def test_every_public_learner_and_step_that_serves_the_outcome_is_here(kind):
    here = [*(subject.learner for subject in OF_OTHER_OUTCOMES.values()), *UNSUPERVISED]
    public = [getattr(jsig, name) for name in jsig.__all__]
    serving = {
        own
        for own in public
        if isinstance(own, type) and issubclass(own, Trainable)
        if kind in own.outcomes or not getattr(own, "uses_labels", True)
    }
    assert len(serving) > 25
    assert serving - {type(part) for whole in here for part in whole.walk()} == set()


@jax.jit(static_argnums=0)
def transformed(outcome, step, given):
    y = given["event"].astype(int) if outcome == Classes(2) else None
    y = outcome.of_columns(given["time"], given["event"]) if y is None else y
    features, batch = Features.of(given["x"], given["mask"]), given["groups"] % 2
    data = TrainingSet(features, y, given["weight"], given["groups"], batch, outcome=outcome)
    params = step.fit(data, jax.random.key(0))
    return step.transform(params, Features.of(given["new"], given["mask"])).dense()


@pytest.mark.parametrize("step", UNSUPERVISED, ids=lambda step: step.name)
def test_an_unsupervised_step_gives_what_it_gives_for_classes(step):
    """So it obeys the rules that it is held to there. Equal programs need not be run."""
    given = case()
    given["weight"][[0, 3, 7]], given["mask"][4] = (0, 2, 0), False
    outcomes = Classes(2), OUTCOMES["survival"](), OUTCOMES["continuous"]()
    if len({transformed.lower(own, step, given).as_text() for own in outcomes}) > 1:
        expected, *others = (transformed(own, step, given) for own in outcomes)
        assert_allclose(others, [expected] * 2, rtol=1e-4, atol=1e-2)
