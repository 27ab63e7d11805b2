import jax
import numpy as np
import pytest

from jsig.cli import devices, main

SMALL = ["devices", "--learner", "dlda", "--patients", "30", "--genes", "40", "--repeats", "1"]


def run(capsys):
    with pytest.raises(SystemExit) as leaving:
        main(SMALL)
    return leaving.value.code, *capsys.readouterr()


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="this machine has an accelerator")
def test_without_an_accelerator_it_says_how_to_get_one(capsys):
    status, _, error = run(capsys)
    assert status == 2 and "no GPU or TPU" in error


def test_equal_calls_pass_and_others_fail(capsys, monkeypatch):
    cpu, timed, runs = jax.devices("cpu")[0], devices._timed, []
    monkeypatch.setattr(devices, "_cpu_and_accelerator", lambda: (cpu, jax.devices()[0]))
    status, out, _ = run(capsys)
    assert status == 0 and "100.0%" in out and "The answers agree" in out

    def spoilt(*given):
        runs.append(timed(*given))
        return runs[-1]._replace(calls=np.roll(runs[-1].calls, len(runs)))

    monkeypatch.setattr(devices, "_timed", spoilt)
    status, out, _ = run(capsys)
    assert status == 1 and "agree for dlda" in out
