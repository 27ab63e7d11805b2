"""The user's own splits, as an outer plan."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jsig.core.plans import Folds, Plan
from jsig.numerics.batching import is_traced
from jsig.text.wording import counted, listed
from jsig.verbs.inputs.encoding import Encoded
from jsig.verbs.inputs.per_sample import per_sample


class Splits:
    """Your own outer folds: pairs of (training rows, test rows).

    Rows are positions, a boolean mask, or sample ids that are text. No row or group may be on
    both sides of a split; where jsig has found the patients itself, a tested patient's other
    rows are dropped from training. Consecutive splits with disjoint test rows form one repeat.
    A scikit-learn splitter may stand for the pairs, and is given the labels (or strata) and the
    groups.

    >>> import jsig
    >>> jsig.splits([([0, 1, 2, 3], [4, 5]), ([2, 3, 4, 5], [0, 1])])
    jsig.splits(<2 splits>)
    """

    def __init__(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        self._splitter: Any = pairs if hasattr(pairs, "get_n_splits") else None
        if self._splitter is not None:
            return
        try:
            self._pairs = [(train, test) for train, test in pairs]
        except (TypeError, ValueError):
            raise TypeError(
                "The plan must be jsig.kfold(10), jsig.holdout(), jsig.loo(), or a list of "
                f"(training rows, test rows) pairs, not {pairs!r}."
            ) from None
        if not self._pairs:
            raise ValueError("There are no splits. A generator of splits can be used only once.")

    def __repr__(self) -> str:
        if self._splitter is not None:
            return f"jsig.splits({self._splitter!r})"
        return f"jsig.splits(<{counted(len(self._pairs), 'split')}>)"

    def folds(self, cohort: Encoded) -> Folds:
        if self._splitter is not None:
            y, groups = cohort.strata, cohort.data.groups
            if cohort.groups_are_found and "Group" not in type(self._splitter).__name__:
                groups = None
            if is_traced((y, groups)):
                raise TypeError("A scikit-learn splitter cannot split labels under jit or vmap.")
            return Splits(self._splitter.split(np.zeros((len(y), 1)), y, groups)).folds(cohort)
        repeats: list[list[tuple[np.ndarray, np.ndarray]]] = []
        tested: Any = True
        for number, pair in enumerate(self._pairs, 1):
            train, test = (_row_counts(rows, cohort, number) for rows in pair)
            if cohort.groups_are_found:
                # The splits were made without knowing of these groups.
                found = np.asarray(cohort.data.groups)
                train = np.where(np.isin(found, found[test > 0]) & (test == 0), 0, train)
            _require_apart(train > 0, test > 0, cohort, number)
            if np.any(tested & (test > 0)):
                repeats.append([])
                tested = False
            repeats[-1].append((train, test))
            tested = tested | (test > 0)
        shape = (len(repeats), max(map(len, repeats)), 2, len(cohort.data.weight))
        packed: Any = np.zeros(shape, np.int32)
        for index, repeat in enumerate(repeats):
            # Padding trains like the first fold and tests nothing.
            packed[index, :, 0] = repeat[0][0]
            packed[index, : len(repeat)] = repeat
        if not is_traced(cohort.data.weight):
            packed *= cohort.data.weight > 0
        return Folds(packed[:, :, 0], packed[:, :, 1] > 0)


def _row_counts(given: Any, cohort: Encoded, number: int) -> np.ndarray:
    count, samples = len(cohort.data.weight), cohort.matrix.samples
    rows = np.asarray(given)
    if rows.dtype == bool:
        rows = np.flatnonzero(per_sample(given, cohort.matrix, f"The mask of split {number}"))
    if rows.ndim != 1 or rows.size == 0:
        raise ValueError(f"Each side of split {number} must be a list of one or more rows.")
    positions = rows
    if rows.dtype.kind not in "iu":
        positions = np.full(len(rows), -1) if samples is None else samples.get_indexer(rows)
    outside = (positions < 0) | (positions >= count)
    if outside.any():
        raise ValueError(
            f"Split {number} names rows that x lacks: {listed(rows[outside].tolist())}."
        )
    return np.bincount(positions, minlength=count)


def _require_apart(train: np.ndarray, test: np.ndarray, cohort: Encoded, number: int) -> None:
    groups, both, what = cohort.data.groups, train & test, ""
    if not both.any() and groups is not None and not is_traced(groups):
        both, what = test & np.isin(groups, groups[train]), "the group of "
    if both.any():
        raise ValueError(
            f"Split {number} has {what}{cohort.matrix.sample_name(int(both.argmax()))} on both "
            "sides. A patient must be wholly in the training rows or wholly in the test rows."
        )


def as_plan(plan: Any) -> Plan | Splits:
    return plan if isinstance(plan, Plan | Splits) else Splits(plan)
