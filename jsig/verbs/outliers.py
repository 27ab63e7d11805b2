"""Noticing new samples that are unlike those a signature was trained on."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jsig.combinators.stack import stack_in
from jsig.core.contracts import Learner, Relevance
from jsig.core.data import TrainingSet
from jsig.results.case_mix import CaseMix, Shift
from jsig.results.fingerprints import Fingerprints
from jsig.results.profile import Profile
from jsig.results.ranges import Ranges, Totals
from jsig.results.signature import Signature, Training
from jsig.steps.selection.orders import PairOrders
from jsig.verbs.filling import Matched
from jsig.verbs.inputs.encoding import Encoded
from jsig.verbs.inputs.matrix import Matrix
from jsig.verbs.inputs.raw_counts import takes_counts

# The share of ordinary samples that may be flagged, and how rarely their batch should warn.
_FALSE_ALARMS, _LEVEL = 0.045, 0.05


def reads_of(learner: Learner, values: np.ndarray, needed: Any) -> np.ndarray:
    """Each sample's library size; NaN unless the learner takes counts."""
    if not takes_counts(learner) or stack_in(learner):
        return np.full(len(values), np.nan)
    return np.nansum(values, axis=1, where=np.asarray(needed), dtype=float)


def remembered(
    learner: Learner,
    cohort: Encoded,
    key: jax.Array,
    fitted: tuple[Relevance, Any],
    feature_map: Any,
    unscaled: Any,
) -> Training:
    """`fitted` has the fit's relevance, and the values as it measures them."""
    (relevance, measured), values = fitted, cohort.matrix.values
    live, patients = np.asarray(cohort.data.weight) > 0, cohort.patients_per_stratum()
    profile, used = Profile.of(values, live), np.asarray(relevance.used)
    ranges = case_mix = None
    # A feature map judges its spectra itself.
    if feature_map is None:
        ranges = _ranges_of(learner, relevance, measured, cohort.data, profile)
    if ranges is not None:
        importance = np.asarray(relevance.importance)
        case_mix = CaseMix.of(measured[live], importance, cohort.strata[live], patients)
    known = np.asarray(jax.random.key_data(key)), patients, profile, ranges
    given = values if unscaled is None else unscaled.to_numpy(values.dtype)
    return Training(*known, Fingerprints.of(given, live, used), case_mix)


def _ranges_of(
    learner: Learner, relevance: Any, measured: Any, data: TrainingSet, profile: Profile
) -> Ranges | None:
    # Comparisons of pairs hold on any scale.
    if any(isinstance(part, PairOrders) for part in learner.walk()):
        return None
    live, values = np.asarray(data.weight) > 0, np.asarray(data.features.values)
    patient = np.flatnonzero(live) if data.groups is None else np.asarray(data.groups)[live]
    reads = reads_of(learner, values, relevance.needed)[live]
    levels = profile.held_out_levels(values if live.all() else values[live], patient)
    used = np.asarray(measured)[:, _watched(learner, relevance)][live]
    return Ranges.of(used, patient, Totals(reads, levels))


def _watched(learner: Learner, relevance: Relevance) -> np.ndarray:
    """A layer with no weight beside the others makes the call for a patient who has no other."""
    return np.asarray(relevance.needed if stack_in(learner) else relevance.used)


def empty_libraries(signature: Signature, matrix: Matrix) -> np.ndarray:
    return reads_of(signature.learner, matrix.values, signature._relevance.needed) == 0


def remarks_on_rows(
    signature: Signature, matched: Matched, measured: Any
) -> tuple[list[str], np.ndarray]:
    """As from `Ranges.remarks`."""
    if signature._training is None or (ranges := signature._training.ranges) is None:
        return [""] * len(measured), np.zeros(len(measured), bool)
    used, needed = _watched(signature.learner, signature._relevance), signature._relevance.needed
    reads = reads_of(signature.learner, matched.matrix.values, needed)
    totals = Totals(reads, np.broadcast_to(matched.levels, reads.shape))
    return ranges.remarks(np.asarray(measured)[:, used], signature.features[used].tolist(), totals)


def shift_of_batch(signature: Signature, measured: np.ndarray) -> Shift:
    case_mix = signature._training and signature._training.case_mix
    return case_mix.shift(measured) if case_mix else Shift()


def are_too_many(remarks: Sequence[str]) -> bool:
    """Whether more rows have a remark than false alarms explain. One sample alone does."""
    from scipy.special import bdtrc

    flagged = sum(map(bool, remarks))
    return flagged > 0 and bool(bdtrc(flagged - 1, len(remarks), _FALSE_ALARMS) < _LEVEL)
