"""All that decides what a function compiles to, as JSON that is the same in every process."""

import contextlib
import functools
import hashlib
import importlib
import importlib.metadata
import math
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

import jax
import jaxlib.version
import numpy as np

from jsig.core.component import Component
from jsig.engine import jax_internals
from jsig.outcomes.outcome import Outcome

# JAX's settings, but for those that only say what to report or where to keep things.
_SETTINGS = sorted(
    name for name in jax.config.values if not re.search("_log|cache|dump|traceback", name)
)
_CPU_INFO = Path("/proc/cpuinfo")


class Foreign(Exception):
    """Something is not jsig's own, so that only tracing it can tell what it does."""


def settings() -> str:
    """JAX's settings as they hold on this thread."""
    values = jax.config.values
    return repr([values[name] for name in _SETTINGS])


def source_has_changed() -> bool:
    """Whether jsig was upgraded or edited under this process, which then runs older code."""
    with contextlib.suppress(OSError):
        changed = max((path.stat().st_ctime for path in _source()), default=math.inf)
        return bool(changed > sys.modules["jsig"]._IMPORTED_AT)
    return True


@functools.cache
def _source() -> list[Path]:
    return sorted(Path(__file__).parents[1].rglob("*.py"))


@functools.cache
def toolchain(device: Any) -> list[str]:
    """The code that builds programs, and the hardware that they are built for."""
    source = hashlib.sha256(b"\0".join(path.read_bytes() for path in _source()))
    processor = [platform.node()]
    if _CPU_INFO.exists():
        first = _CPU_INFO.read_text().partition("\n\n")[0]
        processor = (
            re.findall(r"(?m)^(?:model name|flags|Features|CPU part)\b.*", first) or processor
        )
    return [
        source.hexdigest(),
        sys.version,
        *(jax.__version__, jaxlib.version.__version__, np.__version__),
        importlib.metadata.version("optax"),
        *(os.environ.get(name, "") for name in ("XLA_FLAGS", "LIBTPU_INIT_ARGS")),
        *(platform.platform(terse=True), *processor),
        *(jax_internals.driver(device), device.device_kind, str(device.id)),
    ]


def described(value: Any) -> Any:
    """A static value or the structure of a pytree. Raises `Foreign` at anyone else's code."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, jax.tree_util.PyTreeDef):
        return [described(value.node_data()), *map(described, value.children())]
    if isinstance(value, tuple | list):
        return [_name(type(value)), *map(described, value)]
    if isinstance(value, Component):
        leaves, structure = jax.tree.flatten(value)
        return [described(structure), [np.asarray(leaf).tolist() for leaf in leaves]]
    if isinstance(value, Outcome):
        return [_name(type(value)), repr(value)]
    return _name(value)


def _name(value: Any) -> str:
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", "<")
    is_container = any(value is kind for kind in (tuple, list, dict, type(None)))
    if not is_container and (not str(module).startswith("jsig.") or "<" in name):
        raise Foreign
    return f"{module}:{name}"


def stored_form(tree: Any) -> Any:
    """The shapes and types of a program's results, in tuples, named tuples and dicts."""
    if tree is None or type(tree) in (bool, int, str):
        return tree
    if isinstance(tree, jax.ShapeDtypeStruct):
        return {"shape": tree.shape, "dtype": tree.dtype.name}
    if type(tree) is dict or isinstance(tree, tuple | list):
        parts = tree.items() if type(tree) is dict else tree
        return {"kind": _name(type(tree)), "parts": [stored_form(part) for part in parts]}
    raise Foreign


def restored_form(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    if "shape" in stored:
        return jax.ShapeDtypeStruct(tuple(stored["shape"]), np.dtype(stored["dtype"]))
    module, _, name = stored["kind"].partition(":")
    kind = getattr(importlib.import_module(module), name)
    return getattr(kind, "_make", kind)(map(restored_form, stored["parts"]))
