"""Steps followed by a classifier, as one learner."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import jax
from jaxtyping import Array

from jsig.core.component import Grid
from jsig.core.contracts import EVERY_OUTCOME, Learner, Problems, Relevance, Step, add_problems
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.wrappers import Wrapper


class ChainParams(NamedTuple):
    parts: tuple[Any, ...]
    rejected: Problems


class Chain(Wrapper, name="chain"):
    """Apply steps in order, then a classifier. Each part is fitted on the training rows alone.

    A chain inside a chain is spliced in, so a chain of steps alone can be reused as a prefix.

    >>> import jsig
    >>> jsig.chain(jsig.log(), jsig.top_k("t", k=30), jsig.dlda())
    jsig.chain(jsig.log(base=2.0), jsig.top_k('t', k=30), jsig.dlda())
    """

    parts: tuple[Any, ...]

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def __init__(self, *parts: Step | Learner) -> None:
        flat = [p for part in parts for p in (part.parts if isinstance(part, Chain) else [part])]
        if not flat:
            raise ValueError("A chain needs at least one part.")
        for position, part in enumerate(flat, 1):
            if not isinstance(part, Step | Learner):
                hint = f" Call it: {part.name}()." if hasattr(part, "name") else ""
                raise TypeError(f"A chain takes steps and a classifier, not {part!r}.{hint}")
            if isinstance(part, Learner) and position < len(flat):
                raise TypeError(f"{part.name} is a classifier, so it must come last in its chain.")
        *steps, last = flat
        if steps and isinstance(last, Learner) and last.takes_in_steps:

            def chained(inner: Learner) -> Learner:
                whole = Chain(*steps, inner)
                return whole if len(whole.parts) > 1 else whole.parts[0]

            flat = [last._with_steps(chained)]
        vars(self)["parts"] = tuple(flat)

    def arguments(self) -> list[str]:
        return [repr(part) for part in self.parts]

    def fit(self, data: TrainingSet, key: Array) -> ChainParams:
        params, data, rejected = fit_steps(self.parts[:-1], data, key)
        return ChainParams((*params, self.parts[-1].fit(data, key)), rejected)

    def fit_and_score(self, data: TrainingSet, key: Array) -> tuple[Array, Problems]:
        *steps, last = self.parts
        params, data, rejected = fit_steps(steps, data, key)
        scores, problems = last.fit_and_score(data, key)
        of_steps = (step.problems(own) for step, own in zip(steps, params, strict=True))
        return scores, add_problems([rejected, *of_steps, problems])

    def _fit_with_scores(self, data: TrainingSet, key: Array) -> tuple[ChainParams, Array]:
        return self._after_steps(self.parts[-1]._fit_with_scores, data, key)

    def _draft(self, data: TrainingSet, key: Array) -> tuple[ChainParams, Array]:
        return self._after_steps(self.parts[-1]._draft, data, key)

    def _fit_with_held_out(
        self, data: TrainingSet, key: Array
    ) -> tuple[Any, Array, Array, Array] | None:
        *steps, last = self.parts
        if any(step.uses_labels for step in steps):  # they saw the rows that `last` holds out
            return None
        params, data, rejected = fit_steps(steps, data, key)
        if (found := last._fit_with_held_out(data, key)) is None:
            return None
        fitted, scores, held_out, fold = found
        return ChainParams((*params, fitted), rejected), scores, held_out, fold

    def _after_steps(
        self, fit_last: Callable[..., tuple[Any, Array]], data: TrainingSet, key: Array
    ) -> tuple[ChainParams, Array]:
        params, data, rejected = fit_steps(self.parts[:-1], data, key)
        last, scores = fit_last(data, key)
        return ChainParams((*params, last), rejected), scores

    def _inputs(self, params: ChainParams, features: Features) -> list[Features]:
        """What each part receives."""
        inputs = [features]
        for step, fitted in zip(self.parts[:-1], params.parts[:-1], strict=True):
            inputs.append(step.transform(fitted, inputs[-1]).beside(features.covariates))
        return inputs

    def passed_in(self, params: ChainParams, features: Features) -> Features:
        return self._inputs(params, features)[-1]

    def ask_inner(self, params: ChainParams, question: Callable[[Learner, Any], Any]) -> Any:
        return question(self.parts[-1], params.parts[-1])

    def measured(self, params: ChainParams, features: Features) -> Array:
        *steps, last = self.parts
        for step, fitted in zip(steps, params.parts, strict=False):
            if step.uses_labels or not (step.fixed or step.missing_values != "refused"):
                return features.dense()
            following = step.transform(fitted, features)
            if following.width != features.width:
                return features.dense()
            features = following
        return last.measured(params.parts[-1], features)

    def gives_margins(self) -> bool:
        *steps, last = self.parts
        if not any(step.uses_labels for step in steps):
            return last.gives_margins()
        # A `tune` scales scores by its own folds, which gene selection before it would bias.
        inside = (part for part in last.walk() if isinstance(part, Learner))
        return any(part.gives_margins() or vars(part).get("calibrate") for part in inside)

    def is_calibrated(self) -> bool:
        return self.parts[-1].is_calibrated() and not self.gives_margins()

    def relevance(self, params: ChainParams, features: Features) -> Relevance:
        *steps, last = zip(self.parts, params.parts, self._inputs(params, features), strict=True)
        relevance = last[0].relevance(*last[1:])
        for step, fitted, received in reversed(steps):
            relevance = step.trace_back(fitted, received, relevance)
        return relevance

    def described(
        self, params: ChainParams, features: Sequence[str], classes: Sequence[str]
    ) -> list[str]:
        for step, fitted in zip(self.parts[:-1], params.parts[:-1], strict=True):
            features = step.output_names(fitted, features)
        return super().described(params, features, classes)

    def problems(self, params: ChainParams) -> Problems:
        fitted = zip(self.parts, params.parts, strict=True)
        return add_problems([params.rejected, *(part.problems(own) for part, own in fitted)])

    def choices(self, params: ChainParams) -> dict[str, Array]:
        fitted = zip(self.parts, params.parts, strict=True)
        return named_apart([item for part, own in fitted for item in part.choices(own).items()])

    def pipelines(self) -> list[tuple[Step, ...]]:
        return [self.parts[:-1] + inner for inner in self.parts[-1].pipelines()]


def fit_steps(
    steps: Sequence[Step], data: TrainingSet, key: Array
) -> tuple[list[Any], TrainingSet, Problems]:
    """Fit and apply steps in turn. Also flags training cells that a step rejects."""
    params: list[Any] = []
    rejected = []
    for position, step in enumerate(steps):
        training_cells = (data.weight > 0)[:, None] & data.features.mask
        found = step.rejected(data.features).items()
        rejected.append({problem: (cells & training_cells).any() for problem, cells in found})
        # Counted from the end, so that running the fixed steps apart changes no key.
        params.append(step.fit(data, jax.random.fold_in(key, 2**30 + len(steps) - position)))
        data = data.with_features(step.transform(params[-1], data.features))
    return params, data, add_problems(rejected)


def split_fixed(learner: Learner) -> tuple[tuple[Step, ...], Learner]:
    """The leading steps that are the same in every fold, and the learner that remains."""
    if isinstance(learner, Chain):
        fixed = leading_fixed(learner.parts[:-1])
        if len(fixed) < len(learner.parts) - 1:
            return fixed, learner.replace(parts=learner.parts[len(fixed) :])
        more, rest = split_fixed(learner.parts[-1])
        return fixed + more, rest
    if isinstance(learner, Wrapper) and "learner" in vars(learner):
        fixed, rest = split_fixed(vars(learner)["learner"])
        return fixed, learner.replace(learner=rest)
    return (), learner


def rejoined(learner: Learner, params: Any, data: TrainingSet, key: Array) -> Any:
    """The parameters of `learner`, from those of what `split_fixed` leaves of it.

    None if that changed the inside of a wrapper, whose parameters also count its problems.
    """
    if not isinstance(learner, Chain):
        forms = map(jax.tree.structure, (learner, split_fixed(learner)[1]))
        return params if len(set(forms)) == 1 else None
    own, data, rejected = fit_steps(leading_fixed(learner.parts[:-1]), data, key)
    if len(own) == len(learner.parts) - 1:
        if (last := rejoined(learner.parts[-1], params, data, key)) is None:
            return None
        params = ChainParams((last,), {})
    return ChainParams((*own, *params.parts), add_problems([rejected, params.rejected]))


def leading_fixed(steps: Sequence[Step]) -> tuple[Step, ...]:
    """The steps before the first that learns or is tuned."""
    for position, step in enumerate(steps):
        if not step.fixed or any(isinstance(node, Grid) for node in step.walk()):
            return tuple(steps[:position])
    return tuple(steps)


def named_apart(items: Sequence[tuple[str, Array]]) -> dict[str, Array]:
    """A dict that keeps repeated names apart as `name`, `name#2` and so on."""
    named: dict[str, Array] = {}
    for name, value in items:
        unique, copy = name, 1
        while unique in named:
            copy += 1
            unique = f"{name}#{copy}"
        named[unique] = value
    return named
