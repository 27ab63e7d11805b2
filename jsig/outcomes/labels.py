"""A bare column as `y`: labels of any type, which become class codes."""

import dataclasses
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.numerics.batching import is_traced
from jsig.outcomes.classes import Classes
from jsig.outcomes.observed import Coded, Observed
from jsig.outcomes.positive import on_default_positive, positive_code
from jsig.text.clinical_columns import is_unknown, require_distinct
from jsig.text.wording import listed, plain

MOST_CLASSES, _FEW_CLASSES = 100, 5


@dataclasses.dataclass(frozen=True)
class Labels:
    """What `Observed` is for the other outcomes."""

    y: Any
    positive: Any
    n_classes: int | None

    outcome: ClassVar[type[Classes]] = Classes
    needs_all: ClassVar[bool] = True  # an empty label is refused, where an empty time is unknown

    def columns(self) -> list[Any]:
        return [self.y]

    def is_unknown(self, columns: list[Any], trained: Any) -> Any:
        if is_traced(labels := columns[0]) or labels.dtype.kind not in "OU":
            return np.zeros(len(labels), bool)
        return is_unknown(labels) & ~np.isin(labels, trained.classes if trained else ())

    def coded(self, columns: list[Any], is_known: Any, dtype: Any, trained: Any) -> Coded:
        classes = trained.classes if trained else _classes(columns[0], self.n_classes)
        names = {"classes": classes, "positive": positive_code(self.positive, classes)}
        is_decided = self.positive is None and trained is None and not is_traced(columns)
        return Coded(_codes(columns[0], classes), names, on_default_positive(classes) * is_decided)


def observed(y: Any, positive: Any = None, n_classes: int | None = None) -> Observed | Labels:
    if not isinstance(y, Observed):
        return Labels(y, positive, n_classes)
    if positive is not None or n_classes is not None:
        raise ValueError(f"A positive class and n_classes mean nothing for {y.outcome.in_words}.")
    return y


def _classes(labels: Any, n_classes: int | None) -> tuple[Any, ...]:
    if n_classes is not None and n_classes not in range(2, MOST_CLASSES + 1):
        raise ValueError(f"n_classes must be from 2 to {MOST_CLASSES}, not {n_classes!r}.")
    if is_traced(labels):
        if n_classes is None:
            raise TypeError(
                "Under jit or vmap, pass n_classes=, and labels from 0 to n_classes - 1. For a "
                "measurement, give jsig.continuous(y)."
            )
        return tuple(range(n_classes))
    classes = _sorted(labels)
    require_distinct(classes, "y")
    if len(classes) < 2:
        raise ValueError(
            f"There is only one class, {listed(classes)}. Classification needs two or more."
        )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes)} distinct values, past the limit of {MOST_CLASSES} classes. "
            "Is it a column of ids? For a measurement, give jsig.continuous(y) (--value)."
        )
    if len(classes) > max(len(labels) / 2, _FEW_CLASSES) and _has_fractions(classes):
        raise ValueError(
            f"y has {len(classes)} distinct values, such as {listed(classes, 3)}, which would each "
            "be a class. For a measurement, give jsig.continuous(y) (--value)."
        )
    if n_classes is None or n_classes == len(classes):
        return classes
    if not set(classes) <= set(range(n_classes)):
        raise ValueError(f"n_classes is {n_classes}, but the labels are {listed(classes, 20)}.")
    return tuple(range(n_classes))


def _has_fractions(classes: tuple[Any, ...]) -> bool:
    numbers = pd.to_numeric(pd.Series(classes, dtype=object), errors="coerce").astype(float)
    return bool((numbers % 1 > 0).any())


def traced_integers(values: Any, what: str) -> Any:
    if values.dtype.kind not in "biu":
        raise TypeError(f"Under jit or vmap, {what} must be integers, not {values.dtype}.")
    return values.astype(int)


def _sorted(labels: np.ndarray) -> tuple[Any, ...]:
    distinct = [plain(label) for label in pd.Index(labels, tupleize_cols=False).unique()]
    try:
        return tuple(sorted(distinct))
    except TypeError:
        return tuple(sorted(distinct, key=repr))


def _codes(labels: Any, classes: tuple[Any, ...]) -> Any:
    if is_traced(labels):
        return traced_integers(labels, "labels").astype(jnp.int32)
    code_of = {label: code for code, label in enumerate(classes)}
    given = [plain(label) for label in pd.Index(labels, tupleize_cols=False)]
    unknown = dict.fromkeys(label for label in given if label not in code_of)
    if unknown:
        raise ValueError(
            f"The labels {listed(unknown)} are not among the classes {listed(classes, 20)}."
        )
    return np.array([code_of[label] for label in given], np.int32)
