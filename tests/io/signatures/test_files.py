import json
import os
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

import jsig
from jsig.core import Learner, Step, hyper
from jsig.io import container, encoding, migrations
from tests import cohorts
from tests.conformance.subjects import SUBJECTS


@pytest.fixture
def saved(signature, tmp_path):
    jsig.save(signature, tmp_path / "a.jsig")
    return tmp_path / "a.jsig"


def rewrite(path, change, *, sign=False):
    with safetensors.safe_open(str(path), "numpy") as file:
        header = file.metadata()
    arrays = safetensors.numpy.load_file(path)
    change(header, arrays)
    if sign:
        header["sha256"] = container._checksum(header.get("jsig"), header["description"], arrays)
    safetensors.numpy.save_file(arrays, path, header)


def test_a_loaded_signature_is_the_one_that_was_saved(signature, saved, raw):
    loaded = jsig.load(saved)
    assert loaded.learner == signature.learner and repr(loaded) == repr(signature)
    assert loaded.training["patients"] == {"normal": 15, "tumour": 15}
    assert loaded.training["key"] == [0, 3] and loaded.validations == []
    shuffled = raw[0].sample(frac=1, axis=1, random_state=0)
    assert jsig.predict_proba(loaded, shuffled).equals(jsig.predict_proba(signature, raw[0]))


def test_a_file_opens_in_the_other_precision(signature, saved, raw):
    with jax.enable_x64():
        wide = jsig.predict_proba(jsig.load(saved), raw[0])
    assert_allclose(wide, jsig.predict_proba(signature, raw[0]), atol=1e-4)


def test_labels_keep_their_type_and_arrays_their_positions(tmp_path):
    x, y = cohorts.gaussian()
    jsig.save(jsig.fit(jsig.dlda(priors={True: 1, False: 3}), x, y > 0), tmp_path / "a")
    predicted = jsig.predict(jsig.load(tmp_path / "a"), x)
    assert predicted.dtype == bool and (predicted == y).mean() > 0.9


def test_validations_are_recorded_and_survive_saving_again(signature, learner, raw, saved):
    result = jsig.cross_validate(learner, *raw, jsig.kfold(3))
    jsig.save(signature, saved, validation=result)
    cases = raw[1] == "tumour"  # with one class, some figures are undefined
    tested = jsig.evaluate(signature, raw[0][cases], raw[1][cases], keep_training=True)
    jsig.save(jsig.load(saved), saved, validation=[tested])
    first, second = jsig.load(saved).validations
    assert (first["error"], first["plan"], second["kind"]) == (
        result.error,
        "jsig.kfold(3)",
        "test set",
    )
    with pytest.raises(ValueError, match="another learner"):
        jsig.save(jsig.fit(jsig.dlda(), *cohorts.gaussian()), saved, validation=result)


@pytest.mark.parametrize("name", SUBJECTS)
def test_every_built_in_learner_survives_json(name):
    learner = SUBJECTS[name].learner
    again = encoding.decode(json.loads(json.dumps(encoding.encode(learner), allow_nan=False)))
    assert again == learner and repr(again) == repr(learner)


def test_a_stored_name_means_one_class():
    assert all(getattr(jsig, name) for name in jsig.__all__)  # which defines every class
    names = pd.Series([kind.name for kind in set(encoding.built_in())])
    assert names.is_unique, names[names.duplicated()]


def test_every_cut_and_every_changed_byte_is_noticed(saved, signature, raw):
    whole = saved.read_bytes()
    for position in np.linspace(0, len(whole) - 1, 60).astype(int):
        flipped = bytearray(whole)
        flipped[position] ^= 1
        for content in (whole[:position], flipped):
            saved.write_bytes(content)
            with pytest.raises(ValueError, match=r"damaged|not a signature"):
                jsig.load(saved)


def replacing(old, new):
    return lambda header, _: header.update(description=header["description"].replace(old, new))


