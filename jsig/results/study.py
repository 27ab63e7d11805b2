"""What a study found."""

import dataclasses
import itertools
from typing import Any

import numpy as np
import pandas as pd

from jsig.outcomes import known_metrics
from jsig.results import ranks
from jsig.results.estimates import holm
from jsig.results.summaries import in_words
from jsig.text.notebook import Tabular
from jsig.text.wording import counted

_TASK = ["dataset", "endpoint"]
_WINNER = [*_TASK, "learner", "measure", "own", "corrected", "interval_low", "interval_high"]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Study(Tabular):
    """The result of `jsig.study`. Ranks and tests use the endpoints on which no learner failed.

    Attributes:
        table: A row for each data set, endpoint and learner. A failed one has its cause under
            `failure`, and no figures.
        metric: What the ranks and tests are about. Where that differs between endpoints it is
            "error", and a figure that should be high counts as what it leaves of 1.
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
    _figures: pd.DataFrame

    @classmethod
    def of(cls, rows: list[dict[str, Any]]) -> "Study":
        """A row that has not failed names the `metric` that it is ranked by."""
        metrics, known = {row["metric"] for row in rows if not row["failure"]}, known_metrics()
        metric = next(iter(metrics)) if len(metrics) == 1 else "error"

        def figure(row: dict[str, Any]) -> float:
            if row["failure"]:
                return np.nan
            is_turned = len(metrics) > 1 and known[row["metric"]].higher_is_better
            return 1 - row[row["metric"]] if is_turned else row[row["metric"]]

        table = pd.DataFrame(rows)
        cells = pd.MultiIndex.from_frame(table[[*_TASK, "learner"]])
        tasks, learners = (
            cells.droplevel("learner").unique(),
            cells.unique("learner").drop("", errors="ignore"),
        )
        figures = (
            pd.Series(map(figure, rows), cells, float).unstack().reindex(tasks, columns=learners)
        )
        complete = figures.dropna()
        losses = complete.to_numpy() * (-1 if known[metric].higher_is_better else 1)
        ranked = pd.DataFrame(ranks.ranks(losses), complete.index, learners)
        mean_ranks = ranked.mean().rename("mean_rank")
        table["rank"] = ranked.stack(future_stack=True).reindex(cells).to_numpy(float)
        table["mean_rank"] = table["learner"].map(mean_ranks)
        others = table.columns.drop(["metric", "corrected", "failure", "notes"], errors="ignore")
        table = table.reindex(
            columns=dict.fromkeys([*others, metric, "n_patients", "failure", "notes"])
        )
        winners = [
            row | {"measure": name} | own
            for row in rows
            for name, own in row.get("corrected", {}).items()
        ]
        is_testable = min(losses.shape) >= 2
        return cls(
            table.astype({"n_patients": "Int64"}),
            metric,
            mean_ranks.dropna().sort_values(kind="stable"),
            ranks.friedman(losses) if is_testable else None,
            _pairwise(complete.to_numpy(), learners if is_testable else learners[:0]),
            pd.DataFrame(winners, columns=_WINNER),
            figures.rename_axis(columns=", ".join(sorted(metrics))),
        )

    def _tables(self) -> list[pd.DataFrame]:
        tests = {"friedman": self.friedman} if self.friedman else {}
        names = pd.Index([*tests], name="test")
        return [
            self.table.set_index("dataset"),
            self.mean_ranks.to_frame(),
            pd.DataFrame([*tests.values()], names, ["statistic", "p_value"]),
            self.winners.set_index("dataset"),
            self.pairwise.set_index("first"),
        ]

    def __repr__(self) -> str:
        table, known = self.table, known_metrics()
        style: dict[str, Any] = {"float_format": "{:.3f}".format, "na_rep": "-"}
        metrics = str(self._figures.columns.name).split(", ")
        turned = "1 - " * (len(metrics) > 1)
        labels = [turned * known[own].higher_is_better + known[own].label for own in metrics if own]
        wide = self._figures.rename_axis(columns=None).to_string(**style)
        parts = [f"Cross-validated {' or '.join(labels)}\n{wide}"]
        if len(winners := self.winners[self.winners["measure"].isin(metrics)]):
            text = in_words(winners).to_string(index=False, **style)
            parts.append(f"The best of each, corrected for having been picked\n{text}")
        if len(self.mean_ranks) > 1:
            endpoints = counted(int(table["rank"].count()) // len(self.mean_ranks), "endpoint")
            means = ", ".join(f"{name} {rank:.2f}" for name, rank in self.mean_ranks.items())
            parts.append(f"Mean rank on {endpoints}: {means}")
        if self.friedman is not None:
            pairs = in_words(self.pairwise).to_string(index=False, **style)
            parts.append(
                f"Friedman's test: chi-squared {self.friedman.statistic:.2f}, "
                f"p = {self.friedman.p_value:.3g}\n{pairs}"
            )
        for row in table[table["failure"] != ""].itertuples():
            cell = f"{row.learner or 'all'} on {row.dataset} {row.endpoint}"
            parts.append(f"Failed: {cell}: {row.failure}")
        if noted := int((table["notes"] != "").sum()):
            parts.append(f"The table (results.tsv) has notes on {counted(noted, 'row')}.")
        return "\n\n".join(parts)


def _pairwise(figures: np.ndarray, learners: pd.Index) -> pd.DataFrame:
    rows = []
    for first, second in itertools.combinations(range(len(learners)), 2):
        differences = figures[:, first] - figures[:, second]
        pair = learners[first], learners[second]
        rows.append((*pair, differences.mean(), ranks.signed_rank_p(differences)))
    table = pd.DataFrame(rows, columns=["first", "second", "difference", "p_value"])
    return table.assign(adjusted_p_value=holm(table["p_value"].to_numpy(float)))
