"""What is left of the best learner's figures, once having picked it is allowed for.

The pick is repeated on bootstrap draws of the patients, and each is judged on the patients that it
left out (Tsamardinos, Greasidou and Borboudakis 2018). That takes no further fits.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jsig.outcomes.measures import Measure, quotient
from jsig.results.figures import for_json
from jsig.results.wording import metric_for

_DRAWS = 1000


class Picks:
    """`measures` has each learner's, by which to pick."""

    def __init__(self, measures: Sequence[Measure], rng: np.random.Generator) -> None:
        patients = len(measures[0].part)
        times = rng.multinomial(patients, np.full(patients, 1 / patients), _DRAWS).astype(float)
        losses = np.nan_to_num([measure.losses(times) for measure in measures], nan=np.inf)
        self._picked, self._left_out = losses.round(12).argmin(axis=0), (times == 0) * 1.0
        self.best = int(np.argmin(np.nan_to_num([round(m.loss, 12) for m in measures], nan=np.inf)))

    def corrected(self, measures: Sequence[Measure]) -> Measure:
        """Any measure, with the best learner's interval moved to the corrected figure.

        Each patient, or pair, has the mean loss of the learners picked without them, so a learner
        that is always picked keeps exactly its own figure.
        """

        def draws(left_out: np.ndarray) -> np.ndarray:
            return left_out.sum(axis=0) if measures[0].part.ndim == 1 else left_out.T @ left_out

        everyone, part = draws(self._left_out), np.zeros(measures[0].part.shape)
        for position, measure in enumerate(measures):
            share = quotient(draws(self._left_out[self._picked == position]), everyone)
            part += np.nan_to_num(share, nan=1 / len(measures)) * measure.part
        return measures[self.best]._replace(part=part)


class Winner:
    """The best of results that share their splits. `nested` is that of picking inside each fold."""

    def __init__(
        self, results: Mapping[str, Any], metric: str | None, key: Any, nested: Any = None
    ) -> None:
        self._results, self._nested = list(results.values()), nested
        self.metric = metric_for(self._results[0].outcome, metric)
        self._picks = Picks(
            self._of_all(self.metric), np.random.default_rng(np.ravel(key).tolist())
        )
        self.name = list(results)[self._picks.best]
        self.result = results[self.name]

    def _of_all(self, name: str) -> list[Measure]:
        return [result._figures._measure(name) for result in self._results]

    def corrected(self, name: str) -> Measure:
        if self._nested is not None:
            return self._nested._figures._measure(name)
        return self._picks.corrected(self._of_all(name))

    def row(self, name: str) -> dict[str, float]:
        corrected = self.corrected(name)
        low, high = corrected.interval or (np.nan, np.nan)
        own = {"own": getattr(self.result, name), "corrected": corrected.estimate}
        return own | {"interval_low": low, "interval_high": high}

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        rows = {name: self.row(name) for name in self.result._figures._measures()}
        if (own := self.result.added_value) is not None:
            added = self.result._added_value(self.corrected(own.measure))
            rows["added_value"] = dict(
                zip(rows[own.measure], (own.estimate, added.estimate, *added.interval), strict=True)
            )
        return pd.DataFrame(rows).T.rename_axis("measure")

    def to_dict(self) -> dict[str, Any]:
        """With the fields of a learner's own result."""
        told: dict[str, Any] = {"name": self.name, "picked_by": self.metric}
        for name, _, estimate, *interval in self.table.itertuples():
            figure = {"estimate": for_json(estimate), "interval": for_json(interval)}
            if name == "added_value":
                told |= {"clinical": self.result.clinical.to_dict(), name: figure}
                continue
            prefix = "" if name == self.result._main[0] else f"{name}_"
            told |= {name: figure["estimate"], f"{prefix}interval": figure["interval"]}
        return told
