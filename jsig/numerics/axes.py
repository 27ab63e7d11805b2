"""Which axes of a record's arrays are rows or columns, so that the engine can pad and crop it."""

from collections.abc import Callable
from typing import Any, TypeVar

_Kind = TypeVar("_Kind", bound=type)
AXES: dict[type, dict[str, tuple[str, Any]]] = {}
# A value to pad with: added rows repeat the last, and added columns are 0.
LAST_ROW = object()


def along(**fields: str | tuple[str, Any]) -> Callable[[_Kind], _Kind]:
    """Say which last axes of a record's fields are rows (n), columns (p) or neither (.).

    They are padded with 0, or with the value that is given beside the axes.
    """

    def register(kind: _Kind) -> _Kind:
        AXES[kind] = {name: (a, 0) if isinstance(a, str) else a for name, a in fields.items()}
        return kind

    return register
