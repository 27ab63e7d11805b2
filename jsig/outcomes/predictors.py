"""What a fitted signature's scores say of new samples, for each kind of outcome."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import scipy

from jsig.numerics.batching import is_traced
from jsig.outcomes.figures import as_written
from jsig.outcomes.survival_curves import cuts_into, require_risk_groups, risk_group
from jsig.text.wording import listed

# From each sample's values, those of each set of replicates.
Mean = Callable[[np.ndarray], np.ndarray]


class Probabilities(NamedTuple):
    values: Any
    columns: Callable[[], pd.Index]  # which a trace has no use for
    heading: Callable[[Any], Any] = lambda column: column  # beside other columns


class Predictor:
    """For a score that is the prediction. `reference` is the outcome's, from the training rows."""

    heading: ClassVar[str] = "predicted"

    def __init__(self, names: Any, reference: Any = None) -> None:
        self.names, self.reference = names, reference

    def predictions(self, scores: Any) -> Any:
        centre = self.names.centre
        return scores[:, 0].astype(float) + centre if centre else scores[:, 0]

    def probabilities(self, scores: Any, times: Any) -> Probabilities | None:
        if times is not None:
            raise ValueError("times= (--at) is for a signature of survival.")
        return None

    def details(self, scores: Any, risk_groups: int) -> dict[str, Any]:
        """Columns that are always printed beside the prediction."""
        return {}

    def averaged(self, scores: np.ndarray, mean: Mean) -> np.ndarray:
        """The scores of sets of replicates, as validation averages them."""
        return mean(scores)

    def agreement(self, scores: Any, averaged: Any, members: np.ndarray) -> pd.DataFrame:
        """How alike the replicates of each set are."""
        values = pd.DataFrame({"range": scores[:, 0]}).groupby(members)
        return values.max() - values.min()

    def contrasts(self, slopes: np.ndarray) -> dict[Any, np.ndarray]:
        """From a row of slopes for each score, those that users read, by class if it has one."""
        return {None: slopes[0]}

    def meaning(self, cut_off: Callable[[], float] | None) -> str:
        """Of a linear score. `cut_off` tells where a decision rule puts the call."""
        return "The score is the predicted value."

    def notes(self, is_calibrated: bool) -> list[str]:
        """What a user of the signature should know."""
        return []


class RiskPredictor(Predictor):
    heading: ClassVar[str] = "risk"

    def probabilities(self, scores: Any, times: Any) -> Probabilities | None:
        if times is None:
            return None
        baseline = self.reference
        times = jnp.atleast_1d(times) if is_traced(times) else np.atleast_1d(times)
        if times.ndim != 1 or times.dtype.kind not in "iuf":
            raise ValueError(f"times must be one or more numbers, not {times!r}.")
        is_known = (times >= 0) & (times.astype(baseline.times.dtype) <= baseline.follow_up)
        chances = baseline.survival_at(times, scores[:, 0])
        if is_traced(chances):
            chances = jnp.where(is_known, chances, jnp.nan)
        elif not is_known.all():
            raise ValueError(
                f"Training patients were followed from 0 to {as_written(baseline.follow_up):g}, "
                f"so nothing is known of {listed(times[~is_known])}. Is it in the same unit?"
            )
        elif (known := baseline.known_times()) is not None and np.isnan(
            baseline.survival_at(times, np.zeros(()))
        ).any():
            raise ValueError(f"{_on_baseline(known)} Recalibrate it on a cohort for other times.")
        return Probabilities(
            chances, lambda: pd.Index(times, name="time"), "survival at {:g}".format
        )

    def details(self, scores: Any, risk_groups: int) -> dict[str, Any]:
        names = require_risk_groups(risk_groups)
        cuts = self.reference.cuts[cuts_into(len(names))]
        if not is_traced(cuts) and np.isnan(cuts).any():
            return {}
        group = risk_group(scores[:, 0], self.reference.cuts, len(names))
        return {"risk_group": group if is_traced(group) else np.take(names, group)}

    def meaning(self, cut_off: Callable[[], float] | None) -> str:
        median = float(self.reference.cuts[5])
        halves = f" Above {median:.6g} is the high-risk half." * bool(np.isfinite(median))
        return f"The score is the log relative hazard.{halves}"

    def notes(self, is_calibrated: bool) -> list[str]:
        is_flat = bool(np.ptp(np.asarray(self.reference.cuts)) == 0)
        notes = ["Most training patients have one score, so the risk groups mean little."] * is_flat
        return notes if (known := self.reference.known_times()) is None else [_on_baseline(known)]


def _on_baseline(times: list[float]) -> str:
    if not times:
        return "The weights came without a baseline survival, so they give no probabilities."
    return (
        f"The weights came with a baseline survival only at {', '.join(f'{t:g}' for t in times)}."
    )


class ClassPredictor(Predictor):
    def predictions(self, scores: Any) -> Any:
        labels = self.names.class_index().to_numpy()
        if not is_traced(scores):
            return labels[scores.argmax(axis=1)]
        if labels.dtype.kind not in "biuf":
            raise TypeError("Labels that are text cannot leave jit or vmap: use predict_proba.")
        no_class = int(min(labels.min(), 0)) - 1  # where scores are NaN
        best = jnp.asarray(labels)[scores.argmax(axis=1)]
        return jnp.where(jnp.isfinite(scores).all(axis=1), best, no_class)

    def probabilities(self, scores: Any, times: Any) -> Probabilities:
        super().probabilities(scores, times)
        if is_traced(scores):
            return Probabilities(jax.nn.softmax(scores), self.names.class_index)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return Probabilities(odds / odds.sum(axis=1, keepdims=True), self.names.class_index)

    def averaged(self, scores: np.ndarray, mean: Mean) -> np.ndarray:
        return np.log(np.maximum(mean(scipy.special.softmax(scores, axis=1)), np.finfo(float).tiny))

    def agreement(self, scores: Any, averaged: Any, members: np.ndarray) -> pd.DataFrame:
        agrees = scores.argmax(axis=1) == averaged.argmax(axis=1)[members]
        return pd.DataFrame({"agreement": agrees}).groupby(members).mean()

    def contrasts(self, slopes: np.ndarray) -> dict[Any, np.ndarray]:
        classes, code = self.names.classes, self.names.positive or 0
        if len(classes) > 2:
            return dict(zip(classes, slopes, strict=True))
        return {classes[code]: slopes[code] - slopes[1 - code]}

    def meaning(self, cut_off: Callable[[], float] | None) -> str:
        if len(self.names.classes) > 2:
            rule = "A rule makes the call" if cut_off else "The highest score wins"
            return f"{rule}; the probabilities are in proportion to exp(score)."
        bar, positive = cut_off() if cut_off else 0, self.names.classes[self.names.positive or 0]
        return (
            f"Above {bar:.6g} the call is {positive}, whose probability is 1 / (1 + exp(-score))."
        )

    def notes(self, is_calibrated: bool) -> list[str]:
        return [
            "The probabilities are not calibrated on held-out samples, and may be over- or "
            "under-confident. A recipe's are, and so are those of jsig.tune and jsig.calibrate."
        ] * (not is_calibrated)
