"""Fixed signatures against each other, on the same patients."""

from typing import Any

import numpy as np
import pandas as pd

from jsig.numerics.intervals import NORMAL_975
from jsig.outcomes.measures import gain
from jsig.results import estimates


def differences(result: Any) -> pd.DataFrame:
    if not result.against:
        raise ValueError("This result has no rivals. Pass against= to jsig.evaluate.")
    main, *others = result._figures.metrics()
    tables = {}
    for metric in (main, *(own for own in others if own.measure and own.is_headline)):
        tests = pd.DataFrame(
            [_paired(result._figures, own._figures, metric) for own in result.against.values()],
            list(result.against),
        ).dropna()
        reach = NORMAL_975 * tests.pop("standard_error")
        tests.insert(1, "interval_low", tests["difference"] - reach)
        tests.insert(2, "interval_high", tests["difference"] + reach)
        tables[metric.name] = tests.assign(p_holm=estimates.holm(tests["p_value"].to_numpy()))
    table = pd.concat(tables, names=["metric", "against"]).swaplevel()
    return table.loc[[name for name in result.against if name in table.index]]


def _paired(own: Any, other: Any, metric: Any) -> estimates.PairedTest:
    first, second = own.measure(metric.name), other.measure(metric.name)
    difference = own.row(metric).estimate - other.row(metric).estimate
    test = estimates.normal_test(difference, gain(first, second, own._inflation)[1])
    if (wrong := own.wrong_calls(metric.name)) is None or own._result._headline:
        return test
    calls = (wrong.astype(int) - other.wrong_calls(metric.name))[np.asarray(own._counts_in)]
    return test._replace(p_value=estimates.mcnemar_test(calls).p_value)
