"""Compiling small programs quickly."""

import functools
from typing import Any

import jax

# For bookkeeping on a few hundred samples, optimising takes far longer than running.
_MOST_SAMPLES_UNOPTIMISED = 400


def run_briefly(jitted: Any, samples: int, *arguments: Any) -> Any:
    """Call a jitted function whose cost grows with the samples alone; the results, on the host."""
    if samples > _MOST_SAMPLES_UNOPTIMISED or jax.default_backend() != "cpu":
        return jax.device_get(jitted(*arguments))
    return jax.device_get(_unoptimised(jitted)(*arguments))


@functools.cache
def _unoptimised(jitted: Any) -> Any:
    return jax.jit(jitted, compiler_options={"xla_backend_optimization_level": 0})
