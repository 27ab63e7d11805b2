"""The learner that was picked: its own figures, and those of picking inside every fold."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jsig.outcomes.figures import for_json


def best_by(metric: str, results: Sequence[Any]) -> int:
    """The position of the best; of equals, the first."""
    losses = [round(own._figures.measure(metric).loss, 6) for own in results]
    return int(np.argmin(np.nan_to_num(losses, nan=np.inf)))


@dataclasses.dataclass(frozen=True, eq=False)
class Winner:
    name: str
    metric: str
    result: Any
    nested: Any  # the result of picking inside each fold, if that was done

    @property
    def _metrics(self) -> list[str]:
        return [row.metric.name for row in self.result._figures.rows() if row.metric.measure]

    def _row(self, name: str) -> list[float]:
        if self.nested is None:
            return [getattr(self.result, name), np.nan, np.nan, np.nan]
        figures = self.nested._figures
        corrected = figures.row(figures._outcome.metric(name))
        ends = corrected.interval or (np.nan, np.nan)
        return [getattr(self.result, name), corrected.estimate, *ends]

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        rows = {name: self._row(name) for name in self._metrics}
        if self.nested is not None and (added := self.nested.added_value) is not None:
            rows["added_value"] = [
                self.result.added_value.estimate,
                added.estimate,
                *added.interval,
            ]
        columns = ["own", "corrected", "interval_low", "interval_high"]
        return pd.DataFrame(rows, columns).T.rename_axis("measure")

    def to_dict(self) -> dict[str, Any]:
        """With the fields of a learner's own result."""
        told: dict[str, Any] = {"name": self.name, "picked_by": self.metric}
        for name, _, estimate, *interval in self.table.itertuples():
            figure = {"estimate": for_json(estimate), "interval": for_json(interval)}
            if name == "added_value":
                told |= {"clinical": self.nested.clinical.to_dict(), name: figure}
                continue
            prefix = "" if name == self.result._main.metric.name else f"{name}_"
            told |= {name: figure["estimate"], f"{prefix}interval": figure["interval"]}
        return told
