"""Wording shared by errors and warnings."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType
from typing import Any

_MOST_LISTED = 5
IN_WORDS = {"classes": "classes", "survival": "survival", "continuous": "a continuous outcome"}

# What learners can be compared by. For the first of each line, "error" will do.
METRICS = {
    "classes": ("error", "balanced_error", "auc", "brier", "sensitivity", "specificity"),
    "survival": ("concordance", "uno_concordance", "auc", "brier"),
    "continuous": ("rmse", "r2"),
}
LOWER_IS_BETTER = ("error", "balanced_error", "brier", "rmse")


def metric_for(outcome: str, name: str | None) -> str:
    spelled = "error" if name is None else str(name).strip().lower().replace("-", "_")
    if spelled not in ("error", *METRICS[outcome]):
        known = ", ".join(METRICS[outcome])
        raise ValueError(f"For {IN_WORDS[outcome]}, metric must be one of {known}, not {name!r}.")
    return METRICS[outcome][0] if spelled == "error" else spelled


def measure_in_words(name: str) -> str:
    spelled = {"rmse": "RMSE", "auc": "AUC", "r2": "R squared", "brier": "Brier score"}
    spelled["log_rank"] = "log-rank z"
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
