"""A learner or a signature as a classifier, a regressor or a survival estimator."""

import os
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from jsig.core.contracts import Learner
from jsig.io.signatures import load
from jsig.outcomes.observed import MeasuredValues
from jsig.results.signature import Signature, require_one_signature
from jsig.sklearn.base import Estimator, as_survival, as_values
from jsig.verbs.prediction import predict, predict_proba


class _Predictor(Estimator):
    def __init__(self, learner: Learner | str, random_state: Any) -> None:
        self.learner = learner
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        batch: Any = None,
        **options: Any,
    ) -> Self:
        """Fit on all rows. The keywords are those of `jsig.fit`, matched by position."""
        self._fit(*self._training(X, y), sample_weight, groups=groups, batch=batch, **options)
        return self

    def _training(self, X: Any, y: Any) -> tuple[np.ndarray, Any]:
        raise NotImplementedError

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        """Each row's class, value or risk score. The keywords are those of `jsig.predict`."""
        return self._applied(predict, X, **options)


class Classifier(ClassifierMixin, _Predictor):
    """A jsig learner with scikit-learn's interface, for its pipelines and its tools.

    It computes in float64, as scikit-learn does, whatever JAX's setting; on a TPU, in float32.
    Each new shape of X is compiled anew, so `jsig.cross_validate` is far faster than
    `cross_val_score` on this.

    Args:
        learner: A learner, or the name of a recipe. Its settings are nested parameters, such as
            `learner__penalty` or, in a chain, `learner__top_k__k`.
        random_state: Seeds whatever is random.

    Attributes:
        signature_: The fitted `Signature`, for its weights and for `jsig.save`.
        classes_: The labels, in the order of `predict_proba`'s columns.
    """

    def __init__(self, learner: Learner | str = "dlda", *, random_state: Any = 0) -> None:
        super().__init__(learner, random_state)

    def _training(self, X: Any, y: Any) -> tuple[np.ndarray, Any]:
        X, y = self._checked(X, y)
        check_classification_targets(y)
        return X, y

    def _fit(self, X: np.ndarray, y: Any, sample_weight: Any, **given: Any) -> None:
        super()._fit(X, y, sample_weight, **given)
        self.classes_ = np.array(self.signature_.classes, y.dtype)

    def predict_proba(self, X: Any, **options: Any) -> np.ndarray:
        """Class probabilities, a column for each of `classes_`."""
        return self._applied(predict_proba, X, **options)

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        """The class that each row is called. The keywords are those of `jsig.predict`."""
        calls = super().predict(X, **options)
        # A signature of spectra gives NaN for one that is unknown.
        return calls if (calls != calls).any() else calls.astype(self.classes_.dtype)


class Regressor(RegressorMixin, _Predictor):
    """As `Classifier`, for a measured value."""

    def __init__(self, learner: Learner | str = "ridge", *, random_state: Any = 0) -> None:
        super().__init__(learner, random_state)

    def _training(self, X: Any, y: Any) -> tuple[np.ndarray, Any]:
        X, y = self._checked(X, as_values(y), y_numeric=True)
        return X, MeasuredValues(y)


class SurvivalEstimator(_Predictor):
    """As `Classifier`, for survival. As in scikit-survival, a higher prediction is a higher risk.

    `y` is scikit-survival's structured array, a DataFrame with the columns `time` and `event`, or
    `jsig.survival`.
    """

    def __init__(self, learner: Learner | str = "ridge", *, random_state: Any = 0) -> None:
        super().__init__(learner, random_state)

    def _training(self, X: Any, y: Any) -> tuple[np.ndarray, Any]:
        X, _ = self._checked(X, y if y is None else np.zeros(len(y := as_survival(y))))
        return X, y

    def predict_survival(self, X: Any, times: Any, **options: Any) -> np.ndarray:
        """The chance of no event up to each of `times`, a column for each."""
        return self._applied(predict_proba, X, times=times, **options)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance. A pair counts by the product of its weights."""
        time, event = map(np.asarray, as_survival(y).columns())
        risk, has_event = self.predict(X), event == 1
        weight = np.ones(len(time)) if sample_weight is None else np.asarray(sample_weight)
        first = time[has_event, None]
        pairs = (
            ((time > first) | ((time == first) & (event == 0))) * weight * weight[has_event, None]
        )
        if not pairs.any():
            raise ValueError("No patient outlived another's event, so there is no concordance.")
        return float((pairs * (1 + np.sign(risk[has_event, None] - risk))).sum() / 2 / pairs.sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def from_signature(
    signature: Signature | str | os.PathLike[str],
) -> Classifier | Regressor | SurvivalEstimator:
    """A signature, or its file, as a fitted estimator for its outcome.

    It predicts as `jsig.predict` does: a DataFrame's features are matched by name, and its
    covariates may be further columns. scikit-learn's `clone` gives the unfitted learner, so wrap it
    in `FrozenEstimator` to keep it as it is.
    """
    signature = load(signature) if isinstance(signature, str | os.PathLike) else signature
    require_one_signature(signature, "from_signature")
    kinds: Any = {"classes": Classifier, "continuous": Regressor, "survival": SurvivalEstimator}
    estimator = kinds[signature.outcome](signature.learner)
    estimator.signature_, estimator._was_given = signature, True
    estimator.n_features_in_ = len(signature.features)
    if all(isinstance(name, str) for name in signature.features):
        estimator.feature_names_in_ = signature.features.to_numpy(object)
    if signature.classes:
        estimator.classes_ = np.array(signature.classes)
    return estimator
