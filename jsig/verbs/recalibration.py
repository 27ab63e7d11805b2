"""The verb that fits a signature's probabilities to another cohort."""

import dataclasses
import json
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.combinators.platt import FLATTEST
from jsig.combinators.prevalidation import regressed
from jsig.combinators.recalibrated import Recalibrated, RecalibratedParams
from jsig.core.data import TrainingSet
from jsig.engine.compiling import Program
from jsig.learners.linear import Linear
from jsig.learners.published import NO_INTERCEPT, ON_ABSENT
from jsig.numerics.trees import map_nodes
from jsig.results.signature import Signature, Training, require_one_signature
from jsig.text.wording import Decision, counted
from jsig.verbs.applying import Applied, How, usable
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.evaluation import judged
from jsig.verbs.inputs.checks import report
from jsig.verbs.inputs.encoding import Encoded, as_features, as_key
from jsig.verbs.inputs.layers import spans_of
from jsig.verbs.outliers import remembered
from jsig.verbs.scoring import Scored

_UNJUDGED = "Only another cohort can judge that calibration."


@takes_cohort
def recalibrate(
    signature: Signature,
    cohort: Cohort,
    *,
    id_map: Any = None,
    impute: bool = False,
    any_scale: bool = False,
    keep_training: bool = False,
) -> Signature:
    """A new signature that ranks patients as this one does, and is calibrated for this cohort.

    The score gets one slope, and new intercepts or a new baseline survival with new risk groups.
    Calls follow the probabilities, unless a cut-off or costs make them. These patients count as
    training patients from then on, so `evaluate` leaves them out. The arguments are its own.
    """
    require_one_signature(signature, "recalibrate")
    (cohort,) = usable([signature], cohort, "recalibrate")
    applied = Applied.of(signature, cohort, How(id_map, impute, any_scale, keep_training))
    encoded, found = applied.scored()
    signature, result = applied.signature, judged(applied, encoded, found)
    if encoded.names.has_cohorts and len(result._parts) > 1:
        raise ValueError("A calibration belongs to one cohort. Choose it with --keep.")
    if signature.classes and not encoded.patients_per_stratum().all():
        raise ValueError("Recalibration needs patients of every class.")
    if signature._is_imported and signature._training is None:
        signature = _without(signature, found.matched.absent)
    # By patient and with Efron's rule for ties, as for the slope that `evaluate` prints.
    outcome = dataclasses.replace(encoded.names, has_heavy_ties=True).outcome
    held = jax.device_get(result._probability_tally.held_out)
    plain, weight = held[0][..., : outcome.n_scores], held.counts[0].astype(held[0].dtype)
    data = TrainingSet(
        as_features(weight[:, None]), encoded.data.y, weight, None, None, outcome=outcome
    )
    score_map, problems = jax.device_get(Program(regressed)(plain, held.fold, data))
    effects = result._effects
    seen = effects.slope.estimate if effects else score_map.slope
    if not (0 < seen < np.inf and score_map.slope > FLATTEST):
        cause = "separates these outcomes" if seen == np.inf else "does not rise with the outcome"
        raise ValueError(f"The score {cause}, so this cohort cannot give it a slope.")
    params = RecalibratedParams(signature.params, score_map.slope, score_map.offsets)
    scores = params.slope * plain[0] + params.offsets
    size = counted(int(encoded.patients_per_stratum().sum()), encoded.names.unit)
    note = f"Recalibrated on {size}, with a slope of {params.slope:.3g}."
    notes = (own for own in signature.notes if own not in (ON_ABSENT, NO_INTERCEPT, _UNJUDGED))
    origin = json.loads(signature._history).get("origin", {})
    return dataclasses.replace(
        signature,
        learner=Recalibrated(signature.learner),
        params=params,
        _relevance=signature._relevance.rescaled(params.slope),
        _training=_remembered(signature, encoded, found),
        notes=(*notes, Decision(note), _UNJUDGED, *report(problems)),
        _history=json.dumps(
            {"origin": origin | {"recalibrated on": cohort.origin.get("data", size)}}
        ),
        _beside=signature._beside._replace(reference=outcome.reference(scores[:, 0], data)),
    )


def _without(signature: Signature, absent: Any) -> Signature:
    """Terms that were left out stay out, as the new intercept does not allow for them."""
    is_kept = ~np.isin(np.arange(len(signature.features)), absent)
    params = map_nodes(
        Linear, lambda own: own._replace(coefficients=own.coefficients * is_kept), signature.params
    )
    relevance = jax.tree.map(lambda own: own * is_kept, signature._relevance)
    return dataclasses.replace(signature, params=params, _relevance=relevance)


def _remembered(signature: Signature, encoded: Encoded, found: Scored) -> Training:
    """New samples are then expected to be like these. Patients of both cohorts are recognised."""
    matched, old = found.matched, signature._training
    values = np.where(signature._needed, matched.matrix.values, matched.as_given)
    data, matrix = (
        encoded.data.with_features(as_features(values)),
        matched.matrix._replace(values=values),
    )
    given = matched.as_given if matched.unscaled is None else matched.unscaled
    new = remembered(
        signature.learner,
        dataclasses.replace(encoded, data=data, matrix=matrix),
        as_key(None),
        (jax.device_get(signature._relevance), found.measured),
        signature.feature_map,
        pd.DataFrame(given),
    )
    if old is None:
        return new
    prints = old.fingerprints and old.fingerprints.with_more(given[data.weight > 0])
    kept = {"key": old.key, "patients": old.patients, "library": old.library}
    if lacking := [
        span
        for name, span in spans_of(signature._names.layers)
        if matched.flags[f"no {name}"].all()
    ]:
        # These patients say nothing of what is usual in a layer that none of them has.
        for ours, theirs in zip(new.profile, old.profile, strict=True):
            for span in lacking:
                ours[span] = theirs[span]
        new = new._replace(ranges=old.ranges, case_mix=old.case_mix)
    return new._replace(fingerprints=prints or new.fingerprints, **kept)
