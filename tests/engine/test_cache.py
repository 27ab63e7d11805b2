import errno
import json
import os
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jsig
from jsig.core import Learner
from jsig.engine import cache, compiling, identity
from jsig.engine.compiling import Program, forget_programs
from jsig.numerics.linalg import ratio
from jsig.verbs.inputs.encoding import as_key
from tests import cohorts

HALF = np.float32(1), np.float32(2)
SCRIPT = """
import json, sys, jax, numpy as np, jsig
events, settings = [], dict(jax.config.values)
jax.monitoring.register_event_duration_secs_listener(
    lambda event, _, **about: events.append(f"{event} {about.get('fun_name')}")
)
rows, columns = map(int, sys.argv[1:])
y = np.arange(rows) % 2
x = np.exp(np.random.default_rng(0).normal(size=(rows, columns)) + 0.3 * y[:, None])
learner = jsig.chain(jsig.log(), jsig.recipe("lda"))
result = jsig.cross_validate(learner, x, y, jsig.kfold(5), groups=np.arange(rows), key=3)
str(result)
assert {name: jax.config.values[name] for name in settings} == settings
print(json.dumps([events, result.probabilities[1].tolist()]))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JSIG_CACHE", str(tmp_path / "cache"))
    forget_programs()
    return tmp_path / "cache"


@pytest.fixture
def compiled(monkeypatch):
    """A list that grows with each compilation."""
    calls, real = [], compiling._compiled
    monkeypatch.setattr(compiling, "_compiled", lambda *given: calls.append(1) or real(*given))
    return calls


def in_a_new_run(function=ratio, arguments=HALF):
    forget_programs()
    return Program(function)(*arguments)


def test_a_script_on_a_similar_cohort_neither_traces_nor_compiles(monkeypatch):
    def run(rows, columns):
        command = [sys.executable, "-c", SCRIPT, str(rows), str(columns)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

    monkeypatch.delenv("JAX_DISABLE_MOST_OPTIMIZATIONS")
    events, first = run(61, 500)
    assert any("backend_compile" in event and "run_batch" in event for event in events)
    for size in [(64, 520), (58, 480), (61, 500)]:
        events, found = run(*size)
        assert not [event for event in events if "backend_compile" in event or "run_b" in event]
        assert len(found) == size[0]
    assert found == first


def test_a_stored_program_gives_the_same_signature(compiled):
    x, y = cohorts.named(*cohorts.gaussian())
    first = jsig.predict_proba(jsig.fit(cohorts.nested_dlda(), x, y), x)
    forget_programs()
    compiled.clear()
    assert jsig.predict_proba(jsig.fit(cohorts.nested_dlda(), x, y), x).equals(first)
    assert not compiled


def test_a_users_learner_is_known_by_what_it_does(compiled):
    """Neither its name nor its source changes here, only a value that it reads."""
    slopes = np.zeros((40, 20), np.float32)  # too large for newer JAX to embed unasked
    slopes[0, 0] = 1

    class FirstFeature(Learner):
        def fit(self, data, key):
            assert data.features.values.shape == (30, 40)  # never padded
            return None

        def scores(self, params, features):
            return (features.dense() @ slopes.copy())[:, :2]

    def auc():
        forget_programs()
        jax.clear_caches()
        compiled.clear()
        return jsig.cross_validate(FirstFeature(), *cohorts.gaussian(), jsig.kfold(3)).auc

    right = auc()
    assert right > 0.7 and auc() == right and not compiled
    slopes[0, 0] = -1
    assert_allclose(auc(), 1 - right, atol=1e-4)


def test_settings_code_and_hardware_are_part_of_the_key(compiled, monkeypatch):
    in_a_new_run()
    with jax.log_compiles():
        in_a_new_run()
    assert len(compiled) == 1
    with jax.default_matmul_precision("highest"):
        in_a_new_run()
    monkeypatch.setattr(identity, "toolchain", lambda device: ["another"])
    in_a_new_run()
    assert len(compiled) == 3


def test_nothing_is_stored_or_loaded_once_jsig_has_changed_on_disk(compiled, monkeypatch, folder):
    in_a_new_run()
    monkeypatch.setattr(jsig, "_IMPORTED_AT", 0.0)
    in_a_new_run()
    in_a_new_run(arguments=(*HALF, 0.0))
    assert len(compiled) == 3 and len(list(folder.iterdir())) == 1


def test_it_may_be_deleted_while_jaxs_own_cache_stays(folder):
    assert jax.config.values["jax_compilation_cache_dir"]
    in_a_new_run()
    shutil.rmtree(folder)
    for _ in range(2):
        jax.clear_caches()
        assert in_a_new_run() == 0.5


def test_the_verbs_run_with_jit_disabled():
    x, y = cohorts.gaussian()
    with jax.disable_jit():
        assert jsig.cross_validate(jsig.dlda(), x, y, jsig.kfold(3)).error < 0.3
        assert (jsig.predict(jsig.fit(jsig.dlda(), x, y), x) == y).mean() > 0.9


def test_a_program_with_a_callback_is_not_stored(folder):
    def calls_back(value):
        return jax.pure_callback(np.negative, value, value)

    assert in_a_new_run(calls_back, HALF[:1]) == -1 and not folder.exists()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: path.write_bytes(path.read_bytes()[:99] + b"damage" + path.read_bytes()[105:]),
        lambda path: path.chmod(0o666),
    ],
)
def test_a_damaged_entry_or_one_that_others_can_write_is_replaced(folder, compiled, spoil):
    in_a_new_run()
    spoil(*folder.iterdir())
    assert in_a_new_run() == in_a_new_run() == 0.5 and len(compiled) == 2


def test_another_users_entry_is_not_run(compiled, monkeypatch):
    in_a_new_run()
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    assert in_a_new_run() == 0.5 and len(compiled) == 2


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_leaves_nothing_behind(folder, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "replace", refuse)
    assert in_a_new_run() == 0.5 and not list(folder.iterdir())


def test_a_file_in_the_folders_place_costs_only_time(folder):
    folder.write_text("mine")
    assert in_a_new_run() == 0.5 and folder.read_text() == "mine"


def test_the_least_recently_used_entries_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 3500)
    content = np.random.default_rng(0).bytes(1000)
    for age, key in enumerate("abc"):
        cache.write(key, None, content)
        os.utime(folder / f"{key}.jsig-cache", (age, age))
    (folder / "notes.txt").write_bytes(10 * content)
    assert cache.read("a") == (None, content)
    cache.write("d", None, content)
    assert sorted(path.stem for path in folder.iterdir()) == ["a", "c", "d", "notes"]


def test_it_can_be_moved_or_turned_off(monkeypatch, tmp_path):
    for nowhere in ("Off", "~no-such-user/cache"):
        monkeypatch.setenv("JSIG_CACHE", nowhere)
        assert cache.folder() is None
    monkeypatch.delenv("JSIG_CACHE")
    for name in ("HOME", "XDG_CACHE_HOME", "JAX_COMPILATION_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name, below in [
        ("HOME", ".cache"),
        ("XDG_CACHE_HOME", ""),
        ("JAX_COMPILATION_CACHE_DIR", ""),
    ]:
        monkeypatch.setenv(name, str(tmp_path / name))
        assert cache.folder() == tmp_path / name / below / "jsig"


@pytest.mark.parametrize("seed", [0, 7, 2**31 - 1, 2**31, -1, np.int64(5)])
def test_a_seed_gives_jaxs_own_key(seed):
    assert as_key(seed) == jax.random.key(seed)
