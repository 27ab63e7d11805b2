"""What all the estimators share."""

import contextlib
from typing import Any, ClassVar, Self

import jax
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from jsig.core.contracts import Learner
from jsig.numerics.batching import platform
from jsig.outcomes.observed import MeasuredValues, Observed, SurvivalTimes
from jsig.recipes import recipe
from jsig.results.signature import Signature
from jsig.sklearn.parameters import settings_of, with_settings
from jsig.verbs.fitting import fit
from jsig.verbs.inputs.annotated import as_table, is_anndata
from jsig.verbs.inputs.checks import imputes


class Estimator(BaseEstimator):
    random_state: Any
    signature_: Signature
    _holder: ClassVar[str] = "learner"  # the parameter that holds jsig's part
    _was_given = False  # its signature, which then matches features by name

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also the settings inside, as in `learner__top_k__k`."""
        inside: dict[str, Any] = {}
        with contextlib.suppress(ValueError):  # it is for `fit` to refuse an unknown recipe
            inside = settings_of(self._held()) if deep else {}
        own = super().get_params(False)
        return own | {f"{self._holder}__{name}": value for name, value in inside.items()}

    def set_params(self, **params: Any) -> Self:
        """The end of an inner setting's name will do if it is unique, as in `learner__k`."""
        prefix = f"{self._holder}__"
        inside = {
            name.removeprefix(prefix): params.pop(name)
            for name in list(params)
            if name.startswith(prefix)
        }
        super().set_params(**params)
        if inside:
            setattr(self, self._holder, with_settings(self._held(), inside))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = imputes(self._learner())
        return tags

    def _held(self) -> Any:
        held = getattr(self, self._holder)
        return recipe(held) if isinstance(held, str) else held

    def _learner(self) -> Learner:
        return self._held()

    def _checked(self, X: Any, *y: Any, **options: Any) -> Any:
        finite = "allow-nan" if imputes(self._learner()) else True
        X = as_table(X) if is_anndata(X) else X
        return validate_data(self, X, *y, dtype=np.float64, ensure_all_finite=finite, **options)

    def _fit(self, X: np.ndarray, y: Any, sample_weight: Any, **given: Any) -> None:
        if sample_weight is not None:
            if "weight" in given:
                raise TypeError("Give the weights once, as sample_weight.")
            given["weight"] = check_array(
                sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight"
            )
            if not given["weight"].any():
                raise ValueError("Every sample_weight is zero.")
        by_position = {name: _without_ids(own) for name, own in given.items()}
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        names = getattr(self, "feature_names_in_", None)
        x = X if names is None else pd.DataFrame(X, columns=names)
        self._was_given = False
        with self._precision():
            # As NumPy's arrays, which keep their precision when they are copied outside this block.
            self.signature_ = jax.device_get(fit(self._learner(), x, y, key=seed, **by_position))

    def _applied(self, verb: Any, X: Any, **options: Any) -> np.ndarray:
        check_is_fitted(self)
        if not self._was_given:
            X = self._checked(X, reset=False)
            options = {name: _without_ids(own) for name, own in options.items()}
        elif (names := list(self.signature_.covariates)) and options.get("covariates") is None:
            options["covariates"] = (
                X[names] if set(names) <= set(getattr(X, "columns", ())) else None
            )
        with self._precision():
            return np.asarray(verb(self.signature_, X, **options))

    def _precision(self) -> Any:
        return contextlib.nullcontext() if self._was_given else jax.enable_x64(platform() != "tpu")


def _without_ids(values: Any) -> Any:
    if isinstance(values, pd.DataFrame):
        return values.reset_index(drop=True)
    return np.asarray(values) if isinstance(values, pd.Series | list) else values


def is_survival(y: Any) -> bool:
    has_fields = getattr(getattr(y, "dtype", None), "names", None) is not None
    has_columns = {"time", "event"} <= set(
        getattr(y, "columns", ()) if isinstance(y, pd.DataFrame) else ()
    )
    return has_fields or has_columns or isinstance(y, SurvivalTimes)


def as_survival(y: Any) -> SurvivalTimes:
    """From scikit-survival's records of event and time, a table with those, or `jsig.survival`."""
    if not is_survival(y):
        raise ValueError(
            "y must be survival: jsig.survival(time, event), a DataFrame with the columns time and "
            "event, or scikit-survival's structured array."
        )
    table = y.to_frame() if isinstance(y, Observed) else pd.DataFrame(y)
    if not {"time", "event"} <= set(table):
        kinds = [kind.kind for kind in table.dtypes]
        if len(kinds) != 2 or kinds.count("b") != 1:
            raise ValueError("y must have two fields: the event, as True or False, and the time.")
        table.columns = ["event" if kind == "b" else "time" for kind in kinds]
    return SurvivalTimes(table["time"].to_numpy(), table["event"].to_numpy())


def as_values(y: Any) -> Any:
    return np.asarray(y.columns()[0]) if isinstance(y, MeasuredValues) else y
