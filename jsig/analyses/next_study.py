"""How large a validation has to be."""

import bisect
import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from _plaintext.spelling import is_number
from jsig.core.component import POSITIVE
from jsig.results.batches import among
from jsig.results.performance import Performance
from jsig.results.summaries import as_text, describe
from jsig.text.notebook import Tabular

_SLOPE = "calibration_slope"
_FEWEST, _MOST, _REPEATS = 10, 10_000_000, 5


class SampleSize(NamedTuple):
    """`events` counts the positive class for classes, and is None where there is neither."""

    metric: str
    width: float
    patients: int
    events: int | None


def sample_size(result: Performance, width: float, metric: str | None = None) -> SampleSize:
    """The patients that an external validation needs for a 95% interval of this width.

    The next cohort is taken to be like this result's: in how well it is predicted, in its share of
    events, in its follow-up, and in the visits of a patient. The interval then has that width on
    average.

    Args:
        result: From `cross_validate` or `evaluate`.
        width: From one end to the other, so 0.1 for 0.65 to 0.75.
        metric: The main one by default; or such as "auc", "sensitivity" or "calibration_slope".
    """
    width, name = POSITIVE.checked(width, "width"), _named(metric, result._names.outcome)
    if name == _SLOPE:
        low, high = result.calibration_slope.interval
        needed = float(result._tally.interval_size) * ((high - low) / width) ** 2
    else:
        needed = _by_search(result, result._names.outcome.metric(name), width)
    if not needed < _MOST:
        cause = "is undefined here" if math.isnan(needed) else f"would take over {_MOST:,} patients"
        raise ValueError(f"An interval of width {width:g} for the {name} {cause}.")
    visits, share = float(result._figures._visits.mean()), _share_of_events(result)
    patients = max(math.ceil(needed / visits), _FEWEST)
    return SampleSize(name, width, patients, None if share is None else math.ceil(share * patients))


def _named(metric: str | None, outcome: Any) -> str:
    if str(metric).strip().lower().replace("-", "_") in (_SLOPE, "slope"):
        return _SLOPE
    if (name := outcome.metric(metric).name) in ("brier", "balanced_error"):
        raise ValueError(f"A study cannot be sized by {name}. Use the main figure, or the AUC.")
    return str(name)


def _by_search(result: Performance, metric: Any, width: float) -> float:
    """The very interval that `evaluate` would print, as if each patient here stood for several."""
    repeats, rows = result._figures._counts_in.shape
    pilots = [among(result, np.ones(rows, bool), own) for own in range(min(repeats, _REPEATS))]
    if math.isnan(pilots[0]._figures.measure(metric.name).loss):
        return math.nan

    def width_of(pilot: Performance, size: int) -> float:
        inflation = np.float64(pilot._tally.interval_size) / size
        scaled = pilot._tally._replace(interval_size=np.float64(size), inflation=inflation)
        return float(
            np.ptp(dataclasses.replace(pilot, _tally=scaled)._figures.row(metric).interval)
        )

    def suffices(size: int) -> bool:
        return bool(np.mean([width_of(own, size) for own in pilots]) <= width)

    return bisect.bisect_left(range(_MOST), True, _FEWEST, key=suffices)


def _share_of_events(result: Performance) -> float | None:
    held, code = result._figures.held_out, result._names.positive
    happened = getattr(held.y, "event", None if code is None else held.y == code)
    return None if happened is None else float(happened[held.counts].mean())


def widths_in(given: Sequence[Any], outcome: Any) -> list[tuple[float, str]]:
    """From the option's entries, each a width or METRIC=WIDTH."""
    found = []
    for metric, _, width in (str(own).rpartition("=") for own in given):
        if not is_number(width):
            raise ValueError(
                f"--width takes a number, or METRIC=WIDTH as in auc=0.1, not {width!r}."
            )
        number = POSITIVE.checked(float(width.replace(",", ".")), "--width")
        found.append((number, _named(metric or None, outcome)))
    return found


@dataclasses.dataclass(frozen=True, repr=False)
class NextStudy(Tabular):
    sizes: list[SampleSize]

    @classmethod
    def of(cls, result: Performance, widths: Sequence[Any]) -> Self | None:
        asked = widths_in(widths, result._names.outcome)
        return cls([sample_size(result, *own) for own in asked]) if asked else None

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.sizes).set_index("metric").dropna(axis=1)
        return table.rename(index=lambda name: name.replace("_", " ")).astype({"width": str})

    def to_dict(self) -> list[dict[str, Any]]:
        return [own._asdict() for own in self.sizes]

    def __repr__(self) -> str:
        title = "What a validation on like patients needs, for a 95% CI of this width"
        return describe(title, {}, (), as_text(self.table, "patient")).replace("\n\n", "\n")
