"""The verb that judges a signature."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.combinators.stack import without_layers
from jsig.core.contracts import Learner
from jsig.core.data import TrainingSet
from jsig.engine.compiling import Program
from jsig.engine.outer import kept_of
from jsig.learners.published import NO_INTERCEPT
from jsig.numerics.batching import is_traced
from jsig.outcomes.survival_curves import Baseline, cut_points, cuts_into, require_risk_groups
from jsig.results.batches import as_one_test
from jsig.results.layers import ByLayers
from jsig.results.names import Covariate
from jsig.results.performance import Performance
from jsig.results.remarks import on_calibration, remarks_on
from jsig.results.signature import Signature
from jsig.results.tally import tally
from jsig.text.wording import Decision, counted, listed, warn
from jsig.verbs.applying import Applied, How, usable
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.inputs.checks import require_figure
from jsig.verbs.inputs.cohort_scaling import before_scaling
from jsig.verbs.inputs.covariates import as_covariates
from jsig.verbs.inputs.encoding import Encoded
from jsig.verbs.inputs.layers import who_has
from jsig.verbs.matching import weighted_columns
from jsig.verbs.scoring import (
    Scored,
    scores_and_details,
)


@takes_cohort
def evaluate(
    signature: Signature,
    cohort: Cohort,
    *,
    id_map: Any = None,
    impute: bool = False,
    any_scale: bool = False,
    keep_training: bool = False,
    horizon: float | None = None,
    risk_groups: int = 2,
    against: Mapping[str, Signature] | None = None,
    adjust_for: Sequence[str] | None = None,
) -> Performance:
    """Judge a signature on patients that it has never seen: a test set or an external cohort.

    Its training samples are recognised by their values, under any id, and left out along with
    their patients' other samples. Spectra whose calls are withheld are counted in `unknown`, and
    stay in the other figures as though they were called.

    Args:
        signature: From `fit`.
        cohort: The new samples, with their labels spelled as in training. Given `batch`, the result
            has `by_batch`. Given covariates, its `clinical` is that of the model without features
            that was fitted along with the signature. Spoilt spectra are left out.
        id_map: As for `predict`.
        impute: As for `predict`. The result's notes say what was imputed.
        any_scale: As for `predict`.
        keep_training: Judge the training samples too, which gives an optimistic result.
        horizon: For survival, with `risk_groups`: as for the result's `at`.
        against: Other signatures by name, to judge on the same patients: those that none was
            trained on. The result has them as `against`, and its `differences` from them.
        adjust_for: The columns of the covariates that effects are adjusted for, beside the
            signature's own. By default all of them if it has none, and otherwise no more.
    """
    if adjust_for is not None:
        names = [adjust_for] if isinstance(adjust_for, str) else adjust_for
        if absent := [own for own in names if own not in getattr(cohort.covariates, "columns", ())]:
            raise ValueError(f"adjust_for names {listed(absent)}, which the covariates lack.")
        cohort = cohort.replace(
            adjusted_for=[own for own in names if own not in signature.covariates]
        )
    how, rivals = How(id_map, impute, any_scale, keep_training), dict(against or {})
    cohorts = usable([signature, *rivals.values()], cohort, "evaluate")
    main = Applied.of(
        signature, cohorts[0], _for_one_of_several(how, signature, cohorts[0]) if rivals else how
    )
    others = {
        name: _as_rival(name, own, main, theirs, how)
        for (name, own), theirs in zip(rivals.items(), cohorts[1:], strict=True)
    }
    is_left_out = np.any([own.is_left_out for own in (main, *others.values())], axis=0)
    if more := int((is_left_out & ~main.is_left_out).sum()):
        note = f"Left out {counted(more, 'sample')} that another signature was trained on."
        main = main._replace(is_left_out=is_left_out, notes=(Decision(note), *main.notes))
    if is_left_out.all() and others:
        raise ValueError("Every sample is a training sample of one of these signatures.")
    result = judged(main, *main.scored(), risk_groups)
    for name, own in others.items():
        own = own._replace(is_left_out=is_left_out)
        result.against[name] = judged(own, *own.scored(), risk_groups, beside=result)
    theirs = [
        f"Of {name}: {note}"
        for name, own in result.against.items()
        for note in own.notes
        if note not in result.notes
    ]
    result = dataclasses.replace(result, notes=(*result.notes, *theirs))
    if "horizon" in result._names.outcome.options and horizon is None and not is_traced(result):
        horizon = _shared_horizon(result)
    is_moved = horizon is not None or (
        risk_groups != 2 and "horizon" in result._names.outcome.options
    )
    return result.at(horizon, risk_groups=risk_groups) if is_moved else result


def _for_one_of_several(how: How, signature: Signature, cohort: Cohort) -> How:
    """The map of ids is for those signatures that need it."""
    if how.id_map is None or signature.layers:
        return how
    lacks_some = (weighted_columns(signature, cohort.x, None)[1][signature._needed] < 0).any()
    return how if lacks_some else how._replace(id_map=None)


def _as_rival(name: str, rival: Signature, main: Applied, cohort: Cohort, how: How) -> Applied:
    names = main.signature._names
    if "scaled" in main.signature.training and (plain := before_scaling(cohort.x)) is not None:
        cohort = cohort.replace(x=plain)
    if cohort.positive is None and names.positive is not None:
        cohort = cohort.replace(positive=names.classes[names.positive])
    try:
        if rival.outcome != names.kind:
            raise ValueError(
                f"It predicts {rival._names.outcome.in_words}, not {names.outcome.in_words}."
            )
        found = Applied.of(rival, cohort, _for_one_of_several(how, rival, cohort))
        if set(found.signature.classes) != set(names.classes):
            raise ValueError(
                f"Its classes are {listed(rival.classes)}, not {listed(names.classes)}."
            )
    except ValueError as error:
        raise ValueError(f"Cannot compare with {name}. {error}") from None
    return found


def _shared_horizon(result: Performance) -> float | None:
    """One at which printed baselines are known, or that all rivals reach. None for the usual."""
    each = [result, *result.against.values()]
    usual = min(own.horizon for own in each)
    known = [
        time
        for own in each
        for time in own._reference.known_times() or ()
        if all(one._figures._reaches(time) for one in each)
    ]
    if known:
        return min(known, key=lambda time: abs(time - usual))
    return usual if result.against and np.isfinite(usual) else None


def judged(
    applied: Applied,
    encoded: Encoded,
    found: Scored,
    risk_groups: int = 2,
    beside: Performance | None = None,
) -> Performance:
    """From `Applied.scored`. A rival takes the patients and covariates of `beside`."""
    signature, data, notes = applied.signature, encoded.data, applied.notes + encoded.notes
    clinical = data.features.covariates
    if beside is None:
        adjusters, adjusted_for = _adjusters(applied, encoded)
    else:
        adjusters, adjusted_for = beside._adjusters, beside._adjusted_for
        data = dataclasses.replace(
            data, groups=beside._rows.groups, replicates=beside._rows.replicates
        )

    def of_scores(scores: Any, reference: Any) -> Performance:
        one_fold = as_one_test(data, encoded.names, data.weight > 0)
        is_valid: Any = True
        if is_traced((scores, data.y)):
            is_valid = jnp.isfinite(scores).all() & data.outcome.is_valid(data).all()

        def tallied(own: Any) -> Any:
            kept = data.outcome.kept(scores, own)[None]
            return tally(kept, one_fold, data, is_valid, is_test_set=True)

        if data.outcome.reads_training_scores:
            counts = tallied(reference)
        else:
            # A value is set against these patients' own mean, which any shift leaves hard to beat.
            counts = tallied(mean := data.outcome.reference(None, data))
            if data.groups is not None and mean is not None:
                once = counts.held_out.counts[0].astype(data.weight.dtype)  # for all replicates
                mean = data.outcome.reference(None, dataclasses.replace(data, weight=once))
                counts = tallied(mean)
        return Performance(
            counts, encoded.names, _rows=data.without_features(), _reference=reference
        )

    reference, said = _with_cuts(signature._beside.reference, found.scores, encoded, risk_groups)
    result = of_scores(found.scores, reference)
    if signature.learner.has_decision_rule():
        plain = of_scores(found.probability_scores, None)._tally
        result = dataclasses.replace(result, _calibrated=plain)
    if not is_traced(result):
        require_figure(result)
        notes += said + found.on_shift() + found.remarks(data.weight > 0)
        notes += remarks_on(result) + on_calibration(result) + _on_unseen(applied.unseen, found)
        if signature._is_imported:
            notes += tuple(own for own in signature.notes if own == NO_INTERCEPT)
            notes += tuple(signature._predictor.notes(True))
        if found.unknown is not None and (count := int(found.unknown[data.weight > 0].sum())):
            notes += (
                f"The signature withholds {counted(count, 'call')} as unknown. The other figures "
                "are over all spectra, as though each were called.",
            )
    alone = None
    if signature._beside.clinical is not None:
        learner, params, reference = signature._alone()
        blank = found.matched.matrix.values[:, :1]
        scores, *_ = scores_and_details(learner, params, signature._is_valid, blank, clinical)
        alone = of_scores(scores if is_traced(scores) else np.asarray(scores), reference)
    sets, withheld = (None if own is None else own[None] for own in (found.sets, found.unknown))
    more = {"_adjusters": adjusters, "_adjusted_for": adjusted_for}
    if signature.layers and not is_traced(result):
        given = signature.learner, signature.params, data
        scores, told = jax.device_get(Program(_by_layers)(*given))
        has = who_has(encoded.matrix.values, encoded.names.layers)
        more["_by_layers"] = ByLayers(scores[:, :, None], has, told[None])
    return dataclasses.replace(
        result, notes=notes, clinical=alone, _sets=sets, _withheld=withheld, **more
    )


def _by_layers(learner: Learner, params: Any, data: TrainingSet) -> tuple[Any, Any]:
    scores: Any = without_layers(learner, params, data.features)
    return kept_of(scores, data), learner.summary(params).layers


def _adjusters(applied: Applied, encoded: Encoded) -> tuple[Any, tuple[Covariate, ...]]:
    """The signature's own covariates and those named beside them; or else all that were given."""
    own, known, cohort = encoded.data.features.covariates, encoded.names.covariates, applied.cohort
    further = None if known else cohort.covariates
    if cohort.adjusted_for is not None:
        further = cohort.covariates[list(cohort.adjusted_for)] if cohort.adjusted_for else None
    if further is None:
        return own, known
    more, described = as_covariates(further, encoded.matrix, None, encoded.data.weight > 0)
    return more if own is None else np.hstack([own, more]), known + described


