"""How few features will do."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.analyses.comparison import Comparison, best_by, metric_to_pick_by
from jsig.analyses.formula import formula
from jsig.analyses.refitting import whole_number
from jsig.combinators.chain import Chain
from jsig.combinators.decisions import AtSpecificity
from jsig.combinators.tune import Tune
from jsig.core.component import Grid, static
from jsig.core.contracts import FixedStep, Learner, Step
from jsig.core.features import Features
from jsig.core.plans import KFold
from jsig.engine.settings import current_settings
from jsig.learners.penalized import Lasso, Ridge
from jsig.outcomes.measures import gain
from jsig.results.annotation import beside
from jsig.results.cross_validation import CrossValidation
from jsig.results.signature import Signature
from jsig.results.summaries import NOT_BIOMARKERS, as_text, cohort_in_words, describe
from jsig.steps.selection.stability import Stable
from jsig.steps.selection.strongest import InOrder, Strongest
from jsig.text.notebook import Tabular
from jsig.text.wording import listed
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.cross_validation import validated_on_host
from jsig.verbs.experiment import Experiment, require_host
from jsig.verbs.fitting import signature_of, start_fitting
from jsig.verbs.inputs.matrix import as_matrix
from jsig.verbs.inputs.source import is_source
from jsig.verbs.inputs.splits import as_plan
from jsig.verbs.withholding import rate_for

SIZES = (1, 2, 3, 5, 10, 20)
_LARGEST, _STAND_INS, _LEAST_CORRELATION = 200, 3, 0.7
_PENALTIES = (0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001, 0.00001)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Panel(Tabular):
    """Panels of several sizes, each validated with its selection inside the folds.

    Attributes:
        results: Each size's `CrossValidation`.
        size: The smallest that is no worse than the best: within one standard error of their
            paired difference.
        reported: The result to report and to save with `signature()`. The size is picked anew in
            each of its folds, unless it was given.
        comparison: Of the sizes, if there are several. Its `best` is `size`.
        stable: The features that `jsig.stable` keeps on all patients, with at most one false
            discovery expected, the steadiest first. It may be empty.
    """

    results: dict[int, CrossValidation]
    size: int
    reported: CrossValidation
    comparison: Comparison | None
    stable: list[Any]
    _fit: Callable[[int], Signature]
    _ranks: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """The metrics, a row for each size."""
        rows = pd.concat([result.to_frame() for result in self.results.values()])
        return rows.set_axis(pd.Index(list(self.results), name="size"))

    def signature(self, size: int | None = None) -> Signature:
        """The panel of `size`, by default the chosen one, fitted on all patients. Save this."""
        if (size := self.size if size is None else size) not in self.results:
            raise ValueError(f"The size must be one of {listed(self.results, 30)}, not {size!r}.")
        return self._fit(size)

    def members(self, size: int | None = None) -> pd.DataFrame:
        """The signature's weights, and for each feature how firm its place is.

        `frequency` is the share of folds whose panel had it. `stand_ins` are up to three features
        outside the panel whose rank correlation with it is 0.7 or more, either way.
        """
        signature = self.signature(size)
        table, result = signature.weights, self.results[self.size if size is None else size]
        barred = (own.exclude for own in signature.learner.walk() if isinstance(own, Strongest))
        others = self._ranks.drop(columns=[*table.index, *next(barred)])
        alike = others.T @ self._ranks[table.index] / len(others)

        def stand_ins(correlations: pd.Series) -> dict[Any, float]:
            strong = correlations.abs()[lambda own: own >= _LEAST_CORRELATION].nlargest(_STAND_INS)
            return correlations[strong.index].astype(float).round(2).to_dict()

        table["frequency"] = _frequencies(result, signature)
        table["stand_ins"] = pd.Series(
            {name: stand_ins(alike[name]) for name in alike}, dtype=object
        )
        return beside(table, signature.annotation)

    def formula(self, size: int | None = None) -> str:
        """The signature's score in plain text."""
        return formula(self.signature(size))

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON."""
        sizes = {}
        for size, result in self.results.items():
            members = self.members(size)[["frequency", "stand_ins"]].rename(index=str)
            told = {"features": members.index.tolist(), "members": members.to_dict("index")}
            sizes[str(size)] = result.to_dict() | told | {"p_value": None}
        whole = {"sizes": sizes, "size": self.size, "stable": list(map(str, self.stable))}
        if self.comparison is not None:
            whole["winner"] = self.comparison.to_dict()["winner"]
        return whole | {"formula": self._formula, "plan": repr(self.results[self.size].plan)}

    @property
    def _formula(self) -> str | None:
        with contextlib.suppress(ValueError):  # after a step that is not linear
            return formula(self.signature(), in_full=False)
        return None

    def _members_in_words(self) -> pd.DataFrame:
        table = self.members().drop(columns="importance").rename(columns={"stand_ins": "stand-ins"})
        spelled = [
            ", ".join(f"{name} ({r})" for name, r in own.items()) for own in table["stand-ins"]
        ]
        return table.assign(**{"stand-ins": spelled}).iloc[
            :, : len(self.signature().weights.columns) + 2
        ]

    @property
    def _aims_at_specificity(self) -> bool:
        return isinstance(self.reported.learner, AtSpecificity)

    def _findings(self) -> dict[str, str]:
        rows, shown = {"size": str(self.size)}, self.comparison and self.comparison.metric
        if (compared := self.comparison) is not None:
            how = "with the size picked anew in every fold"
            if self.reported is self.results[self.size]:
                how = "if this size was fixed before the table was seen"
            name = compared._metric.label
            rows["to report"] = f"{name} {compared._corrected_in_words()}  {how}"
        if self._aims_at_specificity:
            for metric, *reached, _ in self.reported._figures.rows():
                if metric.name in ("sensitivity", "specificity") and metric.name != shown:
                    rows[metric.label] = f"{metric.shown(*reached)}  reached on held-out samples"
        stable = ", ".join(map(str, self.stable)) or "none stands out from chance"
        return rows | {"stable features": f"{stable}  (at most 1 false one expected)"}

    def _shown(self) -> dict[str, pd.DataFrame]:
        members = self._members_in_words().rename_axis("feature").reset_index()
        findings = pd.DataFrame(self._findings().items(), columns=["finding", ""])
        return {"": findings, "Each size": self.to_frame(), f"The panel of {self.size}": members}

    def __repr__(self) -> str:
        rows = [own._summary(lambda metric: metric.is_headline) for own in self.results.values()]
        table = pd.DataFrame(rows) if self.comparison is None else self.comparison._headline
        table = table.set_axis(pd.Index(list(self.results), name="size"))
        members = self._members_in_words()
        notes = dict.fromkeys(note for own in self.results.values() for note in own.notes)
        return describe(
            f"Panels of {cohort_in_words(self.results[self.size])}, chosen anew in every fold",
            self._findings(),
            (*notes, NOT_BIOMARKERS),
            as_text(table),
            f"The panel of {self.size}, fitted on all samples\n"
            + members.to_string(float_format="{:.3g}".format, index_names=False, max_colwidth=60),
            *filter(None, [self._formula]),
        )


@takes_cohort
def panel(
    cohort: Cohort,
    plan: Any = None,
    *,
    sizes: Sequence[int] = SIZES,
    size: int | None = None,
    include: Sequence[Any] = (),
    exclude: Sequence[Any] = (),
    steps: Any = (),
    selector: Learner | Step | None = None,
    metric: str | None = None,
    specificity: float | None = None,
    false_alarms: float | None = None,
    key: Any = None,
) -> Panel:
    """Performance against the number of features, and the smallest panel that will do.

    In every fold `jsig.strongest` picks the features, and a ridge regression weights them. Its
    penalty is tuned on inner folds, in which the features are picked anew.

    Args:
        cohort: With a matrix or `spectra.source`. Other arguments are those of `cross_validate`.
        sizes: How many features, up to 200. Sizes that `include` or `x` rule out move to the
            nearest that is possible.
        size: The size to keep, if it is fixed beforehand. By default it is picked, which takes
            about five more fits a fold for each size.
        include: Features that every panel must have. They count towards its size.
        exclude: Features that none may have.
        steps: What goes before the selection, such as `jsig.log()`. With a step that reads the
            whole sample, such as `log_cpm`, the signature needs every feature.
        selector: As for `strongest`; by default `jsig.lasso()`.
        metric: What to judge sizes by, as for `compare`; given `specificity`, the sensitivity.
        specificity: Set the threshold for this specificity, as `at_specificity` does.
    """
    cohort.require_one_layer("panel")
    steps = cohort.completed([steps] if isinstance(steps, Step | Chain) else steps)
    x = cohort.x_for(Chain(*steps, Ridge()))
    table = x.transform(x.fit(np.arange(len(x.samples)))) if is_source(x) else x
    if is_source(x) and (len(include) or len(exclude)):
        raise ValueError(
            "Each fold learns its own features, so this panel needs a matrix. Make one with "
            "spectra.transform or `jsig features`."
        )
    matrix, plan = as_matrix(table), as_plan(cohort.plan(plan))
    is_light, selector = selector is None, selector or Lasso()
    metric = metric_to_pick_by(cohort, metric, specificity)
    named = Strongest(selector, _LARGEST, include=include, exclude=exclude)
    room = max(matrix.values.shape[1] - len(named.exclude), 1)

    def feasible(size: Any) -> int:
        return min(max(whole_number(size, "Each size", 1, _LARGEST), len(named.include)), room)

    if size is not None and size < len(named.include):
        raise ValueError(f"{len(named.include)} features must be in, so the size cannot be {size}.")
    fixed = [] if size is None else [feasible(size)]
    if not (possible := sorted({*map(feasible, np.ravel(sizes)), *fixed})):
        raise ValueError("sizes needs one or more numbers of features.")

    def learner(size: int) -> Learner:
        # The size is a leaf, so all sizes share one program and one path of the selector.
        model = Chain(
            named.replace(k=size, max_k=possible[-1]), Ridge(Grid(_PENALTIES), relative=True)
        )
        whole = Chain(*steps, Tune(model, KFold(5), criterion="log_loss"))
        return whole if specificity is None else AtSpecificity(whole, specificity)

    @functools.cache
    def fitted(size: int) -> Signature:
        return signature_of(
            learner(size), cohort, key, false_alarms, is_light=is_light, known=known
        )

    require_host("panel", selector, key, cohort)
    learners = list(map(learner, possible))
    # A checkpoint has a folder for each size.
    together = [[own] for own in learners] if current_settings().checkpoint else [learners]
    first, *_ = experiments = [
        Experiment.with_variants("panel", own, cohort, key) for own in together
    ]
    first.require_plan(plan)
    names = (
        table.columns if is_source(x) else first.cohort.names.feature_index(matrix.values.shape[1])
    )
    barred = _Without(tuple(np.flatnonzero(names.isin(named.exclude)).tolist()))
    stably = Chain(*steps, barred, Stable(selector), InOrder())
    rate, known = rate_for(first.learner, cohort.x, false_alarms), first.fitted
    start_fitting(stably, cohort, key, is_light=is_light)  # compiled while the rest is traced
    found = (own for one in experiments for own in validated_on_host(one, plan, rate))
    results = dict(zip(possible, found, strict=True))
    by_name = {str(size): result for size, result in results.items()}
    if fixed or len(possible) == 1:
        chosen = (fixed or possible)[0]
        compared = Comparison(by_name, metric, str(chosen), results[chosen])
    else:
        rule = functools.partial(_smallest_as_good, metric)
        chosen = int((compared := Comparison.of(by_name, metric, experiments, rule)).best)
    ranks = pd.DataFrame(matrix.values, columns=names).rank()
    ranks = ((ranks - ranks.mean()) / ranks.std(ddof=0)).fillna(0).astype(np.float32)
    stable = signature_of(stably, cohort, key, is_light=is_light).weights.index
    reported, comparison = (
        compared.reported or results[chosen],
        compared if len(results) > 1 else None,
    )
    return Panel(results, chosen, reported, comparison, stable.tolist(), fitted, ranks)


class _Without(FixedStep):
    """Bars columns from the selection, once the steps that read them have done so."""

    positions: tuple[int, ...] = static()

    missing_values: ClassVar[Literal["passed on"]] = "passed on"

    def transform(self, params: None, features: Features) -> Features:
        return features.masked(jnp.asarray(~np.isin(np.arange(features.width), self.positions)))


def _frequencies(result: CrossValidation, signature: Signature) -> Any:
    shares, members = result.selection_frequency, signature.weights.index
    if (feature_map := signature.feature_map) is None:
        return shares[members]
    # Each fold puts a peak at a slightly different place.
    by_column = shares.groupby(feature_map.columns_like(shares.index)).sum().clip(upper=1)
    return by_column.reindex(signature.features.get_indexer(members), fill_value=0).to_numpy()


def _smallest_as_good(metric: str, results: Sequence[CrossValidation]) -> int:
    best = best_by(metric, results)
    bar, inflation = results[best]._figures.measure(metric), results[best]._figures._inflation

    def is_as_good(result: CrossValidation) -> bool:
        lead, standard_error = gain(bar, result._figures.measure(metric), inflation)
        return lead <= standard_error

    return next((at for at, result in enumerate(results) if is_as_good(result)), best)
