"""What a reader of the figures could otherwise miss."""

from typing import Any

import jax
import numpy as np

from jsig.core.plans import LeaveOneBatchOut
from jsig.numerics.intervals import student_975, wilson

MISCALIBRATED = "The signature is miscalibrated for this cohort"


def remarks_on(result: Any) -> tuple[str, ...]:
    remarks = []
    if result.outcome == "classes":
        calls = np.sum(result._tally.sums.confusion, axis=(0, 1))
        if (calls > 0).sum() == 1 and len(result.class_error) > 1:
            remarks.append(
                f"Every patient was called {result.classes[calls.argmax()]!r}, so the error only "
                "reflects the sizes of the classes."
            )
    choices = getattr(result, "choices", None)
    if choices is not None and not result._names.covariates and not choices["features"].any():
        remarks.append("No fold used any feature, so the predictions ignore the data.")
    if isinstance(getattr(result, "plan", None), LeaveOneBatchOut):
        remarks.append(
            "The interval is for the mean over these batches. It leaves out how much batches "
            "differ, so a new one may fall outside it."
        )
    return tuple(remarks)


def on_calibration(result: Any) -> tuple[str, ...]:
    """For a test set: whether the mean prediction lies outside the interval of what was seen."""
    size = float(result._tally.interval_size)
    if result.outcome == "survival":
        if np.isnan(result.horizon):
            return ()
        predicted, observed, low, high, _ = result._figures._calibration(1).iloc[0]
        what = f"a share of {predicted:.2f} without an event at time {result.horizon:g}"
    elif result.outcome == "continuous":
        table = result.predictions
        predicted, observed = table["predicted"].mean(), table["value"].mean()
        reach = student_975(max(size - 1, 1)) * (table["value"] - table["predicted"]).std()
        low, high = (observed + side * reach / size**0.5 for side in (-1, 1))
        what = f"a mean of {predicted:.4g}"
    elif (code := result._names.positive) is not None:
        held = jax.device_get(result._probability_tally.held_out)
        predicted = np.exp(held.log_proba[held.counts][:, code]).mean()
        low, high = wilson(observed := (held.y[held.counts] == code).mean(), size)
        what = f"a share of {predicted:.2f} in class {result.positive!r}"
    else:
        return ()
    if not (predicted < low or predicted > high):
        return ()
    seen = f"{observed:.4g}" if result.outcome == "continuous" else f"{observed:.2f}"
    return (
        f"{MISCALIBRATED}: it predicted {what}, and {seen} was observed. It may still rank these "
        "patients rightly.",
    )
