import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jsig
from examples import many_hosts
from jsig.engine import batches, threads
from tests import cohorts

ROOT = Path(__file__).parents[2]
X, Y = cohorts.gaussian(shift=0.8)
PLAN = jsig.kfold(5, repeats=2)
GENES, REPEATS = 200, 3


def python(*arguments, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "JAX_PLATFORMS": "cpu"}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, env=environment, text=True, **options)


def finish(*processes):
    try:
        assert [process.wait(timeout=300) for process in processes] == [0] * len(processes)
    finally:
        for process in processes:
            process.kill()


@pytest.fixture(scope="module")
def on_one_device():
    return many_hosts.validate(GENES, REPEATS).probabilities.to_numpy()


@pytest.mark.parametrize("settings", [{"threads": 1}, {"threads": 3}, {"batch_size": 4}])
def test_results_depend_on_the_key_alone(settings):
    expected = jsig.cross_validate(cohorts.nested_dlda(), X, Y, PLAN, key=3)
    with jsig.execution(**settings):
        found = jsig.cross_validate(cohorts.nested_dlda(), X, Y, PLAN, key=jax.random.key(3))
    assert_allclose(found.probabilities, expected.probabilities, atol=1e-5)
    pd.testing.assert_frame_equal(found.choices, expected.choices)
    pd.testing.assert_series_equal(found.selection_frequency, expected.selection_frequency)


def test_a_second_call_compiles_nothing(monkeypatch):
    monkeypatch.setenv("JSIG_CACHE", "off")
    compiled = []

    def listen(event, seconds, **details):
        if event.endswith(("backend_compile_duration", "jaxpr_to_mlir_module_duration")):
            compiled.append(details.get("fun_name"))

    def everything(seed, sizes):
        x, y = cohorts.gaussian((12 - seed, 11 + seed), seed=seed)
        learner = jsig.tune(
            jsig.chain(jsig.top_k("t", jsig.grid(sizes)), jsig.dlda()), jsig.kfold(3)
        )
        str(jsig.cross_validate(learner, x, y, jsig.kfold(5), key=seed))
        jsig.predict(jsig.fit(learner, x, y, key=seed), x)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        everything(0, (2, 9))
        assert compiled.count("jit(run_batch)") == 2  # lowered once and compiled once
        compiled.clear()
        everything(1, (2, 9))
        everything(2, (5, 9))
        assert compiled == []
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def test_work_that_cannot_fit_is_refused_with_what_to_change():
    refusal = pytest.raises(MemoryError, match=r"batch of 4 needs.*memory_gb.*Lower batch_size")
    with jsig.execution(batch_size=4, memory_gb=1e-6), refusal:
        jsig.cross_validate(cohorts.nested_dlda(), X, Y, PLAN)


@pytest.mark.xdist_group("devices")
def test_four_devices_give_the_same_predictions(on_one_device, tmp_path):
    script = f"""
import jax
jax.config.update("jax_num_cpu_devices", 4)
from examples.many_hosts import validate
from jsig.engine import batches
sharded, inputs = set(), batches._Program._inputs
def spy(self, rows):
    given = inputs(self, rows)
    sharded.add(len(given[1].devices()))
    return given
batches._Program._inputs = spy
validate({GENES}, {REPEATS}).probabilities.to_csv({str(tmp_path / "out.csv")!r})
assert sharded == {{4}}
"""
    finish(python("-c", script))
    assert_allclose(pd.read_csv(tmp_path / "out.csv", index_col=0), on_one_device, atol=1e-5)


