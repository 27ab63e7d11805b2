"""Whether a learner does better than chance."""

import dataclasses
import math
from typing import Any

import numpy as np
import pandas as pd

from jsig.analyses.refitting import Refitting, whole_number
from jsig.analyses.shuffling import Criterion, Procedure, permuted_loss
from jsig.combinators.inner import as_good_as, require_inner_plan
from jsig.core.contracts import Learner
from jsig.core.plans import Plan
from jsig.engine import batches, outer
from jsig.learners.clinical import Clinical
from jsig.outcomes import Classes, known_metrics
from jsig.outcomes.exchange import Exchange
from jsig.outcomes.survival_curves import require_risk_groups
from jsig.results.summaries import describe
from jsig.text.limits import MOST_PERMUTATIONS
from jsig.text.notebook import Tabular
from jsig.text.wording import counted, warn
from jsig.verbs.cohort import Cohort, takes_cohort

_LEVEL = 0.05


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PermutationTest(Tabular):
    """A cross-validated figure, beside the same figure under permuted labels.

    Attributes:
        p_value: (b + 1) / (B + 1), where b of the B permutations did at least as well.
        observed: The criterion under the true labels.
        null: The criterion under each permutation.
        criterion: The name of the figure.
        scheme: How labels were permuted, in words.
        notes: Anything that qualifies the figures.
        log_rank: For survival, the same test of the risk groups' log-rank z.
        keeps_covariates: Whether covariates moved with the outcome. The test is then of what the
            features add to them.
        effect_p_value: That of the score's hazard or odds ratio, adjusted for any covariates, by
            its score test. It is the more powerful test of what the features add.
    """

    p_value: float
    observed: float
    null: np.ndarray
    criterion: str
    scheme: str
    notes: tuple[str, ...]
    log_rank: "PermutationTest | None" = None
    keeps_covariates: bool = False
    effect_p_value: float | None = None

    @property
    def label(self) -> str:
        return known_metrics()[self.criterion].label

    def to_dict(self) -> dict[str, Any]:
        """The outcome, ready for JSON."""
        named = {
            name: getattr(self, name)
            for name in ("p_value", "effect_p_value", "criterion", "observed", "scheme")
        }
        null = {"permutations": len(self.null), "null_mean": float(self.null.mean())}
        if self.log_rank is not None:
            named["log_rank"] = self.log_rank.to_dict()
        return named | null | {"notes": list(self.notes)}

    def to_frame(self) -> pd.DataFrame:
        """The outcome as one row."""
        told = self.to_dict().items()
        return pd.DataFrame(
            [{name: own for name, own in told if name not in ("log_rank", "notes")}]
        )

    def __repr__(self) -> str:
        is_least = self.p_value * (len(self.null) + 1) < 1.5
        rows = {
            "p-value": f"{self.p_value:.3g}" + "  (the least that this many can give)" * is_least,
            self.label: f"{self.observed:.3f}",
            "when permuted": f"mean {self.null.mean():.3f}, "
            f"from {self.null.min():.3f} to {self.null.max():.3f}",
            "outcomes were": self.scheme,
        }
        if self.effect_p_value is not None:
            rows["adjusted effect" if self.keeps_covariates else "effect"] = (
                f"p = {self.effect_p_value:.3g}"
            )
        if (groups := self.log_rank) is not None:
            rows["risk groups"] = f"log-rank z {groups.observed:.2f}, p = {groups.p_value:.3g}"
        of_what = " of what the features add to the covariates," * self.keeps_covariates
        title = f"Permutation test{of_what} with {counted(len(self.null), 'permutation')}"
        return describe(title, rows, self.notes)


@takes_cohort
def permutation_test(
    learner: Learner,
    cohort: Cohort,
    plan: Any = None,
    *,
    permutations: int = 1000,
    criterion: str = "error",
    risk_groups: int = 2,
    key: Any = None,
) -> PermutationTest:
    """Repeat the whole cross-validation, folds, selection and tuning too, on permuted labels.

    With B permutations, of which b do at least as well as the true labels,
    p = (b + 1) / (B + 1). Replicates move together. A patient with several labels has them
    swapped among their own samples, and patients with one label are permuted among themselves.
    Several values or times of a patient also move whole, among patients who have as many.
    Labels stay within their `batch`; if that leaves nothing to permute, the test is refused.

    Covariates move with the outcome and keep their link to it, so the test is then of what the
    features add to them (Höfling and Tibshirani 2008). If the covariates alone do as well, p is 1.

    Args:
        permutations: B. The least p-value is 1 / (B + 1).
        criterion: "error" is the outcome's main measure. For classes also "balanced_error" or
            "auc", which have more power where the classes differ much in size.
        risk_groups: For survival, how many the `log_rank` test compares. The other arguments are
            those of `cross_validate`.
    """
    permutations = whole_number(permutations, "permutations", 1, MOST_PERMUTATIONS)
    experiment = Refitting.of("permutation_test", learner, cohort, key)
    plan, judged = cohort.plan(plan), _criterion(experiment, criterion, risk_groups)
    if isinstance(plan, Plan):
        require_inner_plan(plan, judged.kind, "permutation_test")
    data, of_rows = experiment.cohort.data, judged.moves != "classes"
    exchange = Exchange.of(data, of_rows=of_rows)
    require_movable(Exchange.of(data) if data.outcome.strata_are_labels else exchange)
    _note_limits(experiment, exchange)

    procedure, numbers = _procedure(experiment, plan, exchange, judged), np.arange(permutations + 1)
    (loss, z, association), problems = batches.run(permuted_loss, procedure, numbers, "permuting")
    experiment.note_problems(problems)
    keeps_covariates = judged.moves == "outcomes and covariates"
    scheme = _scheme(experiment, exchange) + ", along with the covariates" * keeps_covariates

    def test(name: str, loss: Any, figures: np.ndarray, **rest: Any) -> PermutationTest:
        p_value = (int(as_good_as(loss[1:], loss[0]).sum()) + 1) / (permutations + 1)
        found = p_value, float(figures[0]), figures[1:], name, scheme, experiment.notes
        return PermutationTest(*found, keeps_covariates=keeps_covariates, **rest)

    figures = data.outcome.criterion(judged.kind).scale.shown(loss.astype(float))
    log_rank = None if z is None else test("log_rank", -z, z.astype(float))
    found = test(
        judged.kind, loss, figures, log_rank=log_rank, effect_p_value=_share_as_high(association)
    )
    if (alone := experiment.clinical()) is None:
        return found
    # Features that echo the covariates do less harm than noise does, and that is no gain.
    shared = outer.Shared(alone.learner, alone.cohort.data, alone.key)
    unmoved = Procedure(shared, exchange, procedure.plan, None, judged)
    (bar, *_), _ = batches.run(permuted_loss, unmoved, numbers[:1], "fitting the covariates")
    return dataclasses.replace(found, p_value=1.0) if as_good_as(bar[0], loss[0]) else found


