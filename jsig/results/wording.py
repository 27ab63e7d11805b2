"""Wording shared by errors and warnings."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType
from typing import Any

_MOST_LISTED = 5
IN_WORDS = {"classes": "classes", "survival": "survival", "continuous": "a continuous outcome"}


def measure_in_words(name: str) -> str:
    spelled = {"rmse": "RMSE", "auc": "AUC", "r2": "R squared", "brier": "Brier score"}
    return spelled.get(name, name.replace("_", " ").replace("uno", "Uno's"))


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it holds."""
    return value.item() if hasattr(value, "item") else value


def listed(items: Iterable[Any], most: int = _MOST_LISTED) -> str:
    everything = list(items)
    shown = ", ".join(repr(plain(item)) for item in everything[:most])
    return shown if len(everything) <= most else f"{shown} and {len(everything) - most} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def warn(message: str) -> None:
    """Warn at the user's own line, however deep inside the package the cause was found."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("jsig."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
