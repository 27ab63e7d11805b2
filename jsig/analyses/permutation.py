"""Whether a learner does better than chance."""

import dataclasses
import math
from typing import Any

import numpy as np

from jsig.analyses.refitting import Refitting, whole_number
from jsig.analyses.shuffling import Criterion, Procedure, permuted_loss
from jsig.combinators.inner import as_good_as, require_inner_plan
from jsig.core.contracts import Learner
from jsig.core.plans import TEN_FOLDS, Plan
from jsig.engine import batches, outer
from jsig.outcomes.exchange import Exchange
from jsig.results.summaries import describe
from jsig.results.wording import counted, warn
from jsig.verbs.inputs.limits import MOST_PERMUTATIONS

_LEVEL = 0.05


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PermutationTest:
    """A cross-validated figure, beside the same figure under permuted labels.

    Attributes:
        p_value: (b + 1) / (B + 1), where b of the B permutations did at least as well.
        observed: The criterion under the true labels.
        null: The criterion under each permutation.
        criterion: "error", "balanced_error" or "auc".
        scheme: How labels were permuted, in words.
        notes: Anything that qualifies the figures.
    """

    p_value: float
    observed: float
    null: np.ndarray
    criterion: str
    scheme: str
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The outcome, ready for JSON."""
        named = {
            name: getattr(self, name) for name in ("p_value", "criterion", "observed", "scheme")
        }
        null = {"permutations": len(self.null), "null_mean": float(self.null.mean())}
        return named | null | {"notes": list(self.notes)}

    def __repr__(self) -> str:
        is_least = self.p_value * (len(self.null) + 1) < 1.5
        rows = {
            "p-value": f"{self.p_value:.3g}" + "  (the least that this many can give)" * is_least,
            self.criterion: f"{self.observed:.3f}",
            "when permuted": f"mean {self.null.mean():.3f}, "
            f"from {self.null.min():.3f} to {self.null.max():.3f}",
            "labels were": self.scheme,
        }
        title = f"Permutation test with {counted(len(self.null), 'permutation')}"
        return describe(title, rows, self.notes)


def permutation_test(
    learner: Learner,
    x: Any,
    y: Any,
    plan: Any = TEN_FOLDS,
    *,
    permutations: int = 1000,
    criterion: str = "error",
    groups: Any = None,
    batch: Any = None,
    positive: Any = None,
    key: Any = None,
) -> PermutationTest:
    """Repeat the whole cross-validation, folds, selection and tuning too, on permuted labels.

    With B permutations, of which b do at least as well as the true labels,
    p = (b + 1) / (B + 1). Replicates move together. A patient with several labels has them
    swapped among their own samples, and patients with one label are permuted among themselves.
    Labels stay within their `batch`; if that leaves nothing to permute, the test is refused.

    Args:
        permutations: B. The least p-value is 1 / (B + 1).
        criterion: "error", "balanced_error" or "auc". The last two have more power where the
            classes differ much in size. The other arguments are those of `cross_validate`.
    """
    permutations = whole_number(permutations, "permutations", 1, MOST_PERMUTATIONS)
    experiment = Refitting.of(
        "permutation_test", learner, x, y, key, groups=groups, batch=batch, positive=positive
    )
    outcome = experiment.cohort.data.outcome
    known = [name for name, own in outcome.criteria.items() if not own.needs_scale]
    if criterion not in known:
        raise ValueError(f"criterion must be one of {', '.join(known)}, not {criterion!r}.")
    if isinstance(plan, Plan):
        require_inner_plan(plan, criterion, "permutation_test")
    exchange = outcome.exchange(experiment.cohort.data)
    require_movable(exchange)
    _note_limits(experiment, exchange)

    procedure = _procedure(experiment, plan, exchange, criterion)
    loss, problems = batches.run(permuted_loss, procedure, np.arange(permutations + 1), "permuting")
    experiment.note_problems(problems)
    as_good = int(as_good_as(loss[1:], loss[0]).sum())
    loss = loss.astype(float)
    figures = 1 - loss if outcome.criterion(criterion).compares_pairs else loss
    return PermutationTest(
        p_value=(as_good + 1) / (permutations + 1),
        observed=float(figures[0]),
        null=figures[1:],
        criterion=criterion,
        scheme=_scheme(experiment, exchange),
        notes=experiment.notes,
    )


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


def _procedure(experiment: Refitting, plan: Any, exchange: Exchange, criterion: str) -> Procedure:
    folds, features = experiment.folds(plan), None
    if not isinstance(plan, Plan):
        experiment.note(
            "The given splits were kept under every labeling. If they were stratified by the true "
            "labels, the p-value is somewhat too low: prefer jsig.kfold."
        )
    elif experiment.source is None:
        return Procedure(experiment.shared(), exchange, plan, None, Criterion(criterion))
    else:
        # Features are learned once for each fold, so the folds must not depend on the labels.
        data = experiment.cohort.data.without_features()
        folds, _ = outer.drawing(plan, dataclasses.replace(data, y=0 * data.y), experiment.key)()
        experiment.check_training_sets(*folds.flat())
        experiment.note(
            "Folds were drawn without regard to the labels, so that their features serve every "
            "labeling. The observed figure may therefore differ from cross-validation's."
        )
    train, test = folds.flat()
    if criterion == "auc" and not any(len(set(experiment.cohort.data.y[t])) > 1 for t in test):
        raise ValueError("No fold holds two classes, so there is no AUC. Use another criterion.")
    _, features = experiment.learn_features(np.asarray(train[test.any(axis=1)]))
    return Procedure(experiment.shared(), exchange, folds, features, Criterion(criterion))


def _scheme(experiment: Refitting, exchange: Exchange) -> str:
    """Only patients whose labels can move are counted."""
    data = experiment.cohort.data
    groups = np.arange(len(data.y)) if data.groups is None else data.groups
    labels_of = np.bincount(np.unique(np.stack([groups, data.y]), axis=1)[0])
    can_move = exchange.is_mixed()[exchange.block[exchange.unit_of_row]]
    labels_of = labels_of[np.unique(groups[can_move])]
    paired, single = int((labels_of > 1).sum()), int((labels_of == 1).sum())
    moves = [f"swapped within each of {counted(paired, 'paired patient')}"] * (paired > 0)
    moves += [f"permuted among {counted(single, 'patient')}"] * (single > 0)
    return " and ".join(moves) + ("" if data.batch is None else ", always within a batch")
