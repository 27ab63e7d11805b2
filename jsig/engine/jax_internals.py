"""All that jsig asks of JAX and XLA beyond their public interface.

These calls change without notice, so any exception from them means "not available here". That
costs a compilation, or a slower one, and nothing else.
"""

import contextlib
import importlib
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

import jax
import numpy as np

from jsig.numerics.keys import is_key

Effort = Literal["brief", "short", "long", "stepwise"] | None

# YNNPACK queues helpers for each product. While two fits hold both of XLA's threads none is
# taken up, and a few hundred thousand of them fill the memory.
_WITHOUT_YNNPACK = {"xla_cpu_experimental_ynn_fusion_type": ""}
# Where the compiler does not tell, a fit is taken to need this many copies of its input.
_COPIES_OF_INPUT = 32


@contextlib.contextmanager
def _settings(**values: Any) -> Iterator[None]:
    """Those of JAX's settings that this version has, for this thread and block alone."""
    with contextlib.ExitStack() as stack:
        for name, value in values.items():
            with contextlib.suppress(Exception):
                state = getattr(importlib.import_module("jax._src.config"), name)
                stack.enter_context(state(value))
        yield


def lowering() -> contextlib.AbstractContextManager[None]:
    # Large constants would become hidden arguments, which a stored program lacks.
    return _settings(embedded_constants_max_bytes=-1, traceback_in_locations_limit=0)


def cpu_options(effort: Effort) -> dict[str, Any]:
    """XLA's options for one program. Level 1 runs our programs as fast as level 3."""
    if effort is None:
        return {}
    is_brief = effort == "brief" or jax.config.values.get("jax_disable_most_optimizations", False)
    options: dict[str, Any] = {"xla_backend_optimization_level": 0 if is_brief else 1}
    if jax.__version__.startswith("0.10."):
        if effort != "long":  # quicker to compile, but slower to gather
            options["xla_cpu_use_fusion_emitters"] = False
        return options
    if jax.__version__.startswith("0.12."):
        # Lone operations then go to Eigen and the older emitter: quicker to compile and to run.
        options["xla_disable_hlo_passes"] = "fusion-wrapper,tree_reduction_rewriter"
    return options | (_WITHOUT_YNNPACK if effort == "stepwise" else {})


def compiled(lowered: Any, options: dict[str, Any]) -> Any:
    """With `options`; failing that, with the guard of memory among them; failing that, none."""
    guard = {name: own for name, own in options.items() if name in _WITHOUT_YNNPACK}
    # Stay out of JAX's own cache: a program that came from there is stored without its kernels.
    with _settings(persistent_cache_min_compile_time_secs=math.inf):
        for tried in filter(None, (options, guard)):
            with contextlib.suppress(Exception):
                return lowered.compile(tried)
        return lowered.compile()


def memory(program: Any) -> tuple[int, int]:
    """The bytes of a compiled program's inputs, and those that it needs besides."""
    with contextlib.suppress(Exception):
        told = program.memory_analysis()
        return told.argument_size_in_bytes, told.temp_size_in_bytes + told.output_size_in_bytes
    inputs, outputs = (
        sum(math.prod(form.shape) * form.dtype.itemsize for form in jax.tree.leaves(forms))
        for forms in (program.args_info, program.out_info)
    )
    return inputs, _COPIES_OF_INPUT * inputs + outputs


def driver(device: Any) -> str:
    with contextlib.suppress(Exception):
        return str(device.client.platform_version)
    return ""


def serialized(lowered: Any, program: Any) -> tuple[bytes, bool] | None:
    """Machine code that another process can run, and whether it calls LAPACK.

    Ask before the first run: a program that has sorted can no longer be serialised.
    """
    with contextlib.suppress(Exception):
        text, executable = lowered.as_text(), program.runtime_executable()
        # Callbacks point into this process, and JAX adds inputs for tokens and constants.
        adds_inputs = len(executable.get_parameter_layouts()) != lowered.in_tree.num_leaves
        gives_keys = any(map(is_key, jax.tree.leaves(lowered.out_info)))
        if not (re.search("callback|is_host_transfer", text) or adds_inputs or gives_keys):
            return bytes(executable.client.serialize_executable(executable)), "@lapack_" in text
    return None


def restored(
    code: bytes, uses_lapack: bool, results: Any, device: Any, anew: Callable[[], Any]
) -> Callable[..., Any] | None:
    """A function that runs `code`. If that ever fails, it runs `anew()` from then on."""
    try:
        if uses_lapack:
            # JAX links LAPACK when it first lowers a call of it.
            jax.jit(jax.lax.linalg.cholesky).lower(jax.ShapeDtypeStruct((1, 1), np.float32))
        executable = device.client.deserialize_executable(code, executable_devices=[device])
    except Exception:
        return None
    has_failed = False

    def run(*arguments: Any) -> Any:
        nonlocal has_failed
        if not has_failed:
            with contextlib.suppress(Exception):
                outputs = _executed(executable, jax.tree.leaves(arguments), device)
                return jax.tree.unflatten(jax.tree.structure(results), outputs)
            has_failed = True
        return anew()(*arguments)

    return run


def _executed(executable: Any, leaves: list[Any], device: Any) -> list[Any]:
    inputs = jax.device_put([jax.random.key_data(a) if is_key(a) else a for a in leaves], device)
    outputs = executable.execute_sharded(inputs).disassemble_into_single_device_arrays()
    return [own for (own,) in outputs]
