"""Any learner as a scikit-learn estimator. Needs the extra: `pip install "jsig[sklearn]"`."""

from typing import Any, Self

import jax
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from jsig.core.contracts import Learner
from jsig.numerics.batching import platform
from jsig.recipes import recipe
from jsig.verbs.fitting import fit
from jsig.verbs.inputs.checks import imputes
from jsig.verbs.prediction import predict, predict_proba

__all__ = ["Classifier"]


def _widest_floats() -> Any:
    return jax.enable_x64(platform() != "tpu")


class Classifier(ClassifierMixin, BaseEstimator):
    """A jsig learner with scikit-learn's interface, for its pipelines and its tools.

    It computes in float64, as scikit-learn does, whatever JAX's setting; on a TPU, in float32.
    Each new shape of X is compiled anew, so `jsig.cross_validate` is far faster than
    `cross_val_score` on this.

    Args:
        learner: A learner, or the name of a recipe.
        random_state: Seeds whatever is random.

    Attributes:
        signature_: The fitted `Signature`, for its weights and for `jsig.save`.
        classes_: The labels, in the order of `predict_proba`'s columns.
    """

    def __init__(self, learner: Learner | str = "dlda", *, random_state: Any = 0) -> None:
        self.learner = learner
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, *, weight: Any = None, groups: Any = None, batch: Any = None
    ) -> Self:
        """Fit on all rows. The keywords are those of `jsig.fit`, matched by position."""
        X, y = validate_data(self, X, y, **self._input_rules())
        check_classification_targets(y)
        given = {"weight": weight, "groups": groups, "batch": batch}
        per_row: Any = {name: np.asarray(own) for name, own in given.items() if own is not None}
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        with _widest_floats():
            self.signature_ = fit(self._learner(), self._named(X), y, key=seed, **per_row)
        self.classes_ = np.array(self.signature_.classes, y.dtype)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities, a column for each of `classes_`."""
        return self._applied(predict_proba, X)

    def predict(self, X: Any) -> np.ndarray:
        """The class that each row is called."""
        return self._applied(predict, X).astype(self.classes_.dtype)

    def _applied(self, verb: Any, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **self._input_rules())
        with _widest_floats():
            return np.asarray(verb(self.signature_, X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = imputes(self._learner())
        return tags

    def _learner(self) -> Learner:
        return recipe(self.learner) if isinstance(self.learner, str) else self.learner

    def _input_rules(self) -> dict[str, Any]:
        finite = "allow-nan" if imputes(self._learner()) else True
        return {"dtype": np.float64, "ensure_all_finite": finite}

    def _named(self, X: np.ndarray) -> Any:
        names = getattr(self, "feature_names_in_", None)
        return X if names is None else pd.DataFrame(X, columns=names)