def _share_as_high(statistics: np.ndarray | None) -> float | None:
    """The first is the observed one. A checkpoint of an earlier release leaves them unknown."""
    if statistics is None or np.isnan(statistics).any():
        return None
    return float((statistics >= statistics[0] - 1e-6 * np.abs(statistics).max()).mean())


def _criterion(experiment: Refitting, name: str, risk_groups: int) -> Criterion:
    outcome, names = experiment.cohort.data.outcome, experiment.cohort.names
    known = [own for own in outcome.comparable() if own in outcome.criteria]
    if name not in (*known, "error"):
        raise ValueError(f"criterion must be one of {', '.join(known)}, not {name!r}.")
    moves = "classes" if outcome.strata_are_labels else "outcomes"
    if names.covariates and not isinstance(experiment.learner, Clinical):
        moves = "outcomes and covariates"
    count = len(require_risk_groups(risk_groups)) if "horizon" in outcome.options else 0
    return Criterion(outcome.metric(name).name, moves=moves, risk_groups=count)


def require_movable(exchange: Exchange) -> None:
    if not exchange.is_mixed().any():
        raise ValueError(
            "The batch fixes the label: no batch holds samples of two classes whose labels could "
            "change places, so there is nothing to permute. These data cannot tell an effect of "
            "the class from an effect of the batch. That takes both classes in the same batch."
        )


def _note_limits(experiment: Refitting, exchange: Exchange) -> None:
    table = exchange.table()
    if fixed := int(table[~exchange.is_mixed()].sum()):
        experiment.note(
            f"{fixed} of {table.sum()} labels never move, as there is no other label that they "
            "may change places with."
        )
    if exchange.log_labelings() < -math.log(_LEVEL) - 1e-9:
        note = (
            f"The design allows only {math.exp(exchange.log_labelings()):.0f} labelings, too few "
            f"for the p-value to be reliably below {_LEVEL}."
        )
        warn(note)
        experiment.note(note)


def _procedure(
    experiment: Refitting, plan: Any, exchange: Exchange, criterion: Criterion
) -> Procedure:
    folds, features = experiment.folds(plan), None
    if criterion.moves == "outcomes and covariates" and experiment.source is None:
        return Procedure(experiment.shared(), exchange, folds, None, criterion)
    if not isinstance(plan, Plan):
        experiment.note(
            "The given splits were kept under every labeling. If they were stratified by the true "
            "labels, the p-value is somewhat too low: prefer jsig.kfold."
        )
    elif experiment.source is None:
        return Procedure(experiment.shared(), exchange, plan, None, criterion)
    else:
        # Features are learned once for each fold, so the folds must not depend on the labels.
        data = experiment.cohort.data.without_features()
        blank: Any = np.zeros(experiment.samples, np.int32)
        outcome = data.outcome if data.outcome.strata_are_labels else Classes(1)
        data = dataclasses.replace(data, y=blank, outcome=outcome)
        folds, _ = outer.drawing(plan, data, experiment.key)()
        experiment.check_training_sets(*folds.flat())
        experiment.note(
            "Folds were drawn without regard to the labels, so that their features serve every "
            "labeling. The observed figure may therefore differ from cross-validation's."
        )
    train, test = folds.flat()
    y = experiment.cohort.data.y
    if criterion.kind == "auc" and not any(len(set(y[rows])) > 1 for rows in test):
        raise ValueError("No fold holds two classes, so there is no AUC. Use another criterion.")
    _, features = experiment.learn_features(np.asarray(train[test.any(axis=1)]))
    return Procedure(experiment.shared(), exchange, folds, features, criterion)


def _scheme(experiment: Refitting, exchange: Exchange) -> str:
    """Only patients whose labels can move are counted."""
    data = experiment.cohort.data
    live, units = data.weight > 0, exchange.unit_of_row
    groups = np.arange(len(live)) if data.groups is None else data.groups
    labels_of = np.bincount(np.unique(np.stack([groups, units])[:, live], axis=1)[0])
    can_move = exchange.is_mixed()[exchange.block[units]] & live
    labels_of = labels_of[np.unique(groups[can_move])]
    unit = experiment.cohort.names.unit
    paired, single = int((labels_of > 1).sum()), int((labels_of == 1).sum())
    moves = [f"swapped within each of {counted(paired, f'paired {unit}')}"] * (paired > 0)
    moves += [f"moved whole among {unit}s with as many"] * (exchange.family is not None)
    moves += [f"permuted among {counted(single, unit)}"] * (single > 0)
    return " and ".join(moves) + ("" if data.batch is None else ", always within a batch")
