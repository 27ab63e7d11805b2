"""The outcome in a sample sheet: a label, a time and an event, or a value."""

import dataclasses
from typing import Any

import pandas as pd

from jsig.io.joining import labelled, warn_of
from jsig.io.sheets import column, raw_column
from jsig.text.clinical_columns import (
    as_events,
    as_numbers,
    as_times,
    called,
    require_whole_follow_up,
)
from jsig.text.patients import normal_beside_tumour
from jsig.text.wording import counted, listed, warn


@dataclasses.dataclass(frozen=True)
class OutcomeColumns:
    label: str | None = None
    time: str | None = None
    event: str | None = None
    value: str | None = None
    event_value: Any = None

    def __post_init__(self) -> None:
        if (self.time is None) != (self.event is None):
            raise ValueError("Survival takes two columns: time (--time) and event (--event).")
        if sum(name is not None for name in (self.label, self.time, self.value)) > 1:
            raise ValueError("Name one outcome: a label, or a time and an event, or a value.")
        if self.event_value is not None and self.event is None:
            raise ValueError("An event value goes with the columns of time and event.")
        if self.time is not None and self.time.casefold() == str(self.event).casefold():
            raise ValueError(f"The time and the event are both {self.time!r}.")

    @property
    def kind(self) -> str:
        return "survival" if self.time else "continuous" if self.value else "classes"

    @property
    def names(self) -> list[str]:
        named = [own for own in (self.label, self.time, self.event, self.value) if own]
        return named or ["label"]

    def known_in(self, sheet: pd.DataFrame, decimal: str | None = None) -> Any:
        """The `y` of the samples that have an outcome. A warning counts the others."""
        if self.kind == "classes":
            return labelled(column(sheet, self.names[0]))
        if self.time and (is_normal := normal_beside_tumour(sheet.index)).any():
            # They carry their patient's survival, and would be averaged with the tumour.
            warn_of(
                "Left out", sheet.index[is_normal], "sample", "of normal tissue, by TCGA's barcode"
            )
            sheet = sheet[~is_normal]
        first, *rest = (raw_column(sheet, name) for name in self.names)
        if rest:
            columns = as_times(first, decimal), as_events(rest[0], self.event_value)
            require_whole_follow_up(*columns, (called(first, ""), called(rest[0], "")))
        else:
            columns = (as_numbers(first, "value", decimal),)  # type: ignore[assignment]
        known = pd.DataFrame(dict(enumerate(columns)), sheet.index).dropna()
        known.attrs = dict(sheet.attrs)
        if known.empty:
            raise ValueError(f"No sample has an outcome in {listed(self.names)}.")
        if len(unknown := sheet.index.difference(known.index, sort=False)):
            warn(f"Left out {counted(len(unknown), 'sample')} with no outcome: {listed(unknown)}.")
        # Only now, so that a refusal does not wait for JAX.
        from jsig.outcomes.observed import MeasuredValues, SurvivalTimes

        return SurvivalTimes(known[0], known[1]) if rest else MeasuredValues(known[0])
