"""Wording shared by results, errors and warnings."""

import contextlib
import contextvars
import logging
import re
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

_MOST_LISTED = 5
# Progress. The command line prints it to standard error.
progress = logging.getLogger("jsig").info
_shown: contextvars.ContextVar[set[str]] = contextvars.ContextVar("jsig_notes")


class Decision(str):
    """A note on what jsig did unasked. It goes into the report's methods."""

    @property
    def done(self) -> str:
        """Without the last sentence, if that tells how to overrule it."""
        return re.sub(r"(?<=\.) (?=To overrule|Name the|In Python|Steps of|If that|--).*", "", self)


def in_lines(notes: Iterable[str]) -> list[str]:
    """Decisions first."""
    shown, lines = _shown.get(set()), []
    for note in sorted(notes, key=lambda own: not isinstance(own, Decision)):
        if _gist(note) not in shown:
            shown.add(_gist(note))
            kind = "Decided" if isinstance(note, Decision) else "Note"
            lines.append(textwrap.fill(f"{kind}: {note}", 100, break_on_hyphens=False))
    return lines


def _gist(note: str) -> str:
    """Fits are counted anew for each result."""
    return re.sub(r"^In [\d,]+ fits?, ", "", note)


@contextlib.contextmanager
def notes_once() -> Iterator[None]:
    """For a command: print no note twice, and no warning that was printed as a note."""
    shown: set[str] = set()
    token = _shown.set(shown)
    try:
        with warnings.catch_warnings(record=True) as held:
            yield
    finally:
        _shown.reset(token)
        for own in held:
            if _gist(str(own.message)) not in shown:
                warnings.showwarning(own.message, own.category, own.filename, own.lineno)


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
