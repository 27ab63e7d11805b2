"""Noticing new samples that are unlike those a signature was trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jsig.core.contracts import Learner
from jsig.core.data import TrainingSet
from jsig.results.ranges import Ranges
from jsig.results.signature import Signature
from jsig.steps.preprocessing.counts import SizeFactors
from jsig.steps.preprocessing.distributions import LogCPM
from jsig.steps.selection.orders import PairOrders
from jsig.verbs.inputs.matrix import Matrix

# The share of ordinary samples that may be flagged, and how rarely their batch should warn.
_FALSE_ALARMS, _LEVEL = 0.045, 0.05


def reads_of(learner: Learner, values: np.ndarray, needed: Any) -> np.ndarray | None:
    """Each sample's library size, if the learner takes counts."""
    if not any(isinstance(part, LogCPM | SizeFactors) for part in learner.walk()):
        return None
    return np.nansum(values, axis=1, where=np.asarray(needed), dtype=float)


def ranges_of(learner: Learner, relevance: Any, measured: Any, data: TrainingSet) -> Ranges | None:
    # Comparisons of pairs hold on any scale.
    if any(isinstance(part, PairOrders) for part in learner.walk()):
        return None
    live = data.weight > 0
    patient = np.flatnonzero(live) if data.groups is None else np.asarray(data.groups)[live]
    reads = reads_of(learner, data.features.values[live], relevance.needed)  # type: ignore[arg-type]
    return Ranges.of(np.asarray(measured)[:, np.asarray(relevance.used)][live], patient, reads)


def empty_libraries(signature: Signature, matrix: Matrix) -> np.ndarray:
    reads = reads_of(signature.learner, matrix.values, signature._relevance.needed)
    return np.zeros(len(matrix.values), bool) if reads is None else reads == 0


def remarks_on_rows(
    signature: Signature, matrix: Matrix, measured: Any
) -> tuple[list[str], np.ndarray]:
    """As from `Ranges.remarks`."""
    if signature._training is None or (ranges := signature._training.ranges) is None:
        return [""] * len(matrix.values), np.zeros(len(matrix.values), bool)
    used, needed = (np.asarray(own) for own in signature._relevance[:2])
    reads = reads_of(signature.learner, matrix.values, needed)
    depths = np.zeros(len(measured)) if reads is None else reads
    return ranges.remarks(np.asarray(measured)[:, used], signature.features[used].tolist(), depths)


def are_too_many(remarks: Sequence[str]) -> bool:
    """Whether more rows have a remark than false alarms explain. One sample alone does."""
    from scipy.special import bdtrc

    flagged = sum(map(bool, remarks))
    return flagged > 0 and bool(bdtrc(flagged - 1, len(remarks), _FALSE_ALARMS) < _LEVEL)
