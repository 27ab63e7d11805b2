"""Read counts that reach a classifier which expects logs."""

import numpy as np

from jsig.combinators.chain import Chain
from jsig.core.component import Component
from jsig.core.contracts import Learner
from jsig.learners.clinical import Clinical
from jsig.numerics.batching import is_traced
from jsig.results.profile import LARGEST_LOG
from jsig.results.wording import warn
from jsig.steps.preprocessing.counts import SizeFactors
from jsig.steps.preprocessing.distributions import LogCPM, RankSamples
from jsig.steps.preprocessing.elementwise import Log
from jsig.steps.selection.orders import PairOrders
from jsig.verbs.inputs.matrix import Matrix

_LOGS_OR_RANKS = (Log, LogCPM, SizeFactors, RankSamples, PairOrders)
_ROWS_INSPECTED, _FEWEST_FEATURES = 10, 20


def warn_of_raw_counts(learner: Learner, matrix: Matrix) -> None:
    if not is_traced(matrix.values) and _expects_logs(learner) and are_counts(matrix.values):
        warn(
            "x looks like raw counts, and no step takes logs or ranks, so sequencing depth and a "
            "few abundant genes will sway the classifier. Put these before it: "
            "jsig.chain(jsig.count_filter(), jsig.size_factors(), learner), or "
            "--step count-filter --step size-factors on the command line."
        )


def warn_of_logged_counts(learner: Learner, matrix: Matrix) -> None:
    if is_traced(matrix.values) or not any(
        isinstance(p, LogCPM | SizeFactors) for p in learner.walk()
    ):
        return
    rows = matrix.values[:: max(1, len(matrix.values) // _ROWS_INSPECTED)]
    if np.nanmax(rows) < LARGEST_LOG and (rows % 1 > 0).mean() > 0.25:
        warn(
            f"x is fractional and stays below {LARGEST_LOG}, which looks like logs, but a step "
            "expects counts and takes logs again. Give raw counts, or leave that step out."
        )


def _expects_logs(learner: Learner) -> bool:
    if isinstance(learner, Chain):
        *steps, last = learner.parts
        is_tamed = any(isinstance(step, _LOGS_OR_RANKS) or _is_users_own(step) for step in steps)
        return not is_tamed and _expects_logs(last)
    # Trees sort each feature, and use nothing of it but that order.
    if learner.sorts or _is_users_own(learner) or isinstance(learner, Clinical):
        return False
    inside = [child for child in learner.children() if isinstance(child, Learner)]
    return not inside or any(map(_expects_logs, inside))


def _is_users_own(part: Component) -> bool:
    """It may be made for counts."""
    return not type(part).__module__.startswith("jsig.")


def are_counts(values: np.ndarray) -> bool:
    """Intensities may be whole and skewed too, but they go below 0 or stay well above it."""
    rows = values[:: max(1, len(values) // _ROWS_INSPECTED)]
    positive = rows[rows > 0]
    small = positive[positive < 100]
    if values.shape[1] < _FEWEST_FEATURES or not len(small) or not 0 <= np.nanmin(rows) <= 1:
        return False
    # Salmon shares a read among the genes that it fits, so only some of its counts are whole.
    are_whole = (small == small.round()).mean() > 0.3
    return bool(are_whole and positive.max() > 200 and positive.mean() > 1.5 * np.median(positive))
