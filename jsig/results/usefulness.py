"""What acting on a signature would be worth."""

from typing import Any

import numpy as np
import pandas as pd

THRESHOLDS = np.arange(1, 100) / 100
FITTED_HERE = "covariates, fitted here"


def decision_curve(
    result: Any, thresholds: Any = None, *, prevalence: float | None = None
) -> pd.DataFrame:
    """The net benefit of treating those whose predicted risk reaches each threshold.

    That is the true positives less the false ones times the threshold's odds, for each patient
    (Vickers and Elkin 2006). For survival the risk is that of an event by the result's `horizon`.

    Args:
        result: From `cross_validate` or `evaluate`, for survival or a positive class.
        thresholds: Risks between 0 and 1. By default 0.01 to 0.99.
        prevalence: For classes: the share of positives in the clinic, if the cohort's is another.
            The predicted risks are moved to it too.

    Returns:
        A row for each threshold, with the columns `signature`, `treat all` and `treat none`. Given
        covariates, also `covariates`; or, if the signature was trained without them,
        `covariates, fitted here`, which this cohort flatters. A cell is NaN if none of the
        treated was followed to the horizon.
    """
    effects = result._effects
    if effects is None or not effects.has_risks:
        raise ValueError(
            "A decision curve needs predicted risks: those of a positive class, or of an event by "
            "the horizon. Printed weights give none without their intercept or baseline."
        )
    levels = THRESHOLDS if thresholds is None else np.atleast_1d(np.asarray(thresholds, float))
    if levels.ndim != 1 or not ((levels > 0) & (levels < 1)).all():
        raise ValueError(f"thresholds must be risks above 0 and below 1, not {thresholds!r}.")
    regression, counts = effects.regression, result._figures._counts_in
    risks = {"signature": regression.risk}
    if result.clinical is not None:
        risks["covariates"] = result.clinical._effects.regression.risk
    elif effects.adjusters:
        terms = pd.DataFrame(effects.adjusters, dtype=float)
        terms = terms.fillna(terms[counts[0]].mean()).to_numpy().T
        fit = regression.model.fit(terms, counts)
        risks[FITTED_HERE] = regression.risk_from(fit.predictor, counts[0])[None]
    of_cases = of_others = 1.0
    if prevalence is not None:
        if not (result._names.classes and 0 < prevalence < 1):
            raise ValueError("prevalence is for classes, and must lie between 0 and 1.")
        here = regression.event_share(counts).mean()
        of_cases, of_others = prevalence / here, (1 - prevalence) / (1 - here)

    def net_benefit(risk: np.ndarray, tested: np.ndarray) -> np.ndarray:
        moved = risk * of_cases / (risk * of_cases + (1 - risk) * of_others) if prevalence else risk
        treated = (moved >= levels[:, None]) & tested
        share = np.where(treated.any(axis=1), regression.event_share(treated), 0)
        worth = share * of_cases - (1 - share) * of_others * levels / (1 - levels)
        return treated.sum(axis=1) / tested.sum() * worth + 0.0

    risks["treat all"] = np.ones(counts.shape)
    columns = {
        name: pd.DataFrame(map(net_benefit, own, counts)).mean().to_numpy()
        for name, own in risks.items()
    }
    return pd.DataFrame(columns | {"treat none": 0.0}, pd.Index(levels, name="threshold"))
