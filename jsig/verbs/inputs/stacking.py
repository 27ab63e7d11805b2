"""Telling a `stack` its layers, so that each layer's learner is checked against its own values."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from jsig.combinators.chain import Chain
from jsig.combinators.stack import Stack
from jsig.core.contracts import Learner
from jsig.learners.clinical import Clinical
from jsig.numerics.batching import is_traced
from jsig.text.wording import Decision, counted, listed
from jsig.verbs.inputs.encoding import Encoded
from jsig.verbs.inputs.layers import spans_of
from jsig.verbs.inputs.matrix import Matrix, as_matrix
from jsig.verbs.inputs.source import is_source, rows_of

Settle = Callable[..., tuple[Learner, tuple[str, ...]]]


def has_stack(learner: Learner) -> bool:
    return any(isinstance(part, Stack) for part in learner.walk())


def for_each_layer(
    learner: Learner, layers: tuple[str, ...], change: Callable[[str, Learner], Learner]
) -> Learner:
    """With a learner for each of `layers` in every stack. A bare learner becomes a stack."""

    def inside(part: Any) -> Any:
        if isinstance(part, Chain) and len(part.parts) > 1 and has_stack(part):
            raise ValueError(f"{part.parts[0].name} would mix the layers. Put it inside the stack.")
        if not isinstance(part, Stack):
            return part.map_children(inside)
        known = dict(zip(part.layers or (), part.learners, strict=False))
        if len(set(part.learners)) == 1:
            known = dict.fromkeys(layers, part.learners[0])
        if absent := [name for name in layers if name not in known]:
            raise ValueError(
                f"The stack has learners for {listed(known, 10)}, but not for {listed(absent)}."
            )
        return part.replace(
            learners=tuple(change(name, known[name]) for name in layers), layers=layers
        )

    if isinstance(learner, Clinical):
        return learner
    return inside(learner if has_stack(learner) else Stack(learner))


def of_layer(matrix: Matrix, name: str, span: slice) -> Matrix:
    """The rows that have the layer, under its own names for the features."""
    values, samples = matrix.values[:, span], matrix.samples
    features = (
        None if matrix.features is None else matrix.features[span].str.removeprefix(f"{name}:")
    )
    if is_traced(values):
        return Matrix(values, samples, features)
    has = ~np.isnan(values).all(axis=1)
    return Matrix(
        values[has], pd.RangeIndex(len(has))[has] if samples is None else samples[has], features
    )


def stacked(
    learner: Learner, cohort: Encoded, x: Any, settle: Settle
) -> tuple[Learner, tuple[str, ...]]:
    """`settle` is `suited`, which is given each layer in turn."""
    spans, values, notes = dict(spans_of(cohort.names.layers)), cohort.matrix, list[str]()

    def settled(name: str, own: Learner) -> Learner:
        is_table = not (is_source(x) and is_source(x.layers[name]))
        if is_source(x):
            matrix = as_matrix(x.layers[name]) if is_table else rows_of(x.layers[name])
        else:
            matrix = of_layer(values, name, spans[name])
        if not len(matrix.values):
            raise ValueError(f"No sample has a value in the layer {name}.")
        try:
            own, said = settle(
                own,
                dataclasses.replace(cohort, matrix=matrix),
                is_table=is_table,
                has_values=is_table,
            )
        except ValueError as error:
            raise ValueError(f"In the layer {name}: {error}") from None
        notes.extend(Decision(f"In {name}, {note[0].lower()}{note[1:]}") for note in said)
        return own

    def with_widths(part: Any) -> Any:
        widths = tuple(width for _, width in cohort.names.layers)
        return (
            part.replace(widths=widths)
            if isinstance(part, Stack)
            else part.map_children(with_widths)
        )

    whole = with_widths(for_each_layer(learner, tuple(spans), settled))
    if not is_traced(values.values) and (blank := np.isnan(values.values).all(axis=1)).any():
        raise ValueError(
            f"No layer has a value for {values.sample_name(int(blank.argmax()))}. Leave it out."
        )
    return whole, tuple(dict.fromkeys(notes))


def as_one_layer(learner: Any) -> Learner:
    """On one matrix, a stack has one layer."""
    if not isinstance(learner, Stack):
        return learner.map_children(as_one_layer) if has_stack(learner) else learner
    if len(set(learner.learners)) > 1:
        raise ValueError(
            f"The stack is for {counted(len(learner.learners), 'layer')}: give x as a dict of them."
        )
    return learner.replace(learners=learner.learners[:1], layers=None, widths=None)
