"""What a reader of the figures could otherwise miss."""

from typing import Any

from jsig.core.plans import LeaveOneBatchOut

MISCALIBRATED = "The signature is miscalibrated for this cohort"


def remarks_on(result: Any) -> tuple[str, ...]:
    remarks = result._figures.remarks()
    choices = getattr(result, "choices", None)
    if choices is not None and not result._names.covariates and not choices["features"].any():
        remarks.append("No fold used any feature, so the predictions ignore the data.")
    if (
        isinstance(getattr(result, "plan", None), LeaveOneBatchOut)
        and not result._names.has_cohorts
    ):
        remarks.append(
            "The first figure is over all samples of these batches. Its interval leaves out how "
            "much batches differ, which the pooled one allows for."
        )
    return tuple(remarks)


def on_calibration(result: Any) -> tuple[str, ...]:
    """For a test set: whether the mean prediction lies outside the interval of what was seen."""
    if (found := result._figures.calibration_in_the_large()) is None:
        return ()
    what, predicted, observed, (low, high) = found
    return (
        f"{MISCALIBRATED}: {what} is {observed:.4g}, where it predicts {predicted:.4g}. It may "
        "still rank these samples rightly.",
    ) * bool(predicted < low or predicted > high)