def _with_cuts(
    reference: Any, scores: Any, encoded: Encoded, groups: int
) -> tuple[Any, tuple[str, ...]]:
    """Printed weights may lack the cut points of risk groups. Each cohort then gets its own."""
    data = encoded.data
    if not isinstance(reference, Baseline) or is_traced((reference, scores, data.weight)):
        return reference, ()
    if not np.isnan(cuts := np.asarray(reference.cuts)).any():
        return reference, ()
    fold = as_one_test(data, encoded.names, data.weight > 0)
    patients = tally(
        data.outcome.kept(scores, reference)[None], fold, data, is_test_set=True
    ).held_out
    members = 1.0 * (patients.counts & (fold == np.arange(fold.max() + 1)[:, None]))
    own = cut_points(np.broadcast_to(patients.scores[..., 0], members.shape), members)
    is_lacking = np.isnan(cuts[cuts_into(len(require_risk_groups(groups)))]).any()
    note = Decision(
        "The signature has no such cut-offs, so risk groups are equal parts of a cohort."
    )
    cuts = own if is_lacking else np.where(np.isnan(cuts), own, cuts)
    return reference._replace(cuts=cuts), (note,) * bool(is_lacking)


def _on_unseen(unseen: pd.Series, found: Any) -> tuple[str, ...]:
    notes, called = [], np.asarray(found.predictions())
    for label, rows in unseen.groupby(unseen, sort=False).groups.items():
        calls = pd.Series(called[rows]).fillna("unknown").value_counts()
        notes.append(
            f"The signature has no class {label!r}, so the figures leave out its "
            f"{counted(len(rows), 'sample')}. Called: "
            f"{', '.join(f'{name} {count}' for name, count in calls.items())}; flagged as unlike "
            f"the training samples: {sum(bool(found.unlike[row]) for row in rows)}."
        )
        warn(notes[-1])
    return tuple(notes)
