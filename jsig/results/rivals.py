"""Fixed signatures against each other, on the same patients."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from jsig.learners.published import NO_INTERCEPT
from jsig.outcomes.measures import gain
from jsig.results import estimates

_COLUMNS = ["difference", "interval_low", "interval_high", "p_value"]


def differences(result: Any) -> pd.DataFrame:
    if not result.against:
        raise ValueError("This result has no rivals. Pass against= to jsig.evaluate.")
    main, *others = result._figures.metrics()
    tables = {}
    for metric in (main, *(own for own in others if own.measure and own.is_headline)):
        rows = [_paired(result._figures, own._figures, metric) for own in result.against.values()]
        tests = pd.DataFrame(rows, list(result.against), _COLUMNS, float).dropna()
        tables[metric.name] = tests.assign(p_holm=estimates.holm(tests["p_value"].to_numpy()))
    table = pd.concat(tables, names=["metric", "against"]).swaplevel()
    return table.loc[[name for name in result.against if name in table.index]]


def _paired(own: Any, other: Any, metric: Any) -> list[float]:
    first, second = own.measure(metric.name), other.measure(metric.name)
    if not first.of_pairs and NO_INTERCEPT in (*own._result.notes, *other._result.notes):
        return [np.nan] * len(_COLUMNS)
    difference = own.row(metric).estimate - other.row(metric).estimate
    spread = gain(first, second, own._inflation)[1]
    # The variance of patients' losses is itself uncertain, as for their own intervals.
    freedom = len(first.part) if first.of_pairs else max(len(first.part) / 4, 1)
    reach = scipy.special.stdtrit(freedom, 0.975) * spread
    p_value = 2 * scipy.special.stdtr(freedom, -abs(difference) / spread) if spread else 1.0
    if (wrong := own.wrong_calls(metric.name)) is not None and not own._result._headline:
        calls = (wrong.astype(int) - other.wrong_calls(metric.name))[own._counts_in]
        p_value = estimates.mcnemar_test(calls).p_value
    return [difference, difference - reach, difference + reach, p_value]
