"""From a pure function to machine code: once for each form of its arguments, in the background.

A program is looked for in this process and then on disk. One that holds only jsig's own code is
known there by a description of its arguments, so a hit is not even traced. One that holds a
user's code, which may read anything, is traced every time and known by what that gives.
"""

import collections
import contextlib
import dataclasses
import functools
import gc
import math
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any, Literal

import jax
import numpy as np
from jax._src import config as jax_settings

from jsig.engine import cache, identity
from jsig.engine.devices import local_device
from jsig.engine.threads import awaited, in_background
from jsig.numerics.batching import is_traced
from jsig.numerics.keys import is_key

Effort = Literal["brief", "short", "long", "stepwise"] | None

# Each holds some hundred memory maps, of which a process may have only so many.
_MOST_PROGRAMS = 48
_MOST_BRIEF_ROWS = 400
_programs: collections.OrderedDict[Any, Future["Executable"]] = collections.OrderedDict()
_lock = threading.Lock()


@dataclasses.dataclass(frozen=True)
class Executable:
    run: Callable[..., Any]
    results: Any  # their shapes and types
    input_bytes: int
    working_bytes: int


@dataclasses.dataclass(frozen=True)
class Program:
    """`function(*static, *arguments)`.

    `effort` says what the work repays: "brief" is not optimised at all, "short" is compiled in
    the quickest way that optimises, "long" for speed alone, and None just as `jax.jit` would.
    """

    function: Callable[..., Any]
    static: tuple[Any, ...] = ()
    effort: Effort = "short"

    def __call__(self, *arguments: Any) -> Any:
        return self.later(*arguments)()

    def later(self, *arguments: Any) -> Callable[[], Any]:
        """`start`, and a function that waits for the program and runs it."""
        if under_trace(arguments) or jax.config.values["jax_disable_jit"]:
            jitted = jax.jit(self.function, static_argnums=range(len(self.static)))
            return lambda: jitted(*self.static, *arguments)
        compiling = self.start(*arguments)
        return lambda: awaited(compiling, "compiling").run(*arguments)

    def start(self, *arguments: Any, devices: tuple[Any, ...] = ()) -> Future[Executable]:
        """Trace now if need be, and compile on another thread. Only the arguments' form counts."""
        devices = devices or (local_device(),)
        leaves, structure = jax.tree.flatten(arguments)
        forms = tuple((form.shape, form.dtype, form.weak_type) for form in map(jax.typeof, leaves))
        key = self, structure, forms, devices, identity.settings()
        with _lock:
            found = _programs.pop(key, None)
            if found is not None and not (found.done() and found.exception()):
                return _programs.setdefault(key, found)
        found = self._built(arguments, structure, forms, devices)
        with _lock:
            _programs[key] = found
            if len(_programs) > _MOST_PROGRAMS:
                _programs.popitem(last=False)
        return found

    def _built(
        self, arguments: Any, structure: Any, forms: Any, devices: tuple[Any, ...]
    ) -> Future[Executable]:
        options = _options(self.effort) if devices[0].platform == "cpu" else {}
        jitted = jax.jit(self.function, static_argnums=range(len(self.static)), keep_unused=True)
        if len(devices) > 1:
            with _tracing():
                return in_background(_compiled, jitted.lower(*self.static, *arguments), options)

        @functools.cache
        def lowered() -> Any:
            leaves = [jax.ShapeDtypeStruct(*f[:2], weak_type=f[2]) for f in forms]
            with jax.default_device(devices[0]), _tracing():
                return jitted.lower(*self.static, *jax.tree.unflatten(structure, leaves))

        if cache.folder() is None or identity.source_has_changed():
            return in_background(_compiled, lowered(), options)
        try:
            what = [identity.described((self.function, self.static, structure)), repr(forms)]
            is_own = True
        except identity.Foreign:
            what, is_own = lowered().as_text(), False
        key = cache.digest([what, options, identity.settings(), identity.toolchain(devices[0])])
        if stored := cache.read(key):
            header, code = stored
            form = header["results"] if is_own else None
            results = lowered().out_info if form is None else identity.restored_form(form)
            with contextlib.suppress(jax.errors.JaxRuntimeError):
                loaded: Future[Executable] = Future()
                loaded.set_result(_loaded(header, code, results, devices[0]))
                return loaded
        return in_background(_compiled, lowered(), options, key)


def brief_for(function: Callable[..., Any], rows: int, *static: Any) -> Program:
    """For bookkeeping, whose cost grows with the samples alone."""
    return Program(function, static, "brief" if rows <= _MOST_BRIEF_ROWS else "short")


