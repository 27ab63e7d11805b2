"""Steps as a transformer."""

from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.multiclass import type_of_target

from jsig.combinators.chain import Chain
from jsig.core.contracts import EVERY_OUTCOME, Learner, Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.engine.compiling import Program
from jsig.outcomes.observed import MeasuredValues
from jsig.results.signature import Signature
from jsig.sklearn.base import Estimator, as_survival, as_values, is_survival
from jsig.steps.preprocessing.scaling import Standardize
from jsig.verbs.inputs.checks import require_values
from jsig.verbs.inputs.matrix import as_matrix


class _Output(Learner):
    """Ends the steps, so that they are fitted as any learner is. It keeps their mask."""

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def fit(self, data: TrainingSet, key: Array) -> tuple[Array, Array]:
        return data.features.mask, jnp.zeros(data.outcome.n_scores)

    def scores(self, params: tuple[Array, Array], features: Features) -> Array:
        return jnp.tile(params[1], (len(features.values), 1))


def _passed(chain: Chain, params: Any, values: Array) -> Array:
    return chain.passed_in(params, Features.of(values)).dense()


def _transformed(signature: Signature, X: np.ndarray) -> np.ndarray:
    require_values(signature.learner, matrix := as_matrix(X))
    values = Program(_passed, effort="brief")(signature.learner, signature.params, matrix.values)
    return np.asarray(values)[:, jax.device_get(signature.params.parts[-1][0])]


class Transformer(TransformerMixin, Estimator):
    """A jsig step, or a `chain` of steps, as a transformer. It gives the features that are kept.

    Fitted on all samples before cross-validation, a step that selects by `y` leaks. Put it in a
    `Pipeline`.

    Args:
        step: By default `standardize()`. Its settings are nested parameters, such as `step__k`.
        random_state: Seeds whatever is random.
    """

    _holder: ClassVar[str] = "step"

    def __init__(self, step: Step | Chain | None = None, *, random_state: Any = 0) -> None:
        self.step = step
        self.random_state = random_state

    def _held(self) -> Any:
        return Standardize() if self.step is None else self.step

    def _learner(self) -> Chain:
        return Chain(self._held(), _Output())

    @property
    def _needs_y(self) -> bool:
        return any(step.uses_labels for step in self._learner().parts[:-1])

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        batch: Any = None,
    ) -> Self:
        """`y` is survival as for `SurvivalEstimator`; a value if it has fractions or very many
        different numbers; or else classes."""
        if not self._needs_y:
            X = self._checked(X, ensure_min_samples=2)
            y = MeasuredValues(np.arange(len(X), dtype=float))
        elif is_survival(y):
            X, _ = self._checked(X, np.zeros(len(y := as_survival(y))))
        else:
            is_value = isinstance(y, MeasuredValues)
            X, y = self._checked(X, as_values(y))
            is_value = is_value or type_of_target(y, raise_unknown=True) == "continuous"
            is_value = is_value or (y.dtype.kind in "iuf" and len(set(y)) > max(10, len(y) / 4))
            y = MeasuredValues(y) if is_value else y
        self._fit(X, y, sample_weight, groups=groups, batch=batch)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The values of the features that the steps keep or make."""
        return self._applied(_transformed, X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of those."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        *fitted, (mask, _) = self.signature_.params.parts
        for step, params in zip(vars(self.signature_.learner)["parts"], fitted, strict=False):
            names = step.output_names(params, list(names))
        return np.array(names, object)[np.asarray(mask)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_y
        return tags