@pytest.mark.xdist_group("devices")
def test_two_processes_give_the_same_predictions(on_one_device, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    shared = ["examples/many_hosts.py", "--coordinator", address, "--processes", 2]
    shared += ["--genes", GENES, "--repeats", REPEATS, "--out", tmp_path / "out.csv"]
    shared += ["--checkpoint", tmp_path / "checkpoint"]
    processes = [python(*shared, "--process", number, stdout=subprocess.PIPE) for number in (0, 1)]
    finish(*processes)
    assert "2 devices in 2 processes" in "".join(process.communicate()[0] for process in processes)
    assert_allclose(pd.read_csv(tmp_path / "out.csv", index_col=0), on_one_device, atol=1e-5)


@pytest.mark.xdist_group("devices")
def test_a_killed_run_resumes_to_the_same_result(on_one_device, tmp_path, monkeypatch):
    script = f"""
import os, signal, jsig
from examples.many_hosts import validate
from jsig.engine import checkpoint
from jsig.engine import threads
threads._CALL_SECONDS = checkpoint._SHARE_AT_RISK = 0
add = checkpoint.Checkpoint.add
def add_then_die(self, batch):
    add(self, batch)
    if batch.items.max() == 14:
        os.kill(os.getpid(), signal.SIGKILL)
checkpoint.Checkpoint.add = add_then_die
with jsig.execution(checkpoint={str(tmp_path)!r}, threads=1):
    validate({GENES}, {REPEATS})
"""
    assert python("-c", script).wait(timeout=300) == -signal.SIGKILL
    redone, call = [], batches._Program.__call__
    monkeypatch.setattr(
        batches._Program, "__call__", lambda self, rows: redone.extend(rows) or call(self, rows)
    )
    with jsig.execution(checkpoint=tmp_path):
        resumed = many_hosts.validate(GENES, REPEATS)
    assert sorted(redone) == list(range(15, 30))
    assert_allclose(resumed.probabilities, on_one_device, atol=1e-6)
    whole = many_hosts.validate(GENES, REPEATS)
    pd.testing.assert_series_equal(resumed.selection_frequency, whole.selection_frequency)


@pytest.mark.parametrize(("version", "steps"), [(1, []), (2, [jsig.clip(-1, 1)])])
def test_a_checkpoint_of_an_earlier_format_resumes(version, steps, tmp_path, monkeypatch):
    """The fixture is this run by an earlier release, less its folds from the fifth on."""
    shutil.copytree(Path(__file__).parent / "fixtures" / f"checkpoint_{version}", tmp_path / "kept")
    learner = jsig.chain(*steps, jsig.top_k("wilcoxon", k=5), jsig.dlda())
    redone, call = [], batches._Program.__call__
    monkeypatch.setattr(
        batches._Program, "__call__", lambda self, rows: redone.extend(rows) or call(self, rows)
    )
    with jsig.execution(checkpoint=tmp_path / "kept"):
        resumed = jsig.cross_validate(learner, X, Y, PLAN)
    assert sorted(redone) == list(range(4, 10))
    whole = jsig.cross_validate(learner, X, Y, PLAN)
    assert_allclose(resumed.probabilities, whole.probabilities, atol=1e-5)
    pd.testing.assert_series_equal(resumed.selection_frequency, whole.selection_frequency)


def test_a_checkpoint_of_format_1_that_differs_is_left_and_made_anew(tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures" / "checkpoint_1", tmp_path / "kept")
    with jsig.execution(checkpoint=tmp_path / "kept"), pytest.warns(match="made anew"):
        found = jsig.cross_validate(jsig.pam(1.0), X, Y, PLAN)
    assert found.error == jsig.cross_validate(jsig.pam(1.0), X, Y, PLAN).error
    assert len(list(tmp_path.glob("kept/run-0/*.npz"))) == 4


def test_a_checkpoint_of_another_run_is_refused(tmp_path):
    def validate(learner=None, x=X, **options):
        with jsig.execution(checkpoint=tmp_path):
            return jsig.cross_validate(learner or jsig.pam(1.0), x, Y, PLAN, **options)

    assert validate().error == validate().error
    for change, cause in [
        ({"x": X[::-1]}, "other data"),
        ({"positive": 0}, "other data, labels, positive class"),
        ({"learner": jsig.pam(1.5)}, "another learner"),
        ({"learner": jsig.chain(jsig.clip(-1, 1), jsig.pam(1.0))}, "another learner"),
        ({"key": 1}, "another key"),
    ]:
        with pytest.raises(ValueError, match=f"comes from {cause}"):
            validate(**change)
    archive = next(tmp_path.rglob("*.npz"))
    archive.write_bytes(archive.read_bytes()[:100])
    with pytest.raises(ValueError, match="is damaged"):
        validate()


def test_ctrl_c_stops_the_queue(request):
    # A shell starts background jobs with this signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    started = []

    def work(start, stop):
        started.append(start)
        if start == 0:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.2)

    with pytest.raises(KeyboardInterrupt):
        threads.run_in_chunks(work, 1000, threads=2, largest=1, title="")
    time.sleep(0.5)
    so_far = len(started)
    time.sleep(0.5)
    assert len(started) == so_far < 1000


def test_the_progress_bar_goes_to_standard_error(capsys):
    with jsig.execution(progress=True):
        found = threads.run_in_chunks(np.arange, 50, threads=2, largest=7, title="counting")
    assert np.concatenate(found).tolist() == list(range(50))
    out, err = capsys.readouterr()
    assert not out and "counting" in err and "100%" in err


def test_permutations_of_format_1_resume_without_a_p_value_for_the_effect(tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures" / "permutations_1", tmp_path / "kept")
    x, y = np.sin(np.arange(80.0) ** 2).reshape(20, 4), np.arange(20) % 2
    fresh = jsig.permutation_test(jsig.dlda(), x, y, jsig.kfold(2), permutations=9)
    files = sorted(tmp_path.rglob("*"))
    with jsig.execution(checkpoint=tmp_path / "kept"):
        resumed = jsig.permutation_test(jsig.dlda(), x, y, jsig.kfold(2), permutations=9)
    assert resumed.null == pytest.approx(fresh.null, 1e-6) and sorted(tmp_path.rglob("*")) == files
    assert resumed.effect_p_value is None and 0 < fresh.effect_p_value <= 1