@pytest.mark.parametrize(
    ("change", "sign", "message"),
    [
        (replacing("tumour", "benign"), False, "was altered"),
        (lambda header, _: header.update(jsig="99"), True, "newer format 99.*Upgrade"),
        (lambda header, _: header.pop("jsig"), True, "not a signature file"),
        (
            replacing('"jsig": "dlda"', '"jsig": "os.system"'),
            True,
            "'os.system', which .* not know",
        ),
        (replacing('"priors"', '"novelty"'), True, "no setting 'novelty'"),
        (lambda _, arrays: arrays.pop("params/parts/1/mean"), True, "'params/parts/1/mean'"),
        (replacing('"layout"', '"other"'), True, "not as jsig writes it"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(saved, change, sign, message):
    rewrite(saved, change, sign=sign)
    with pytest.raises(ValueError, match=message):
        jsig.load(saved)


def test_a_setting_added_after_the_file_takes_its_default(saved, signature):
    rewrite(saved, replacing('{"priors": null}', "{}"), sign=True)
    assert b"priors" not in saved.read_bytes() and jsig.load(saved).learner == signature.learner


def test_a_failed_save_leaves_the_old_file(signature, saved, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*a\.jsig"):
        jsig.save(signature, saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


class Means(NamedTuple):
    by_class: jax.Array
    key: jax.Array


class NearestMean(Learner):
    sharpness: float = hyper(default=1.0, simpler="smaller")

    def fit(self, data, key):
        weights = data.class_weights()
        return {"means": Means(weights @ data.features.dense() / weights.sum(1)[:, None], key)}

    def scores(self, params, features):
        offsets = features.dense()[:, None] - params["means"].by_class
        return -self.sharpness * jnp.square(offsets).sum(-1)


def test_a_learner_of_one_s_own_must_be_registered(tmp_path, monkeypatch):
    x, y = cohorts.gaussian()
    own, path = jsig.fit(NearestMean(0.1), x, y), tmp_path / "a"
    monkeypatch.setattr(encoding, "_REGISTERED", {})
    with pytest.raises(ValueError, match=r"Cannot save NearestMean.*jsig\.register"):
        jsig.save(own, path)
    assert not path.exists()
    jsig.register(NearestMean)
    jsig.save(own, path)
    assert_array_equal(jsig.predict_proba(jsig.load(path), x), jsig.predict_proba(own, x))
    encoding._REGISTERED.clear()
    with pytest.raises(ValueError, match=r"uses 'NearestMean'.*jsig\.register"):
        jsig.load(path)


class NearestMeanOfALaterRelease(NearestMean, name="NearestMean"):
    """Its arrays have the same names and shapes, but hold the means halved."""

    def scores(self, params, features):
        means = params["means"]._replace(by_class=2 * params["means"].by_class)
        return super().scores({"means": means}, features)


def test_a_change_of_meaning_is_refused_until_a_migration_mends_it(tmp_path, monkeypatch):
    x, y = cohorts.gaussian()
    old, path = jsig.fit(NearestMean(0.1), x, y), tmp_path / "a"
    monkeypatch.setattr(encoding, "_REGISTERED", {"NearestMean": NearestMean})
    jsig.save(old, path)
    jsig.register(NearestMeanOfALaterRelease)
    with pytest.raises(ValueError, match=r"no longer gives the probabilities.*jsig \d"):
        jsig.load(path)

    def halve(description, arrays):
        arrays["params/means/by_class"] = arrays["params/means/by_class"] / 2

    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, halve])
    jsig.save(jsig.load(path), tmp_path / "b")
    for file in (path, tmp_path / "b"):  # the second is current, and must not be halved again
        assert_allclose(jsig.predict_proba(jsig.load(file), x), jsig.predict_proba(old, x), 1e-5)
    rewrite(path, lambda header, _: header.update(jsig=str(migrations.current_format())))
    with pytest.raises(ValueError, match="was altered"):
        jsig.load(path)


class LessTheLastColumn(Step):
    def fit(self, data, key):
        return None

    def transform(self, params, features):
        return features.with_values(features.dense() - features.dense()[:, -1:])


def test_a_step_of_one_s_own_is_given_every_column():
    x, y = cohorts.named(*cohorts.gaussian())
    rest, by_hand = jsig.chain(jsig.top_k("t", k=3), jsig.dlda()), x.sub(x["g39"], axis=0)
    own = jsig.fit(jsig.chain(LessTheLastColumn(), rest), x, y)
    expected = jsig.predict_proba(jsig.fit(rest, by_hand, y), by_hand)
    assert_allclose(jsig.predict_proba(own, x), expected, atol=1e-4)
    assert len(own.needed_features) == 40


def test_a_function_of_one_s_own_too(monkeypatch):
    def dot(left, right):
        return left @ right

    monkeypatch.setattr(encoding, "_REGISTERED", {})
    with pytest.raises(ValueError, match="Cannot save dot"):
        encoding.encode(jsig.svm(kernel=dot))
    learner = jsig.svm(kernel=jsig.register(dot))
    assert encoding.decode(encoding.encode(learner)) == learner


def test_the_table_of_weights_gives_the_log_odds(signature, raw, tmp_path):
    jsig.export_weights(signature, tmp_path / "weights.tsv")
    table = pd.read_csv(tmp_path / "weights.tsv", sep="\t", index_col="feature")
    (intercept, *weights), genes = table["weight tumour"], table.index[1:]
    assert set(table["value"][1:]) == {"log(base=2.0)"}
    by_hand = 1 / (1 + np.exp(-intercept - np.log2(raw[0][genes]) @ weights))
    assert_allclose(by_hand, jsig.predict_proba(signature, raw[0])["tumour"], atol=1e-4)


def test_the_table_for_three_classes_and_scaled_samples():
    x, y = cohorts.named(*cohorts.gaussian((10, 10, 10)))
    signature = jsig.fit(jsig.chain(jsig.scale_samples(), jsig.pam(1.0)), x, y)
    table = jsig.export_weights(signature).filter(like="weight")
    scaled = x.sub(x.mean(axis=1), axis=0).div(x.std(axis=1), axis=0)
    odds = np.exp(scaled[table.index[1:]] @ table[1:] + table.iloc[0])
    assert_allclose(odds.div(odds.sum(axis=1), axis=0), jsig.predict_proba(signature, x), atol=1e-4)


@pytest.mark.parametrize(
    "learner", [jsig.dqda(), jsig.chain(jsig.standardize(), jsig.clip(-0.2, 0.2), jsig.dlda())]
)
def test_a_signature_that_is_not_linear_has_no_table(learner):
    with pytest.raises(ValueError, match="not linear"):
        jsig.export_weights(jsig.fit(learner, *cohorts.gaussian()))
