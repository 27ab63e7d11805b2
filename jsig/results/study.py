"""What a study found."""

import dataclasses
import itertools
from typing import Any

import numpy as np
import pandas as pd

from jsig.results import ranks
from jsig.results.estimates import holm
from jsig.results.wording import counted

METRICS = ("error", "balanced_error", "auc")
_TASK = ["dataset", "endpoint"]
_COLUMNS = [
    *_TASK,
    *("learner", "error", "interval_low", "interval_high", "majority_error", "balanced_error"),
    *("auc", "n_patients", "rank", "mean_rank", "failure", "notes"),
]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of `jsig.study`. Ranks and tests use the endpoints on which no learner failed.

    Attributes:
        table: A row for each data set, endpoint and learner. A failed one has its cause under
            `failure`, and no figures.
        metric: What the ranks and tests are about.
        mean_ranks: Each learner's mean rank, best first.
        friedman: `statistic` and `p_value` of Friedman's test that all learners rank alike;
            None with fewer than two learners or two endpoints.
        pairwise: For each pair, the mean difference of the metric, the p-value of Wilcoxon's
            signed-rank test, and that p-value adjusted for all pairs by Holm's method.
    """

    table: pd.DataFrame
    metric: str
    mean_ranks: pd.Series
    friedman: ranks.Friedman | None
    pairwise: pd.DataFrame

    @classmethod
    def of(cls, rows: list[dict[str, Any]], metric: str) -> "Study":
        table = pd.DataFrame(rows, columns=_COLUMNS).astype({"n_patients": "Int64"})
        learners = pd.Index(table["learner"].unique(), name="learner")
        figures = table[metric].to_numpy(float).reshape(-1, len(learners))
        is_complete = ~np.isnan(figures).any(axis=1)
        losses = figures[is_complete] * (-1 if metric == "auc" else 1)

        ranked = np.full(figures.shape, np.nan)
        ranked[is_complete] = ranks.ranks(losses)
        mean_ranks = pd.DataFrame(ranked, columns=learners).mean().rename("mean_rank")
        table = table.assign(rank=ranked.ravel(), mean_rank=table["learner"].map(mean_ranks))
        is_testable = min(losses.shape) >= 2
        return cls(
            table,
            metric,
            mean_ranks.dropna().sort_values(kind="stable"),
            ranks.friedman(losses) if is_testable else None,
            _pairwise(figures[is_complete], learners if is_testable else learners[:0]),
        )

    def __repr__(self) -> str:
        table = self.table
        wide = table.set_index([*_TASK, "learner"])[self.metric].unstack(sort=False)
        style: dict[str, Any] = {"float_format": "{:.3f}".format, "na_rep": "failed"}
        parts = [f"Cross-validated {self.metric}\n{wide.to_string(**style)}"]
        if len(self.mean_ranks) > 1:
            endpoints = counted(int(table["rank"].count()) // len(self.mean_ranks), "endpoint")
            means = ", ".join(f"{name} {rank:.2f}" for name, rank in self.mean_ranks.items())
            parts.append(f"Mean rank on {endpoints}: {means}")
        if self.friedman is not None:
            parts.append(
                f"Friedman's test: chi-squared {self.friedman.statistic:.2f}, "
                f"p = {self.friedman.p_value:.3g}\n{self.pairwise.to_string(index=False, **style)}"
            )
        for row in table[table["failure"] != ""].itertuples():
            parts.append(f"Failed: {row.learner} on {row.dataset} {row.endpoint}: {row.failure}")
        if noted := int((table["notes"] != "").sum()):
            parts.append(f"The table has notes on {counted(noted, 'row')}.")
        return "\n\n".join(parts)


def _pairwise(figures: np.ndarray, learners: pd.Index) -> pd.DataFrame:
    rows = []
    for first, second in itertools.combinations(range(len(learners)), 2):
        differences = figures[:, first] - figures[:, second]
        pair = learners[first], learners[second]
        rows.append((*pair, differences.mean(), ranks.signed_rank_p(differences)))
    table = pd.DataFrame(rows, columns=["first", "second", "difference", "p_value"])
    return table.assign(adjusted_p_value=holm(table["p_value"].to_numpy(float)))
