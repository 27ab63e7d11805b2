"""Molecular signatures, with every step of learning redone inside every fold."""

import ast
import importlib
import importlib.util
import time
from pathlib import Path
from typing import Any

# Names are imported on first use, so that reading a file or asking for help does not wait for JAX.
_HOMES = {
    name.asname or name.name: (str(statement.module), name.name)
    for statement in ast.parse(Path(__file__).with_suffix(".pyi").read_text()).body
    if isinstance(statement, ast.ImportFrom)
    for name in statement.names
}
__all__ = sorted(_HOMES)
_IMPORTED_AT = time.time()


def __getattr__(name: str) -> Any:
    home, own_name = _HOMES.get(name, (__name__, name))
    if home != __name__:
        return globals().setdefault(name, getattr(importlib.import_module(home), own_name))
    if (
        name.isidentifier()
        and not name.startswith("_")
        and importlib.util.find_spec(f"jsig.{name}")
    ):
        return importlib.import_module(f"jsig.{name}")
    raise AttributeError(f"module 'jsig' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
