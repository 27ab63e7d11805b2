"""What a study found."""

import dataclasses
import itertools
from typing import Any

import numpy as np
import pandas as pd

from jsig.results import ranks
from jsig.results.estimates import holm
from jsig.results.wording import LOWER_IS_BETTER, counted, measure_in_words, metric_for

METRICS = ("error", "balanced_error", "auc", "concordance", "rmse", "r2")
_TASK = ["dataset", "endpoint"]
_COLUMNS = [
    *_TASK,
    *("learner", "error", "interval_low", "interval_high", "majority_error", "balanced_error"),
    *("auc", "n_patients", "rank", "mean_rank", "failure", "notes"),
]
_ADDED_VALUE = ("clinical", "added_value", "added_value_low", "added_value_high")
_WINNER = [*_TASK, "learner", "measure", "own", "corrected", "interval_low", "interval_high"]


def ranked_by(outcome: str, metric: str) -> str:
    """R squared ranks learners as the RMSE does, but has the same unit in every data set."""
    return "r2" if (outcome, metric) == ("continuous", "error") else metric_for(outcome, metric)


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
        winners: For each endpoint's best learner and each measure: its `own` figure, and that
            `corrected` for having been picked, with its 95% interval.
    """

    table: pd.DataFrame
    metric: str
    mean_ranks: pd.Series
    friedman: ranks.Friedman | None
    pairwise: pd.DataFrame
    winners: pd.DataFrame

    @classmethod
    def of(cls, rows: list[dict[str, Any]], metric: str) -> "Study":
        others = ("concordance", "r2", "rmse")
        found = [name for name in others if name == metric or any(name in row for row in rows)]
        added = _ADDED_VALUE if any("clinical" in row for row in rows) else ()
        names = [*_COLUMNS[:3], *found, *_COLUMNS[3:6], *added, *_COLUMNS[6:]]
        table = pd.DataFrame(rows, columns=names)
        table = table.astype({"n_patients": "Int64"})
        if found and table["error"].isna().all():
            table = table.drop(columns=["error", "majority_error", "balanced_error"])
            mains = [name for name in ("concordance", "r2") if name in found]
            metric = mains[0] if metric == "error" and len(mains) == 1 else metric
        winners = [
            row | {"measure": name} | figures
            for row in rows
            for name, figures in row.get("corrected", {}).items()
        ]
        learners = pd.Index(table["learner"].unique(), name="learner")
        figures = _figures(table, metric).to_numpy(float).reshape(-1, len(learners))
        is_complete = ~np.isnan(figures).any(axis=1)
        losses = figures[is_complete] * (1 if metric in LOWER_IS_BETTER else -1)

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
            pd.DataFrame(winners, columns=_WINNER),
        )

    def __repr__(self) -> str:
        table = self.table
        wide = _figures(table.set_index([*_TASK, "learner"]), self.metric).unstack(sort=False)
        style: dict[str, Any] = {"float_format": "{:.3f}".format, "na_rep": "failed"}
        name = self.metric if self.metric in METRICS[:3] else measure_in_words(self.metric)
        shown = [self.metric]
        if self.metric == "error" and {"concordance", "r2"} & set(table):
            name, shown = "error, 1 - concordance or 1 - R squared", ["error", "concordance", "r2"]
        parts = [f"Cross-validated {name}\n{wide.to_string(**style)}"]
        if len(winners := self.winners[self.winners["measure"].isin(shown)]):
            text = winners.to_string(index=False, float_format="{:.3f}".format, na_rep="-")
            parts.append(f"The best of each, corrected for having been picked\n{text}")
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


def _figures(table: pd.DataFrame, metric: str) -> pd.Series:
    """Where outcomes are mixed, what a concordance or an R squared leaves of 1 is its error."""
    known = table.reindex(columns=METRICS).astype(float)
    if metric != "error":
        return known[metric]
    return known["error"].fillna(1 - known["concordance"]).fillna(1 - known["r2"])


def _pairwise(figures: np.ndarray, learners: pd.Index) -> pd.DataFrame:
    rows = []
    for first, second in itertools.combinations(range(len(learners)), 2):
        differences = figures[:, first] - figures[:, second]
        pair = learners[first], learners[second]
        rows.append((*pair, differences.mean(), ranks.signed_rank_p(differences)))
    table = pd.DataFrame(rows, columns=["first", "second", "difference", "p_value"])
    return table.assign(adjusted_p_value=holm(table["p_value"].to_numpy(float)))
