"""The tables and messages that say what is wrong with a spectrum or a run.

A defect makes it unusable, and is then its flag. Any other flag leaves it usable.
"""

from collections.abc import Iterable

import pandas as pd

from spectra.signal.settings import MIN_MATCHES


def joined(*flags: str) -> str:
    return "; ".join(filter(None, flags))


def with_flags(quality: pd.DataFrame, more: Iterable[str]) -> pd.DataFrame:
    """The quality table with a further flag, or an empty one, for each row."""
    return quality.assign(flags=[joined(*own) for own in zip(quality["flags"], more, strict=True)])


def too_few_peaks(count: int, typical: float) -> str:
    return f"failed: {count} peaks where {typical:.0f} are typical" if count < 0.1 * typical else ""


def too_few_landmarks(count: int, plural: str) -> str:
    note = f"{plural} will not be aligned: {count} landmarks were found"
    return f"{note}, and {MIN_MATCHES} are needed" if count < MIN_MATCHES else ""
