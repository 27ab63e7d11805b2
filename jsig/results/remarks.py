"""What a reader of the figures could otherwise miss."""

from typing import Any

import numpy as np

from jsig.core.plans import LeaveOneBatchOut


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
            "differ, so a new one may fall outside it: see how far the batches' own figures spread."
        )
    return tuple(remarks)
