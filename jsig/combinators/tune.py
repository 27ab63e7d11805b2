"""Choosing hyper-parameters by resampling inside the training rows."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.combinators.chain import named_apart
from jsig.combinators.inner import (
    CriterionSetting,
    as_good_as,
    can_batch_final_fit,
    held_out_losses,
    out_of_fold,
    require_inner_plan,
)
from jsig.combinators.platt import Resampling, ScoreMap
from jsig.combinators.prevalidation import needs_calibration, optimism_of, rescaling
from jsig.core.component import Component, Grid, nested, static
from jsig.core.contracts import EVERY_OUTCOME, Learner, Problems, add_problems, require_learner
from jsig.core.data import TrainingSet
from jsig.core.plans import KFold, Plan
from jsig.numerics.keys import side_key
from jsig.numerics.scattered import formed
from jsig.numerics.trees import nodes_of


class Axis(NamedTuple):
    name: str
    values: Any
    larger_is_simpler: bool


class TuneParams(NamedTuple):
    chosen: tuple[Array, ...]
    fitted: Any
    inner_loss: Float[Array, " *axes"]
    inner_problems: Problems
    score_map: ScoreMap | None = None  # for class scores or an index


class Tune(Resampling, name="tune"):
    """Choose among the grids in `learner` by resampling the training rows, then fit on them all.

    Cross-validating the result is nested cross-validation. Every combination of grid values is
    tried, and work that does not depend on a grid is done once for all its values. Ties go to
    the simpler model, judged by the grids in the order that they appear.

    Args:
        learner: A learner with one or more `grid`s.
        plan: How to resample: `kfold`, `holdout` or `loo`.
        criterion: "error" is the outcome's main measure: the error, the concordance or the RMSE.
            So is "auto", but where one class is at least twice the size of another it is the mean
            of the balanced error and 1 - AUC, which naming the largest class cannot win.
            "log_loss" is the deviance, as in cv.glmnet. Those may be named too: "concordance",
            "rmse", "deviance". For classes also "balanced_error", "auc" or a `jsig.expected_cost`.
        one_standard_error: Take the simplest model within one standard error of the best
            (Breiman et al. 1984). The standard error is that of the mean loss over patients.
        calibrate: Scale class scores so that, on the inner folds, the winner's mean confidence is
            its accuracy. That changes no call. False keeps the classifier's probabilities.
    """

    learner: Learner = nested(require_learner)
    plan: Plan = KFold(10)
    criterion: CriterionSetting = static(default="auto", kw_only=True)
    one_standard_error: bool = static(default=False, choices=(False, True), kw_only=True)
    calibrate: bool = static(default=True, choices=(False, True), kw_only=True)

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def __post_init__(self) -> None:
        super().__post_init__()
        require_inner_plan(self.plan, self.criterion, "tune")
        if not free_axes(self.learner):
            raise ValueError(
                "tune has nothing to choose: give a hyper-parameter a grid, "
                "as in jsig.top_k('t', k=jsig.grid(10, 30, 100))."
            )

    def is_calibrated(self) -> bool:
        return needs_calibration(self.learner, self.calibrate) or super().is_calibrated()

    def fit(self, data: TrainingSet, key: Array) -> TuneParams:
        return self._tuned(data, key)[0]

    def _fit_with_held_out(self, data: TrainingSet, key: Array) -> tuple[Any, Array, Array, Array]:
        params, held_out, fold = self._tuned(data, key)
        held_out = held_out if params.score_map is None else params.score_map.scores(held_out)
        scores = self.scores(params, data.features)
        return params, scores, held_out[..., : data.outcome.n_scores], fold

    def _tuned(self, data: TrainingSet, key: Array) -> tuple[TuneParams, Array, Array]:
        """With the winner's held-out scores, and each row's fold."""
        axes = free_axes(self.learner)
        grids = [jnp.asarray(axis.values) for axis in axes]
        shape = tuple(len(grid) for grid in grids)

        in_lane = can_batch_final_fit(self.learner, math.prod(shape), self.plan, data)
        is_partial = getattr(self.learner, "parts", [self.learner])[-1]._drafts_held_out_alone

        def trial(fold: TrainingSet, key: Array) -> tuple[Array, Problems, Any]:
            def candidate(*values: Array) -> tuple[Array, Problems, Any]:
                learner = bind(self.learner, values)
                if not (in_lane or is_partial):
                    return *learner.fit_and_score(fold, key), None
                params, scores = learner._draft(fold, key)
                return scores, learner.problems(params), (params, scores) if in_lane else None

            scores, *rest = _over_every_combination(candidate, grids)
            return scores.reshape(-1, *scores.shape[-2:]), *rest

        final_key = side_key(key, 1)
        scores, fold, problems, every_fit = out_of_fold(
            trial,
            math.prod(shape),
            self.plan,
            data,
            key,
            final_key if in_lane else None,
            criterion=self.criterion,
        )

        def rescaled(own: Array) -> Array:
            found = rescaling(self.learner, own, fold, data)
            return own if found is None else found[0].scores(own)

        needs_scale = data.outcome.criterion(self.criterion).needs_scale
        judged = jax.vmap(rescaled)(scores) if needs_scale else scores
        loss, standard_error, of_criterion = held_out_losses(judged, fold, self.criterion, data)
        complexity = _complexity(axes, grids)

        def simplest(bar: Array) -> Array:
            return jnp.where(as_good_as(loss, bar), complexity, len(loss)).argmin()

        best = simplest(loss.min())
        if self.one_standard_error:
            best = simplest(loss[best] + standard_error[best])
        position = jnp.unravel_index(best, shape)
        chosen = tuple(grid[index] for grid, index in zip(grids, position, strict=True))
        if in_lane:
            fitted, final = formed(jax.tree.map(lambda part: part[position], every_fit))
            if is_partial:
                final = bind(self.learner, chosen).scores(fitted, data.features)
        else:
            fitted, final = bind(self.learner, chosen)._fit_with_scores(data, final_key)
        # One factor for all the scores would shrink the covariates' part of them too.
        calibrate = self.calibrate and not (needs_scale and data.features.covariates is not None)
        optimism = optimism_of(self.criterion, len(loss), data)
        score_map, of_map = rescaling(
            self.learner, scores[best], fold, data, calibrate, optimism=optimism, final_scores=final
        ) or (None, {})
        problems = add_problems([problems, of_map, of_criterion])
        return (
            TuneParams(chosen, fitted, loss.reshape(shape), problems, score_map),
            scores[best],
            fold,
        )

    def winner(self, params: TuneParams) -> Learner:
        """The learner with the chosen values in place of its grids."""
        return bind(self.learner, params.chosen)

    def ask_inner(self, params: TuneParams, question: Callable[[Learner, Any], Any]) -> Any:
        return question(self.winner(params), params.fitted)

    def choices(self, params: TuneParams) -> dict[str, Array]:
        own = zip((axis.name for axis in free_axes(self.learner)), params.chosen, strict=True)
        return named_apart([*own, *super().choices(params).items()])


def free_axes(component: Component) -> list[Axis]:
    """The grids that no `tune` inside `component` owns, in the order that `bind` fills them."""
    if isinstance(component, Tune):
        return []
    axes = []
    for field in component.fields():
        value = getattr(component, field.name)
        if isinstance(value, Grid):
            larger = field.metadata.get("simpler") == "larger"
            axes.append(Axis(f"{component.name}.{field.name}", value.values, larger))
        elif "static" not in field.metadata:
            axes += [axis for node in nodes_of(Component, value) for axis in free_axes(node)]
    return axes


def bind(learner: Learner, values: Sequence[Any]) -> Learner:
    """Put one value in place of each free grid."""

    def fill(node: Component, remaining: Iterator[Any]) -> Any:
        if isinstance(node, Grid):
            return next(remaining)
        if isinstance(node, Tune):
            return node
        return node.map_children(lambda child: fill(child, remaining))

    return fill(learner, iter(values))


def _over_every_combination(function: Callable[..., Any], grids: Sequence[Array]) -> Any:
    """One `vmap` for each grid, so that JAX computes once whatever does not depend on it."""
    for mapped in reversed(range(len(grids))):
        function = jax.vmap(function, [0 if i == mapped else None for i in range(len(grids))])
    return function(*grids)


def _complexity(axes: Sequence[Axis], grids: Sequence[Array]) -> Array:
    """Each combination's place in the order from simplest to most complex."""
    ranks = [
        (grid > grid[:, None] if axis.larger_is_simpler else grid < grid[:, None]).sum(axis=1)
        for axis, grid in zip(axes, grids, strict=True)
    ]
    return functools.reduce(
        lambda major, minor: (major[:, None] * len(minor) + minor).ravel(), ranks
    )
