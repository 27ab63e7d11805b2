"""Whether a class that was never trained on is noticed."""

from typing import Any

import numpy as np
import pandas as pd

from jsig.analyses.refitting import Refitting
from jsig.combinators.conformal import Conformal
from jsig.core.contracts import Learner
from jsig.engine import batches, outer


def unknowns_caught(
    learner: Learner,
    x: Any,
    y: Any,
    *,
    groups: Any = None,
    batch: Any = None,
    positive: Any = None,
    covariates: Any = None,
    key: Any = None,
) -> pd.DataFrame:
    """Leave each class out of training in turn, and count how often it is called unknown.

    Args:
        learner: A `conformal` one. There must be three or more classes. The other arguments are
            those of `cross_validate`.

    Returns:
        For each class its `samples`, the share `caught`, and the class that it was most often
        `taken_for`.
    """
    cohort = {"groups": groups, "batch": batch, "positive": positive, "covariates": covariates}
    experiment = Refitting.of("unknowns_caught", learner, x, y, key, **cohort)
    names, data = experiment.cohort.names, experiment.cohort.data
    if not any(isinstance(part, Conformal) for part in experiment.learner.walk()):
        raise ValueError(
            "unknowns_caught needs a learner that can say so: jsig.conformal(learner)."
        )
    if len(names.classes) < 3:
        raise ValueError("Leaving a class out takes three or more, so that two remain.")
    experiment.require_sizes()
    test = data.y == np.arange(len(names.classes))[:, None]
    _, features = experiment.learn_features(~test)
    items: Any = np.arange(len(test)), ~test, test, features
    fits, _ = batches.run(
        outer.fit_fold, experiment.shared(), outer.Fold(*items), "leaving classes out"
    )
    experiment.note_problems(fits.problems)
    calls = [
        np.bincount(scores[rows].argmax(axis=1))
        for scores, rows in zip(fits.scores, test, strict=True)
    ]
    columns = {
        "samples": test.sum(axis=1),
        "caught": (fits.sets[..., -1] & test).sum(axis=1) / test.sum(axis=1),
        "taken_for": [names.classes[counts.argmax()] for counts in calls],
    }
    return pd.DataFrame(columns, names.class_index("class"))
