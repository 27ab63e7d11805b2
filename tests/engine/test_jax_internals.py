"""Whatever becomes of JAX's private calls costs a compilation, and nothing else."""

import sys

import jax
import numpy as np
import pytest
from jax.stages import Compiled, Lowered

import jsig
from jsig.engine import jax_internals
from jsig.engine.compiling import Program, forget_programs
from jsig.numerics.linalg import ratio
from tests import cohorts

GUARD = "xla_cpu_experimental_ynn_fusion_type"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JSIG_CACHE", str(tmp_path))
    forget_programs()


def changed(*_, **__):
    raise TypeError("it takes other arguments now")


def half():
    forget_programs()
    # As an array, comparing it would go through JAX's own cache, which the tests break too.
    return float(Program(ratio)(np.float32(1), np.float32(2)))


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (Compiled, "runtime_executable"),
        (Compiled, "memory_analysis"),
        (type(jax.devices()[0].client), "serialize_executable"),
        (type(jax.devices()[0].client), "deserialize_executable"),
        (jax_internals, "_executed"),
    ],
)
def test_a_private_call_may_change(owner, name, monkeypatch):
    monkeypatch.setattr(owner, name, changed)
    assert half() == half() == 0.5


def test_the_private_settings_may_move(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax._src.config", None)
    assert half() == half() == 0.5


def test_memory_is_guessed_where_the_compiler_does_not_tell(monkeypatch):
    monkeypatch.setattr(Compiled, "memory_analysis", lambda self: None)
    given = jsig.dlda(), *cohorts.gaussian(), jsig.kfold(3)
    assert jsig.cross_validate(*given).error < 0.3
    with jsig.execution(memory_gb=1e-4), pytest.raises(MemoryError):
        jsig.cross_validate(*given)


def test_an_unknown_version_keeps_the_guard_of_memory_even_if_other_options_are_gone(monkeypatch):
    monkeypatch.setattr(jax, "__version__", "0.99.0")
    options, tried, real = jax_internals.cpu_options("stepwise"), [], Lowered.compile
    monkeypatch.setattr(Lowered, "compile", lambda *own: tried.append(own[1:]) or real(*own))
    program = jax_internals.compiled(jax.jit(ratio).lower(1.0, 2.0), options | {"gone": True})
    assert program(1.0, 2.0) == 0.5 and tried[1:] == [({GUARD: ""},)]
