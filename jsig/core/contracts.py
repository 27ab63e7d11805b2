"""What a step and a learner must do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import Component
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.outcomes import OUTCOMES

EVERY_OUTCOME = tuple(OUTCOMES)
# The score of a class with no training row: its probability is 0, and differences stay finite.
IMPOSSIBLE = -1e30


class Problem(NamedTuple):
    """Something that can go wrong in a fit, with its remedy.

    Compiled code only counts the fits that had it. The verbs then raise an error, warn once, or
    add a note to their output; a decision is a note on what the fit chose to do. Under a trace an
    error turns the result into NaN.
    """

    message: str
    severity: Literal["error", "warning", "note", "decision"] = "warning"
    # True for a poor but valid model, such as an empty one: in an inner fold it simply loses.
    only_if_chosen: bool = False


Problems = dict[Problem, Array]


def add_problems(parts: Iterable[Problems]) -> Problems:
    total: Problems = {}
    for part in parts:
        for problem, count in part.items():
            total[problem] = total.get(problem, 0) + jnp.sum(count, dtype=jnp.int32)
    return total


def has_error(problems: Problems) -> Array:
    counts = [count for problem, count in problems.items() if problem.severity == "error"]
    return jnp.asarray(sum(jnp.sum(count) for count in counts) > 0)


class Relevance(NamedTuple):
    """What a fit makes of each of its input features.

    Attributes:
        used: The features that the classifier weights.
        needed: Those and the ones that a step reads on the way, as per-sample scaling does.
        importance: Non-negative and 0 where unused; comparable within one fit.
        coefficients: The slope of each class score, if the classifier is linear.
    """

    used: Bool[Array, " p"]
    needed: Bool[Array, " p"]
    importance: Float[Array, " p"]
    coefficients: Float[Array, "classes p"] | None = None

    @classmethod
    def of(
        cls, used: Array, importance: Array | None = None, coefficients: Array | None = None
    ) -> Relevance:
        weight = used.astype(float) if importance is None else jnp.where(used, importance, 0)
        return cls(used, used, weight, coefficients)

    def rescaled(self, factor: Array) -> Relevance:
        """With the coefficients, if there are any, multiplied by `factor`."""
        slopes = self.coefficients
        return self if slopes is None else self._replace(coefficients=slopes * factor)


class Summary(NamedTuple):
    """What a fit reports of itself, beyond its scores and the relevance of features.

    Attributes:
        diagnostics: Named scalars, such as an out-of-bag error.
        covariate_slopes: The slope of each score on each covariate, if they enter linearly.
        kept_samples: Each training row's coefficient, if the model is a sparse sum over those rows.
        held_out_scores: For survival, each training row's score out of bag or out of fold; NaN for
            a row that has none.
        layers: Of a `stack`, for each layer: its weight, and 1 if it is among the fewest that do.
    """

    diagnostics: dict[str, Array] = {}  # noqa: RUF012
    covariate_slopes: Float[Array, "scores q"] | None = None
    kept_samples: Float[Array, "tasks n"] | None = None
    held_out_scores: Float[Array, " n"] | None = None
    layers: Float[Array, "2 layers"] | None = None


class Trainable(Component):
    """What steps and learners share."""

    # Whether `fit` calls `Features.order`, which is then computed once for all folds.
    sorts: ClassVar[bool] = False
    # Which of "classes", "survival" and "continuous" it can learn.
    outcomes: ClassVar[tuple[str, ...]] = ("classes",)
    # Whether `jax.grad` goes through `fit`. If not, the verbs refuse it by name.
    has_gradient: ClassVar[bool] = True

    def serves(self, outcome: str) -> bool:
        """Whether this part can learn the outcome, whatever those inside it can."""
        return outcome in self.outcomes

    def needs_order(self) -> bool:
        return any(getattr(part, "sorts", False) for part in self.walk())

    def fit(self, data: TrainingSet, key: Array) -> Any:
        """Learn parameters, any pytree of arrays, from the rows of non-zero weight."""
        raise NotImplementedError(f"{type(self).__name__} must define fit(data, key).")

    def problems(self, params: Any) -> Problems:
        """A flag or a count for everything that may have gone wrong in the fit.

        By default, the field `problems` of the parameters, if they have one.
        """
        return getattr(params, "problems", {})

    def choices(self, params: Any) -> dict[str, Array]:
        """The settings that the fit chose for itself, as named scalars."""
        return {}


class Step(Trainable):
    """A transformation that is learned on training rows and applied to any row."""

    # Learns nothing and keeps the columns, so it may run once, before the folds.
    fixed: ClassVar[bool] = False
    # Whether `fit` reads the labels, so that inner folds drawn after this step are optimistic.
    uses_labels: ClassVar[bool] = True
    missing_values: ClassVar[Literal["refused", "passed on", "imputed"]] = "refused"

    def serves(self, outcome: str) -> bool:
        return not self.uses_labels or super().serves(outcome)

    def transform(self, params: Any, features: Features) -> Features:
        """Transform each row on its own."""
        raise NotImplementedError(f"{type(self).__name__} must define transform(params, features).")

    def trace_back(self, params: Any, features: Features, relevance: Relevance) -> Relevance:
        """Turn the relevance of this step's output into that of its input, `features`.

        The default suits a step that maps each column to itself.
        """
        return relevance

    def output_names(self, params: Any, names: Sequence[str]) -> Sequence[str]:
        """What to call the columns that `transform` gives, from the names of those it takes."""
        return names

    def rejected(self, features: Features) -> dict[Problem, Bool[Array, "n p"]]:
        """The input cells that this step cannot transform, and why."""
        return {}


class FixedStep(Step):
    """A step with nothing to learn."""

    fixed: ClassVar[bool] = True
    uses_labels: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> None:
        return None


class MaskStep(Step):
    """A step whose parameters are a mask of the features to keep."""

    def transform(self, params: Bool[Array, " p"], features: Features) -> Features:
        return features.masked(params)


class Learner(Trainable):
    """Everything that happens between a training set and a classifier."""

    # Whether steps chained before it move inside its field `learner`, and so into its folds.
    takes_in_steps: ClassVar[bool] = False
    # Whether its hazard or value is too extreme, since its slope saw the genes being chosen.
    gives_index: ClassVar[bool] = False
    # Whether its `_draft` scores only the rows of weight 0.
    _drafts_held_out_alone: ClassVar[bool] = False

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__(name)
        # As methods of their own, these would go unread.
        if parts := [
            own for own in (*Summary._fields, "training_scores") if callable(vars(cls).get(own))
        ]:
            raise TypeError(f"{cls.name} must give its {parts[0]} from summary(params).")

    def scores(self, params: Any, features: Features) -> Float[Array, "n classes"]:
        """Class scores of each row on its own. Unless margins, they softmax to probabilities.

        For the other outcomes there is one column: the log relative hazard, or the value.
        """
        raise NotImplementedError(f"{type(self).__name__} must define scores(params, features).")

    def has_decision_rule(self) -> bool:
        """Whether a cut-off or costs make the call, so that it need not be the likeliest class."""
        return any(inner.has_decision_rule() for inner in self._learners())

    def probability_scores(self, params: Any, features: Features) -> Float[Array, "n classes"]:
        """The scores before any decision rule. These give the probabilities; `scores` the call."""
        return self.scores(params, features)

    def is_calibrated(self) -> bool:
        """Whether the fit sets the scale of its probabilities on rows that it held out."""
        return False

    def takes_covariates(self) -> bool:
        """Whether `fit` uses `Features.covariates`. If not, the verbs add them by `calibrate`."""
        return False

    def fit_and_score(self, data: TrainingSet, key: Array) -> tuple[Array, Problems]:
        """Scores of every row of `data`, held out or not, and the fit's problems.

        Inner folds need no more, so a learner with a shortcut to these may take it here.
        """
        params, scores = self._fit_with_scores(data, key)
        return scores, self.problems(params)

    def _fit_with_scores(self, data: TrainingSet, key: Array) -> tuple[Any, Array]:
        """A learner whose fit comes by every row's scores anyway gives those."""
        params = self.fit(data, key)
        return params, self.scores(params, data.features)

    def _draft(self, data: TrainingSet, key: Array) -> tuple[Any, Array]:
        """The same for one of many candidates: matrices may be `Scattered`, until it has won."""
        return self._fit_with_scores(data, key)

    def _fit_with_held_out(
        self, data: TrainingSet, key: Array
    ) -> tuple[Any, Array, Array, Array] | None:
        """Also the scores and the folds of `out_of_fold`, if the fit comes by those anyway."""
        return None

    def _with_steps(self, chained: Callable[[Learner], Learner]) -> Learner:
        """If it `takes_in_steps`: itself, with `chained` applied to the learner inside."""
        return self.replace(learner=chained(vars(self)["learner"]))

    def gives_margins(self) -> bool:
        """Whether the scores order the classes rightly but have no probabilistic scale.

        A support vector machine or a boosted vote returns True, and does nothing else about
        probabilities. When they are wanted, the whole learner around it is refitted on inner
        folds to find one positive factor for the scores, which changes no label and no AUC.
        `tune` and `best_of` find it from the inner folds that they run anyway, and so give
        probabilities. Any other learner gives margins by default if one inside it does.
        """
        return any(inner.gives_margins() for inner in self._learners())

    def details(self, params: Any, features: Features) -> dict[str, Float[Array, " n"]]:
        """Whatever else the method says about each row, such as prediction strength."""
        return {}

    def measured(self, params: Any, features: Features) -> Float[Array, "n p"]:
        """The input's columns after the leading steps that only normalise them, such as a log."""
        return features.dense()

    def sets(self, params: Any, features: Features) -> Bool[Array, "n classes_plus_1"] | None:
        """If it answers with sets: which classes are in each row's, then whether it is unknown."""
        return None

    def _projected(self, params: Any, features: Features) -> Float[Array, "n 2"] | None:
        """If it projects samples, as PLS does: where each lies on its first two components."""
        return None

    def relevance(self, params: Any, features: Features) -> Relevance:
        """How the fit uses the features that it was trained on."""
        return Relevance.of(features.mask)

    def summary(self, params: Any) -> Summary:
        """What else the fit can report of itself."""
        return Summary()

    def described(self, params: Any, features: Sequence[str], classes: Sequence[str]) -> list[str]:
        """The fitted rule as lines of text, if a person can read it, as they can a tree."""
        return []

    def pipelines(self) -> list[tuple[Step, ...]]:
        """The steps that the input passes through, for each classifier inside."""
        return [steps for inner in self._learners() for steps in inner.pipelines()] or [()]

    def _learners(self) -> list[Learner]:
        return [child for child in self.children() if isinstance(child, Learner)]


def training_scores(learner: Learner, params: Any, features: Features) -> Float[Array, " n"]:
    """The training rows' scores, held out if the fit has such: they set a baseline hazard."""
    held_out = learner.summary(params).held_out_scores
    return learner.scores(params, features)[:, 0] if held_out is None else held_out


def require_learner(candidate: Any, where: str) -> Any:
    last = getattr(candidate, "parts", [candidate])[-1]
    if isinstance(last, Learner):
        return candidate
    if isinstance(last, Step):
        hint = "End the chain with a classifier, such as jsig.dlda()."
    elif isinstance(last, str):
        hint = f"For a ready one, use jsig.recipe({last!r})."
    elif isinstance(last, type) and issubclass(last, Component):
        hint = f"Call it: {last.name}()."
    else:
        hint = "Build one from jsig's steps and classifiers, or use jsig.recipe."
    raise TypeError(f"{where} needs a learner, not {candidate!r}. {hint}")
