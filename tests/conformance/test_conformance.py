"""What every learner and step must do. Most checks share one compiled program, to save time."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jsig
from jsig.core import Features, TrainingSet
from jsig.core.contracts import has_error
from jsig.numerics.batching import repeat_while, traced_for
from jsig.outcomes import Classes
from tests.conformance.subjects import RUN_EAGERLY, SUBJECTS

ROWS, FEATURES, CLASSES, NEW_ROWS = 30, 40, 3, 30
NEW_CLASSES = np.arange(NEW_ROWS) % CLASSES

KEYS_FOR_RANDOM_FITS, TOLERANCE_OF_THEIR_MEAN = 40, 0.06


def raw_intensities(y, rng, noise=1.0):
    signal = np.zeros((CLASSES, FEATURES))
    signal[:, :9] = np.tile(np.eye(CLASSES), 3) * np.linspace(2.0, 1.0, 9)
    noise = rng.normal(0, noise, (len(y), FEATURES))
    return np.linspace(1000, 1400, FEATURES) + np.linspace(30, 90, FEATURES) * (signal[y] + noise)


def case(**changes):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(ROWS) % CLASSES)
    return {
        "x": raw_intensities(y, rng),
        "y": y,
        "weight": np.ones(ROWS),
        "groups": np.arange(ROWS),
        "mask": np.ones(FEATURES, bool),
        "new": raw_intensities(NEW_CLASSES, rng, noise=0.4),
        # Rows from plain to wild, whose sets therefore differ.
        "unclear": raw_intensities(NEW_CLASSES, rng, np.linspace(0.3, 2, NEW_ROWS)[:, None]),
    } | changes


def fit_and_predict(learner, given, key):
    """Through the contracts alone: the verbs would tidy rows of weight 0 away first."""
    features = Features.of(given["x"], given["mask"])
    batch = given["groups"] % 2
    data = TrainingSet(
        features, given["y"], given["weight"], given["groups"], batch, outcome=Classes(CLASSES)
    )
    params = learner.fit(data, key)
    relevance = learner.relevance(params, features)
    new = Features.of(given["new"], given["mask"])
    return {
        "sets": learner.sets(params, Features.of(given["unclear"], given["mask"])),
        "proba": jax.nn.softmax(learner.scores(params, new)),
        "before its rule": jax.nn.softmax(learner.probability_scores(params, new)),
        "used": relevance.used,
        "importance": relevance.importance,
        "failed": has_error(learner.problems(params)),
        "is_poor": sum(n for own, n in learner.problems(params).items() if own.only_if_chosen),
    }


compiled = jax.jit(fit_and_predict)


def outcome(subject, given, seed=0):
    found = jax.device_get(compiled(subject.learner, given, jax.random.key(seed)))
    assert not found["failed"]
    return found


def assert_same_fit(subject, one, other, columns=slice(None)):
    if not subject.random:
        expected, found = outcome(subject, one), outcome(subject, other)
        assert_allclose(found["proba"][:, columns], expected["proba"], atol=subject.tolerance)
        if expected["sets"] is not None:
            order = [*np.arange(CLASSES)[columns], CLASSES]
            assert (found["sets"][:, order] == expected["sets"]).all()
        return
    means = [
        np.mean([outcome(subject, given, seed)["proba"] for seed in range(KEYS_FOR_RANDOM_FITS)], 0)
        for given in (one, other)
    ]
    assert np.abs(means[1][:, columns] - means[0]).mean() < TOLERANCE_OF_THEIR_MEAN


def without(values, dropped):
    return np.where(np.isin(np.arange(len(values)), dropped), np.zeros_like(values), values)


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in SUBJECTS],
)
def subject(request):
    return SUBJECTS[request.param]


def test_it_learns_and_says_what_it_used(subject):
    found = outcome(subject, case())
    # Guessing does as well once in a thousand times.
    assert (found["proba"].argmax(axis=1) == NEW_CLASSES).mean() > 0.6
    assert found["used"].any()
    assert (found["importance"] >= 0).all() and not found["importance"][~found["used"]].any()


def test_rows_of_weight_zero_change_nothing(subject):
    held = [0, 7, 8, 21]
    clean = case(weight=without(np.ones(ROWS), held))
    spoiled = case(weight=clean["weight"])
    spoiled["x"][held] = 1e5
    spoiled["y"][held] = (spoiled["y"][held] + 1) % CLASSES
    expected, found = outcome(subject, clean), outcome(subject, spoiled)
    assert_allclose(found["proba"], expected["proba"], atol=subject.tolerance)
    assert (found["used"] == expected["used"]).all()
    assert np.array_equal(found["sets"], expected["sets"])


def test_sets_hold_the_call_and_do_not_depend_on_other_rows(subject):
    given = case()
    sets = outcome(subject, given)["sets"]
    assert (sets is not None) == isinstance(subject.learner, jsig.conformal)
    if sets is None:
        return
    classes, unknown = sets[:, :-1], sets[:, -1]
    calls = outcome(subject, case(new=given["unclear"]))["proba"].argmax(axis=1)
    assert classes[np.arange(NEW_ROWS), calls].all() and classes.sum(axis=1).max() > 1
    assert not unknown[:5].any() and unknown[-5:].all()
    given["unclear"][::2] *= 3
    assert (outcome(subject, given)["sets"][1::2] == sets[1::2]).all()


def test_weight_two_equals_a_repeated_row(subject):
    doubled, repeated = case(), case()
    doubled["weight"][[3, 4, -1, -2]] = 2, 2, 0, 0
    for name in ("x", "y", "groups"):
        repeated[name][[-1, -2]] = repeated[name][[3, 4]]
    assert_same_fit(subject._replace(random=subject.draws_by_row), doubled, repeated)


def test_the_order_of_features_and_classes_does_not_matter(subject):
    order = np.random.default_rng(1).permutation(FEATURES)
    renamed = np.array([1, 0, 2] if subject.favours_positive else [2, 0, 1])
    plain = case()
    reordered = {name: plain[name][:, order] for name in ("x", "new", "unclear")}
    other = case(**reordered, y=renamed[plain["y"]])
    assert_same_fit(subject, plain, other, renamed)


def test_a_row_is_scored_apart_from_its_company(subject):
    plain, other = case(), case()
    other["new"][1:] *= 3
    assert_allclose(
        outcome(subject, other)["proba"][0], outcome(subject, plain)["proba"][0], atol=1e-4
    )


def constant_in_the_fold(given):
    given["weight"][0] = 0
    given["x"][1:, 10:35] = given["new"][:, 10:35] = 1234.567


def duplicate_samples(given):
    given["x"][ROWS // 2 :] = given["x"][: ROWS // 2]


def separable(given):
    given["x"][:, 0] = 1000 + 300 * given["y"]


def absent_class(given):
    given["weight"] = (given["y"] != 1).astype(float)


@pytest.mark.parametrize(
    "spoil", [constant_in_the_fold, duplicate_samples, separable, absent_class]
)
def test_degenerate_folds_give_finite_scores_and_still_teach(subject, spoil):
    given = case()
    spoil(given)
    found = outcome(subject, given)
    assert np.isfinite(found["proba"]).all()
    calls = found["proba"].argmax(axis=1)
    if spoil is absent_class:
        assert (calls != 1).all() and (calls == NEW_CLASSES)[NEW_CLASSES != 1].mean() >= 0.7
        assert found["sets"] is None or not found["sets"][:, 1].any()
    if spoil is constant_in_the_fold and subject.may_abstain and not found["used"].any():
        assert found["is_poor"] and np.ptp(found["proba"], axis=0).max() < 1e-6
    elif spoil is constant_in_the_fold:
        assert (calls == NEW_CLASSES).mean() >= 0.5


def up_to_a_factor(proba):
    """The scores of each fit without their scale, which the verbs calibrate."""
    scores = np.log(proba) - np.log(proba).mean(axis=-1, keepdims=True)
    return scores / np.abs(scores).max(axis=(-2, -1), keepdims=True)


def test_deletion_in_float64_under_vmap_equals_weight_zero_and_a_mask(subject):
    """Through the verbs, with NaN in a row of weight 0. Each of the three would compile apart."""
    rows, columns = [0, 7, 8, 21], [1, 2, 30]
    mask = without(np.ones(FEATURES, bool), columns)
    each = [case(mask=mask, weight=without(np.ones(ROWS), rows + own)) for own in ([5], [5, 6, 11])]
    assert not outcome(subject, each[0])["used"][columns].any()

    given = {name: np.delete(case()[name], rows, 0) for name in ("y", "groups")}
    given["new"] = case()["new"][:, mask]
    weights = np.stack([np.delete(own["weight"], rows) for own in each])
    x = np.delete(np.where(np.arange(ROWS)[:, None] == 5, np.nan, case()["x"]), rows, 0)[:, mask]

    def through_the_verbs(weight, key):
        ids = {"groups": given["groups"], "batch": given["groups"] % 2}
        signature = jsig.fit(subject.learner, x, given["y"], weight=weight, key=key, **ids)
        return jsig.predict_proba(signature, given["new"])

    # Random draws differ between precisions, so those fits are compared in the mean.
    seeds = np.arange(KEYS_FOR_RANDOM_FITS if subject.random else 1)
    with jax.enable_x64():
        lowered = jax.jit(jax.vmap(through_the_verbs, (0, None))).lower(weights, jax.random.key(0))
        # A batch of LAPACK calls can deadlock: see `one_lane_at_a_time`.
        assert not re.search(r'@lapack_.*num_batch_dims = "[1-9]', lowered.as_text())
        over_weights = lowered.compile()
        wide = np.stack([over_weights(weights, jax.random.key(seed)) for seed in seeds])
    assert wide.dtype == np.float64
    narrow = np.array(
        [[outcome(subject, own, seed)["before its rule"] for own in each] for seed in seeds]
    )
    if subject.learner.gives_margins():
        wide, narrow = up_to_a_factor(wide), up_to_a_factor(narrow)
    if subject.random:
        assert np.abs(wide.mean(axis=0) - narrow.mean(axis=0)).mean() < TOLERANCE_OF_THEIR_MEAN
    else:
        assert_allclose(wide, narrow, atol=subject.tolerance)


@pytest.mark.xdist_group("eager")
@pytest.mark.parametrize("name", RUN_EAGERLY)
def test_eager_agrees_with_jit(name):
    learner, key = SUBJECTS[name].learner, jax.random.key(0)
    eager = fit_and_predict(learner, jax.tree.map(jnp.asarray, case()), key)
    assert_allclose(eager["proba"], compiled(learner, case(), key)["proba"], atol=2e-3)


def rounded_conditions(module):
    """Arithmetic in the conditions of loops, with which they may never end: see `repeat_while`."""
    conditions = "".join(re.findall(r"cond \{(.*?)\} do \{", module, re.DOTALL))
    return re.findall(r"stablehlo\.(?:add|subtract|multiply|divide) .*f32>", conditions)


def test_a_condition_that_rounds_is_seen():
    def halved(loop):
        program = jax.jit(lambda x: loop(lambda own: own * x + 1 > 2, lambda own: own / 2, x))
        return program.lower(9.0).as_text()

    assert rounded_conditions(halved(jax.lax.while_loop))
    assert not rounded_conditions(halved(repeat_while))


def test_it_lowers_for_accelerators_without_callbacks(subject):
    export = jax.export.export(compiled, platforms=["cuda", "tpu"])
    with traced_for("gpu"):
        module = export(subject.learner, case(), jax.random.key(0)).mlir_module()
    assert "stablehlo." in module and not re.search(r"custom_call @\S*callback", module)
    assert not rounded_conditions(module)


def test_it_prints_as_the_code_that_builds_it(subject):
    rebuilt = eval(repr(subject.learner), {"jsig": jsig})
    assert rebuilt == subject.learner and hash(rebuilt) == hash(subject.learner)
