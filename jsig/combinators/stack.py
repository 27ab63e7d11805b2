"""A learner on each layer of measurements, combined on held-out scores."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jsig.combinators.blending import Blend, blended
from jsig.combinators.chain import named_apart
from jsig.combinators.conformal import Conformal
from jsig.combinators.inner import out_of_fold
from jsig.combinators.prevalidation import as_predictor, mean_of_repeats
from jsig.combinators.tune import free_axes
from jsig.core.component import static
from jsig.core.contracts import (
    EVERY_OUTCOME,
    Learner,
    Problem,
    Problems,
    Relevance,
    Summary,
    add_problems,
    require_learner,
)
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.plans import KFold, Plan, require_plan
from jsig.numerics.keys import side_key
from jsig.numerics.linalg import matmul, ratio

TOO_FEW_HAVE_IT = Problem(
    "a layer was left out, because too few training patients of each class, or with an event, "
    "have it",
    "note",
)
_FEWEST_PATIENTS = 3
# A fit's own training rows spread up to about this many times as far as held-out ones.
_MOST_OVERFITTING = 6.0
# The share of the range of training scores over which a score beyond it is still nearly linear.
_LEEWAY = 0.1
_FIVE_FOLDS = KFold(5)


class LayerParams(NamedTuple):
    fitted: Any
    mask: Bool[Array, " p"]
    limits: Float[Array, "2 rows"]  # of its scores in training
    centre: Float[Array, " rows"]
    factor: Float[Array, ""]  # 0 if the layer gives no score
    typical: Float[Array, " p"]  # of its `measured` values


class StackParams(NamedTuple):
    layers: tuple[LayerParams, ...]
    blend: Blend
    fewest: Bool[Array, " layers"]
    training_scores: Float[Array, " n"] | None
    problems: Problems


class Stack(Learner, name="stack"):
    """Fit a learner on each layer, and combine their held-out scores (Wolpert 1992).

    The verbs take layers as a dict of tables. Each learner sees the patients who have its layer.
    The outcome is regressed on their scores, with positive weights and beside any covariates, for
    every set of layers; a layer enters only if it lowers the deviance by 8. A patient is scored by
    the model for the layers that were measured, and having a layer says nothing by itself.

    A `tune` gives the scores of its own inner folds, so stacking tuned learners takes no further
    fits. Steps that come before a stack in a `chain` move into every layer.

    Args:
        learners: One learner for all layers, or a dict with one for each.
        plan: The inner folds of a learner that has none of its own.
    """

    learners: tuple[Learner, ...]
    plan: Plan
    layers: tuple[str, ...] | None = static(default=None)
    # How many columns each layer has. The verbs fill it in; without it, all are one layer.
    widths: tuple[int, ...] | None = static(default=None, repr=False)

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME
    takes_in_steps: ClassVar[bool] = True
    has_gradient: ClassVar[bool] = False

    def __init__(self, learners: Learner | Mapping[str, Learner], plan: Plan = _FIVE_FOLDS) -> None:
        each = dict(learners) if isinstance(learners, Mapping) else {}
        given = tuple(require_learner(own, "stack") for own in each.values() or [learners])
        for part in (part for own in given for part in own.walk()):
            if isinstance(part, Stack | Conformal) or (
                isinstance(part, Learner) and part.has_decision_rule()
            ):
                raise ValueError(
                    "A stack, a cut-off or prediction sets go around a stack, not in it."
                )
        if axes := [axis for own in given for axis in free_axes(own)]:
            raise ValueError(f"{axes[0].name} is a grid. Put the tune for it inside the stack.")
        layers = tuple(map(str, each)) or None
        vars(self).update(
            learners=given, plan=require_plan(plan, "stack"), layers=layers, widths=None
        )

    def arguments(self) -> list[str]:
        plan = [] if self.plan == _FIVE_FOLDS else [f"plan={self.plan!r}"]
        if len(set(self.learners)) == 1:
            return [repr(self.learners[0]), *plan]
        entries = "".join(
            f"\n{name!r}: {own!r},"
            for name, own in zip(self.layers or (), self.learners, strict=True)
        )
        return ["{" + entries.replace("\n", "\n    ") + "\n}", *plan]

    def _with_steps(self, chained: Callable[[Learner], Learner]) -> Learner:
        return self.replace(learners=tuple(map(chained, self.learners)))

    def takes_covariates(self) -> bool:
        return True

    def gives_margins(self) -> bool:
        return False

    def is_calibrated(self) -> bool:
        return True

    def needs_order(self) -> bool:
        return False  # each layer sorts its own

    @property
    def spans(self) -> list[slice]:
        edges = [0, *itertools.accumulate(self.widths)] if self.widths else [0, None]
        return [slice(*ends) for ends in itertools.pairwise(edges)]

    def presence(self, features: Features) -> Bool[Array, "layers n"]:
        """A row lacks a layer if all of it is missing, or masked."""
        seen = ~jnp.isnan(features.values) & features.mask
        return jnp.stack([seen[:, span].any(axis=1) for span in self.spans])

    def _parts(self, features: Features, masks: Sequence[Array] | None = None) -> list[Features]:
        """Rows that lack a layer become copies of one that has it, and will get no weight."""
        parts = []
        for at, span in enumerate(self.spans):
            values, scale, offset, mask = (jnp.asarray(own)[..., span] for own in features[:4])
            seen = ~jnp.isnan(values)
            mask, has = mask & seen.any(axis=0) if masks is None else masks[at], seen.any(axis=1)
            values = jnp.where(has[:, None], values, values[has.argmax()])
            parts.append(Features(jnp.where(mask & has.any(), values, 1), scale, offset, mask))
        return parts

    def _each(
        self, params: StackParams, features: Features
    ) -> list[tuple[Learner, LayerParams, Features]]:
        parts = self._parts(features, [own.mask for own in params.layers])
        return list(zip(self.learners, params.layers, parts, strict=True))

    def fit(self, data: TrainingSet, key: Array) -> StackParams:
        return self._fit_with_scores(data, key)[0]

    def _fit_with_scores(self, data: TrainingSet, key: Array) -> tuple[StackParams, Array]:
        presence, covariates = self.presence(data.features), data.features.covariates
        each = zip(self.learners, self._parts(data.features), presence, strict=True)
        layers, final, held_out, tested, problems = zip(
            *(self._fit_layer(*own, data.with_covariates(None), key) for own in each), strict=True
        )
        indices, has = jnp.stack(held_out), jnp.stack(tested)
        blend, fewest, of_blend = blended(indices, has, data)
        training = None
        if data.outcome.reads_training_scores:
            training = jnp.where(
                data.weight > 0, blend.scores(indices, has, covariates)[:, 0], jnp.nan
            )
        params = StackParams(layers, blend, fewest, training, add_problems([*problems, of_blend]))
        return params, blend.scores(jnp.stack(final), presence, covariates)

    def _fit_layer(
        self, learner: Learner, features: Features, has: Array, data: TrainingSet, key: Array
    ) -> tuple[LayerParams, Array, Array, Array, Problems]:
        """Also its standardized scores, final and held out, and the rows that have the latter."""
        is_enough = _is_enough(data.reweighted(has))
        # Too few would make a fit fail. One on all rows does not, and is thrown away.
        data = data.with_features(features.cached(order=learner.needs_order()))
        data = data.reweighted(has | ~is_enough)
        of_folds: Problems = {}
        if (found := learner._fit_with_held_out(data, key)) is None:

            def trial(fold: TrainingSet, key: Array) -> tuple[Array, Problems, Any]:
                params, scores = learner._fit_with_scores(fold, key)
                return scores[None], learner.problems(params), (params, scores)

            # The final fit takes its turn after the folds, so that the learner is compiled once.
            inner, fold, of_folds, (fitted, final) = out_of_fold(
                trial, 1, self.plan, data, side_key(key, 2), key, most_lanes=1
            )
            found = fitted, final, inner[0], fold
        fitted, final, held_out, fold = found
        final, held_out = as_predictor(final), mean_of_repeats(as_predictor(held_out), fold)
        tested = (fold >= 0).any(axis=0)
        share = ratio(tested * data.weight, (tested * data.weight).sum())

        def moments(scores: Array) -> tuple[Array, Array]:
            centre = matmul(share, scores := jnp.where(tested[:, None], scores, 0))
            return centre, jnp.sqrt(matmul(share, (scores - centre) ** 2).mean())

        seen = jnp.where(tested[:, None], final, final[tested.argmax()])
        limits = jnp.stack([seen.min(axis=0), seen.max(axis=0)])
        (centre, spread), (level, reach) = moments(_reined(held_out, limits)), moments(final)
        # A constant score, less its centre, would only tell who has the layer.
        is_used = is_enough & (reach > 64 * jnp.finfo(reach.dtype).eps * jnp.abs(level).max())
        factor = is_used * ratio(1.0, jnp.maximum(spread, reach / _MOST_OVERFITTING))
        measured = jnp.where(tested[:, None], learner.measured(fitted, data.features), 0)
        problems = add_problems([of_folds, learner.problems(fitted)])
        problems = {
            own: count * is_enough for own, count in problems.items() if not own.only_if_chosen
        }
        params = LayerParams(fitted, features.mask, limits, centre, factor, matmul(share, measured))
        indices = _index(params, final), _index(params, held_out)
        return params, *indices, tested & is_used, problems | {TOO_FEW_HAVE_IT: ~is_enough}

    def scores(self, params: StackParams, features: Features) -> Array:
        indices = [
            _index(own, as_predictor(learner.scores(own.fitted, part)))
            for learner, own, part in self._each(params, features)
        ]
        return params.blend.scores(jnp.stack(indices), self.presence(features), features.covariates)

    def measured(self, params: StackParams, features: Features) -> Array:
        """A row that lacks a layer is typical there."""
        each = zip(self._each(params, features), self.presence(features), strict=True)
        return _side_by_side(
            [
                jnp.where(has[:, None], learner.measured(own.fitted, part), own.typical)
                for (learner, own, part), has in each
            ],
            features.width,
        )

    def relevance(self, params: StackParams, features: Features) -> Relevance:
        """For a patient who has every layer. The features of the others are needed for the rest."""
        found = []
        for (learner, own, part), weight in zip(
            self._each(params, features), params.blend.weights[-1], strict=True
        ):
            used, needed, importance, slopes = learner.relevance(own.fitted, part).rescaled(
                weight * own.factor
            )
            importance *= ratio(weight, jnp.sqrt((importance**2).sum()))
            found.append(
                Relevance(used & (weight > 0), needed & (own.factor > 0), importance, slopes)
            )
        return Relevance._make(
            None if any(own is None for own in parts) else _side_by_side(parts, features.width)
            for parts in zip(*found, strict=True)
        )

    def summary(self, params: StackParams) -> Summary:
        weights, _, effect = jax.tree.map(lambda part: part[-1], params.blend)
        return Summary(
            covariate_slopes=effect and effect.slopes,
            held_out_scores=params.training_scores,
            layers=jnp.stack([weights, params.fewest]),
        )

    def choices(self, params: StackParams) -> dict[str, Array]:
        each = zip(self.layers or ["all"], self.learners, params.layers, strict=True)
        return named_apart(
            [
                (f"{layer}:{name}", value)
                for layer, learner, own in each
                for name, value in learner.choices(own.fitted).items()
            ]
        )

    def described(
        self, params: StackParams, features: Sequence[str], classes: Sequence[str]
    ) -> list[str]:
        each = list(
            zip(self.layers or ["all"], params.blend.weights[-1], params.fewest, strict=True)
        )
        weights = ", ".join(f"{name} {weight:.2g}" for name, weight, _ in each)
        fewest = ", ".join(name for name, _, is_in in each if is_in) or "none"
        return [
            f"Weights, per standard deviation of each layer's score: {weights}",
            f"The fewest layers that will do: {fewest}",
        ]


def _reined(predictor: Array, limits: Array) -> Array:
    """One wild value in one layer must not outvote the others. The order of patients is kept."""
    excess = predictor - (inside := predictor.clip(*limits))
    leeway = _LEEWAY * (limits[1] - limits[0])
    return inside + jnp.sign(excess) * leeway * jnp.log1p(ratio(jnp.abs(excess), leeway))


def _index(layer: LayerParams, predictor: Array) -> Array:
    predictor = _reined(predictor, layer.limits)
    return jnp.where(layer.factor > 0, (predictor - layer.centre) * layer.factor, 0)


def _is_enough(data: TrainingSet) -> Array:
    members = jnp.zeros((len(data.weight), data.outcome.n_strata), bool)
    members = members.at[data.first_rows()].max(data.stratum_weights().T > 0)
    counts = data.outcome.limiting_counts(members.sum(axis=0))
    return (counts >= _FEWEST_PATIENTS).sum() >= min(2, len(counts))


def _side_by_side(parts: Sequence[Array], width: int) -> Array:
    whole = jnp.concatenate(parts, axis=-1)
    return jnp.pad(whole, [*[(0, 0)] * (whole.ndim - 1), (0, width - whole.shape[-1])])


def stack_in(learner: Learner) -> Stack | None:
    """The one that the verbs have told the layers."""
    return next((own for own in learner.walk() if isinstance(own, Stack) and own.widths), None)


def without_layers(
    learner: Learner, params: Any, features: Features
) -> Float[Array, "kinds sets n scores"] | None:
    """Scores from all layers, from each alone, without each, and from the fewest that will do.

    The second kind, if there is a decision rule, are the scores behind the probabilities.
    """
    if (stack := stack_in(learner)) is None or (told := learner.summary(params).layers) is None:
        return None
    alone = jnp.eye(len(stack.learners), dtype=bool)
    sets = jnp.vstack([alone.any(axis=0), alone, ~alone, told[1] > 0])
    masks = _side_by_side([jnp.repeat(sets, np.array(stack.widths), axis=1)], features.width)

    # The layers' own scores do not depend on the mask, and so are computed once.
    def by_mask(hook: Callable[..., Array]) -> Array:
        return jax.vmap(lambda mask: hook(params, features.masked(mask)))(masks)

    hooks = [learner.scores, *[learner.probability_scores] * learner.has_decision_rule()]
    return jnp.stack([by_mask(hook) for hook in hooks])
