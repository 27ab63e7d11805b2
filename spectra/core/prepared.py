"""The work on each spectrum or run alone, done once for any number of maps."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import pandas as pd

from spectra.core.cache import Arrays, Cache, key_of
from spectra.core.flags import with_flags
from spectra.reading import content_digest
from spectra.reading.spectrum import SpectraWarning, listing
from spectra.signal.threads import in_threads

Folder = str | os.PathLike[str] | None
T = TypeVar("T")


class Reading(NamedTuple):
    """The choices that change no result."""

    progress: bool = False
    cache: Folder = None
    skip_unreadable: bool = False


class Prepared:
    """Named spectra or runs, a row each. A kind's subclass reads them. Threads may share it.

    Attributes:
        samples: the rows that get features; pooled QC runs do not.
        fingerprints: equal where the content is.
        unreadable: the defect of each row whose file was skipped.
    """

    singular: ClassVar[str]
    plural: ClassVar[str]
    fingerprints: list[Any]

    def __init__(self, named: Sequence[tuple[str, Any]], settings: Any, reading: Reading) -> None:
        self.names, self._items = [name for name, _ in named], [item for _, item in named]
        self.settings, self.reading = settings, reading
        self.samples = list(range(len(named)))
        self.unreadable: dict[int, str] = {}
        self._cache = None if reading.cache is None else Cache(reading.cache)
        self._digests: dict[int, bytes] = {}

    def serves(self, settings: Any) -> bool:
        """Whether a map with these settings can measure what was prepared."""
        return settings == self.settings

    def reads_side_by_side(self) -> bool:
        """Whether reading lets other threads run for long enough to gain by them."""
        return True

    def quality(
        self, rows: Sequence[int], figures: Any, defects: Sequence[str], flags: Sequence[str]
    ) -> pd.DataFrame:
        """The figures of these rows, then `usable` and `flags`."""
        table = pd.DataFrame(figures, pd.Index([self.names[row] for row in rows], name="sample"))
        shown = [defect or flag for defect, flag in zip(defects, flags, strict=True)]
        return table.assign(usable=[not defect for defect in defects], flags=shown)

    def flag_duplicates(
        self, quality: pd.DataFrame, rows: Iterable[int], where: Iterable[bool]
    ) -> pd.DataFrame:
        first, notes = dict[Any, int](), []
        for row, counts in zip(rows, where, strict=True):
            original = first.setdefault(self.fingerprints[row], row)
            notes.append(f"duplicate of {self.names[original]}" * (counts and original != row))
        return with_flags(quality, notes)

    def none_usable(self, defects: Mapping[int, str], advice: str = "") -> ValueError:
        causes = listing(f"{self.names[row]} ({defects[row]})" for row in sorted(defects))
        return ValueError(f"none of the {self.plural} can be used: {causes}{advice}")

    def warn_about(self, flagged: Iterable[tuple[Any, str]], consequence: str) -> None:
        """One warning for all the (name, flag) pairs whose flag is not empty."""
        if notes := [f"{name} ({flag})" for name, flag in flagged if flag]:
            count = f"{len(notes)} {self.singular if len(notes) == 1 else self.plural}"
            message = f"{count} {consequence}: {listing(notes, 20)}"
            warnings.warn(message, SpectraWarning, stacklevel=4)

    def _read_all(self, read: Callable[[int], T], missing: T) -> list[T]:
        """Name all the files that cannot be read, and not only the first."""
        errors, rows = dict[int, Exception](), range(len(self.names))

        def attempt(row: int) -> T:
            try:
                return read(row)
            except (ValueError, FileNotFoundError) as error:
                # Its traceback would keep all that was read.
                errors[row] = error.with_traceback(None)
                self.unreadable[row] = " ".join(f"unreadable: {error}".split())
                return missing

        read_rows = (in_threads if self.reads_side_by_side() else map)(attempt, rows)
        found = list(self._track(read_rows, f"Reading {self.plural}", len(rows)))
        if self.reading.skip_unreadable or not errors:
            return found
        if len(errors) == 1:
            raise errors.popitem()[1]
        causes = listing((f"\n  {errors[row]}" for row in sorted(errors)), limit=5)
        raise ValueError(f"{len(errors)} of {len(rows)} files cannot be used:{causes}")

    def _cached(self, row: int, choices: object, work: Callable[[], Arrays]) -> Arrays:
        """The result of reading a row, kept under its content and the choices that shaped it."""
        if self._cache is None or not (digest := self._digest(self._items[row])):
            return work()
        key = key_of(self._digests.setdefault(row, digest), choices)
        if (found := self._cache.get(key)) is None:
            found = work()
            if self._digest(self._items[row]) != self._digests[row]:
                raise ValueError(f"{self._items[row]} changed while it was read")
            self._cache.put(key, found)
        return found

    def _digest(self, item: Any) -> bytes:
        """Empty for what is not to be cached."""
        return content_digest(Path(item)) if isinstance(item, str | os.PathLike) else b""

    def _track(self, steps: Iterable[T], description: str, total: int) -> Iterable[T]:
        """Show a progress bar on standard error, if asked to and if that is a terminal."""
        if not (self.reading.progress and sys.stderr.isatty()):
            return steps
        from rich import console, progress

        screen = console.Console(stderr=True)
        return progress.track(steps, description, total, console=screen, transient=True)
