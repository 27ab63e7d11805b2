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
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any

import jax
import numpy as np

from jsig.engine import cache, identity, jax_internals
from jsig.engine.devices import local_device
from jsig.engine.jax_internals import Effort
from jsig.engine.threads import awaited, in_background
from jsig.numerics.batching import is_traced, platform, traced_for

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
        key = self, structure, forms, devices, identity.settings(), _strategy(devices[0])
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
        device = devices[0]
        options = jax_internals.cpu_options(self.effort) if device.platform == "cpu" else {}
        jitted = jax.jit(self.function, static_argnums=range(len(self.static)), keep_unused=True)
        if len(devices) > 1:
            with _tracing(device):
                return in_background(_compiled, jitted.lower(*self.static, *arguments), options)

        @functools.cache
        def lowered() -> Any:
            leaves = [jax.ShapeDtypeStruct(*f[:2], weak_type=f[2]) for f in forms]
            with jax.default_device(device), _tracing(device):
                return jitted.lower(*self.static, *jax.tree.unflatten(structure, leaves))

        if cache.folder() is None or identity.source_has_changed():
            return in_background(_compiled, lowered(), options)
        try:
            what = [identity.described((self.function, self.static, structure)), repr(forms)]
            is_own = True
        except identity.Foreign:
            what, is_own = lowered().as_text(), False
        about = options, identity.settings(), _strategy(device), identity.toolchain(device)
        key = cache.digest([what, *about])
        if stored := cache.read(key):
            header, code = stored
            form = header["results"] if is_own else None
            results = lowered().out_info if form is None else identity.restored_form(form)
            anew = functools.cache(lambda: _compiled(lowered(), options).run)
            if run := jax_internals.restored(code, header["uses_lapack"], results, device, anew):
                loaded: Future[Executable] = Future()
                loaded.set_result(Executable(run, results, *header["sizes"]))
                return loaded
        return in_background(_compiled, lowered(), options, key)


def _strategy(device: Any) -> str:
    with traced_for(device.platform):
        return platform()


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


@contextlib.contextmanager
def _tracing(device: Any) -> Iterator[None]:
    # Tracing makes many objects that live on, and collecting would walk through them in vain.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with jax.disable_jit(False), traced_for(device.platform), jax_internals.lowering():
            yield
    finally:
        if was_collecting:
            gc.enable()


def _compiled(lowered: Any, options: dict[str, Any], key: str | None = None) -> Executable:
    compiled = jax_internals.compiled(lowered, options)
    sizes = jax_internals.memory(compiled)
    stored = key and jax_internals.serialized(lowered, compiled)
    if key and stored and not identity.source_has_changed():
        header = {"sizes": sizes, "uses_lapack": stored[1], "results": None}
        with contextlib.suppress(identity.Foreign):
            header["results"] = identity.stored_form(lowered.out_info)
        cache.write(key, header, stored[0])
    return Executable(compiled, compiled.out_info, *sizes)
