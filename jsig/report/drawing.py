"""What the plots share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, GREY = "#1f6aa5", "#d1620a", "#767676"
# Names come from users' files, and a pair of dollar signs must not turn one into a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST_NAME = 32


def axes_for(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def shortened(name: Any) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"


def label_axes(ax: Axes, x: str, y: str = "") -> Axes:
    ax.set_xlabel(x, **LITERAL)
    ax.set_ylabel(y, **LITERAL)
    return ax


def name_rows(ax: Axes, names: Iterable[Any]) -> None:
    """Name the positions 0, 1, ... of the vertical axis, from the top down."""
    labels = [shortened(name) for name in names]
    size = "medium" if len(labels) <= 12 else "x-small"
    ax.set_yticks(range(len(labels)), labels, fontsize=size, **LITERAL)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)


def legend(ax: Axes, handles: Sequence[Any], names: Iterable[Any], **options: Any) -> None:
    # The names go in afterwards: matplotlib may drop an entry that begins with an underscore.
    drawn = ax.legend(handles, ["name"] * len(handles), frameon=False, fontsize="small", **options)
    for text, name in zip(drawn.get_texts(), names, strict=True):
        text.set(text=shortened(name), **LITERAL)


def plain_legend(ax: Axes) -> None:
    ax.legend(frameon=False, fontsize="small")


def legend_above(ax: Axes) -> None:
    """Where no line can run through it."""
    ax.legend(frameon=False, fontsize="small", loc="lower right", bbox_to_anchor=(1, 1), ncols=2)


def whiskers(centre: Any, low: Any, high: Any) -> np.ndarray:
    return np.abs(np.array([low, high], float) - np.asarray(centre, float))


def dots_with_intervals(ax: Axes, rows: dict[str, Any]) -> None:
    centre = [value for value, _ in rows.values()]
    reach = whiskers(centre, *zip(*(interval for _, interval in rows.values()), strict=True))
    ax.errorbar(centre, range(len(rows)), xerr=reach, fmt="o", color=BLUE, capsize=3, clip_on=False)
    name_rows(ax, rows)