def under_trace(*inputs: Any) -> bool:
    """Whether results will be tracers. Under `jit` they are even if every input is concrete."""
    return is_traced(inputs) or is_traced(jax.device_put(np.zeros(())))


def forget_programs() -> None:
    """Release this process's programs. Those on disk stay."""
    with _lock:
        wait(_programs.values())
        _programs.clear()


def _setting(name: str, value: Any) -> contextlib.AbstractContextManager[Any]:
    """One of JAX's settings, for this thread and block alone, if this version has it."""
    state = getattr(jax_settings, name, None)
    return contextlib.nullcontext() if state is None else state(value)


@contextlib.contextmanager
def _tracing() -> Iterator[None]:
    # Tracing makes many objects that live on, and collecting would walk through them in vain.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with (
            jax.disable_jit(False),
            # Large constants would become hidden arguments, which a stored program lacks.
            _setting("embedded_constants_max_bytes", -1),
            _setting("traceback_in_locations_limit", 0),
        ):
            yield
    finally:
        if was_collecting:
            gc.enable()


def _options(effort: Effort) -> dict[str, Any]:
    """XLA's options for one program on a CPU. Level 1 runs our programs as fast as level 3."""
    if effort is None:
        return {}
    is_brief = effort == "brief" or jax.config.values.get("jax_disable_most_optimizations", False)
    options: dict[str, Any] = {"xla_backend_optimization_level": 0 if is_brief else 1}
    if jax.__version__.startswith("0.10.") and effort != "long":
        options["xla_cpu_use_fusion_emitters"] = False  # quicker to compile, but slower to gather
    elif jax.__version__.startswith("0.12."):
        # Lone operations then go to Eigen and the older emitter: quicker to compile and to run.
        options["xla_disable_hlo_passes"] = "fusion-wrapper"
        if effort == "stepwise":
            # YNNPACK queues helpers for each product. While two fits hold both of XLA's threads
            # none is taken up, and a few hundred thousand of them fill the memory.
            options["xla_cpu_experimental_ynn_fusion_type"] = ""
    return options


def _compiled(lowered: Any, options: dict[str, Any], key: str | None = None) -> Executable:
    # Stay out of JAX's own cache: a program that came from there is stored without its kernels.
    with _setting("persistent_cache_min_compile_time_secs", math.inf):
        try:
            compiled = lowered.compile(options)
        except jax.errors.JaxRuntimeError:
            compiled = lowered.compile()  # options come and go with XLA's versions
    memory = compiled.memory_analysis()
    sizes = memory.argument_size_in_bytes, memory.temp_size_in_bytes + memory.output_size_in_bytes
    if key is not None:
        # Before its first run: a program that has sorted can no longer be serialised.
        _store(key, lowered, compiled.runtime_executable(), sizes)
    return Executable(compiled, compiled.out_info, *sizes)


def _store(key: str, lowered: Any, executable: Any, sizes: tuple[int, int]) -> None:
    text, results = lowered.as_text(), lowered.out_info
    # Callbacks point into this process, and JAX adds inputs of its own for tokens and constants.
    takes_arguments_alone = len(executable.get_parameter_layouts()) == lowered.in_tree.num_leaves
    gives_arrays = not any(map(is_key, jax.tree.leaves(results)))
    calls_back = re.search("callback|is_host_transfer", text)
    if calls_back or not (takes_arguments_alone and gives_arrays) or identity.source_has_changed():
        return
    header = {"sizes": sizes, "uses_lapack": "@lapack_" in text, "results": None}
    with contextlib.suppress(identity.Foreign):
        header["results"] = identity.stored_form(results)
    with contextlib.suppress(jax.errors.JaxRuntimeError):
        cache.write(key, header, executable.client.serialize_executable(executable))


def _loaded(header: Any, code: bytes, results: Any, device: Any) -> Executable:
    if header["uses_lapack"]:
        # JAX links LAPACK when it first lowers a call of it.
        jax.jit(jax.lax.linalg.cholesky).lower(jax.ShapeDtypeStruct((1, 1), np.float32))
    executable = device.client.deserialize_executable(code, executable_devices=[device])

    def run(*arguments: Any) -> Any:
        leaves = [jax.random.key_data(a) if is_key(a) else a for a in jax.tree.leaves(arguments)]
        inputs = jax.device_put(leaves, device)
        outputs = executable.execute_sharded(inputs).disassemble_into_single_device_arrays()
        return jax.tree.unflatten(jax.tree.structure(results), [own for (own,) in outputs])

    return Executable(run, results, *header["sizes"])
