"""A signature's scores for new samples, and all that is derived from them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.core.contracts import Learner
from jsig.core.covariates import CovariateEffect
from jsig.core.features import Features
from jsig.engine.compiling import Program, under_trace
from jsig.learners.published import NO_INTERCEPT
from jsig.numerics.batching import is_traced, numpy_for
from jsig.numerics.trees import nodes_of
from jsig.results.case_mix import Shift
from jsig.results.signature import Signature, require_signature
from jsig.text.wording import counted, warn
from jsig.verbs.cohort import Cohort
from jsig.verbs.cohort_matching import matched_cohort
from jsig.verbs.filling import OTHER_SCALE, Matched
from jsig.verbs.inputs.checks import require_values
from jsig.verbs.inputs.covariates import as_covariates, beyond_range
from jsig.verbs.inputs.encoding import imputed_covariates
from jsig.verbs.inputs.matrix import Matrix
from jsig.verbs.outliers import are_too_many, empty_libraries, remarks_on_rows, shift_of_batch
from jsig.verbs.withholding import with_unknowns

_NO_SHIFT = Shift()
_NO_LABEL = np.array(np.nan, object)  # beside which whole numbers stay whole


class Scored(NamedTuple):
    """A signature's scores for some samples, from which everything else is derived."""

    signature: Signature
    matched: Matched
    scores: Any
    details: dict[str, Any]
    sets: Any = None
    unlike: Sequence[str] = ()  # for each row, how it differs from the training samples
    is_alarming: bool = False  # beyond what a batch of ordinary samples shows
    probability_scores: Any = None
    shift: Shift = _NO_SHIFT  # of the batch as a whole
    unknown: Any = None  # for spectra, the rows that get no call
    measured: Any = None  # the values after steps such as a log

    def _called(self, values: Any, blank: Any = np.nan) -> Any:
        """With `blank` in the rows of unknowns."""
        if self.unknown is None or not (is_traced(self.unknown) or self.unknown.any()):
            return values
        return numpy_for(self.unknown).where(self.unknown, blank, values.T).T

    def flags(self) -> list[str]:
        is_shifted = np.full(len(self.unlike), all(self.shift)) & ~self.matched.withheld
        known = {**self.matched.flags, "batch shifted": is_shifted}.items()
        return [
            "; ".join(filter(None, [*(remark for remark, rows in known if rows[row]), own]))
            for row, own in enumerate(self.unlike)
        ]

    def on_shift(self) -> tuple[str, ...]:
        doubt = "That may be a very different case mix. If not, their"
        note = (
            "These samples are shifted as a whole: in the features that the signature uses, they "
            f"lie {self.shift.size:.1f} standard deviations from the training samples. "
            f"{'Their' if self.shift.is_certain else doubt} order may hold, but calls and "
            "probabilities will be off until the batch is normalised as the training samples were."
        )
        return (note,) * (self.shift.size > 0)

    def remarks(self, among: Any = True) -> tuple[str, ...]:
        """A sentence on the rows that are unlike the training samples, if there are any."""
        among = np.broadcast_to(among, len(self.unlike))
        if not (rows := [row for row, own in enumerate(self.unlike) if own and among[row]]):
            return ()
        first = f"{self.matched.matrix.sample_name(rows[0])}: {self.unlike[rows[0]]}"
        return (
            f"Unlike the training samples, and so not to be trusted: {len(rows):,} of "
            f"{counted(int(among.sum()), 'sample')}. The first is {first}. The flags of "
            "jsig.predict_details and of `jsig predict` say why for each.",
        )

    def predictions(self) -> Any:
        predictor, samples = self.signature._predictor, self.matched.matrix.samples
        values = predictor.predictions(self._called(self.scores))
        if self.signature.classes and not is_traced(values):
            values = self._called(values, _NO_LABEL)
        is_bare = samples is None or is_traced(values)
        return values if is_bare else pd.Series(values, samples, name=predictor.heading)

    def probabilities(self, times: Any = None, *, is_headed: bool = False) -> Any:
        """None if the outcome has none."""
        found = self.signature._predictor.probabilities(self.probability_scores, times)
        found = found and found._replace(values=self._called(found.values))
        if found is None or is_traced(found.values):
            return found and found.values
        if (samples := self.matched.matrix.samples) is None:
            return np.asarray(found.values)
        table = pd.DataFrame(np.asarray(found.values), samples, found.columns())
        return table.rename(columns=found.heading) if is_headed else table

    def answers(self, risk_groups: int) -> dict[str, Any]:
        """What is said beside the prediction: a risk group, a set of classes, or unknown."""
        told = self.signature._predictor.details(self.scores, risk_groups)
        told = {
            name: self._called(own, -1 if is_traced(own) else _NO_LABEL)
            for name, own in told.items()
        }
        if self.sets is None:
            return told if self.unknown is None else told | {"unknown": self.unknown}
        sets = self._called(self.sets[:, :-1], False)
        if not is_traced(sets):
            classes = self.signature._names.class_index()
            sets = pd.Series([tuple(classes[own]) for own in sets]).to_numpy()
        return told | {"set": sets, "unknown": self.sets[:, -1]}


def score(
    signature: Signature,
    cohort: Cohort,
    id_map: Any,
    impute: bool,
    any_scale: bool,
    *,
    warns: bool = True,
) -> Scored:
    require_signature(signature, "Prediction")
    matched = matched_cohort(signature, cohort, id_map, impute, any_scale)
    clinical, _ = as_covariates(cohort.covariates, matched.matrix, signature._names.covariates)
    if clinical is not None and not is_traced(clinical):
        for note in imputed_covariates(clinical):
            warn(note)
    matched = with_covariate_flags(signature, matched, clinical, any_scale)
    if warns:
        require_scale(signature, matched)
    found = scored(signature, matched, clinical)
    if NO_INTERCEPT in signature.notes:
        warn(NO_INTERCEPT)
    for remark in (found.on_shift() or found.remarks() * found.is_alarming) * warns:
        warn(remark)
    return found


def with_covariate_flags(
    signature: Signature, matched: Matched, clinical: Any, any_scale: bool
) -> Matched:
    if clinical is None or is_traced(clinical):
        return matched
    _require_stand_ins(signature, matched.matrix, clinical)
    flags, misfit = {**matched.flags, "covariate imputed": np.isnan(clinical).any(axis=1)}, ""
    doubts = [[own] for own in matched.doubts or [""] * len(clinical)]
    for own, beyond in beyond_range(clinical, signature._names.covariates).items():
        for row in np.flatnonzero(beyond == 1):
            doubts[row].append(f"out of range ({own.name})")
        if (is_far := beyond == 2).any():
            flags[f"{OTHER_SCALE} ({own.name})"] = is_far
            misfit = (
                f"The covariate {own.name!r} ran from {own.low:g} to {own.high:g} in training, and "
                "is over ten times off for most of these samples: is it in another unit?"
            )
    if misfit and any_scale:
        warn(misfit)
    return matched._replace(
        flags=flags,
        doubts=["; ".join(filter(None, own)) for own in doubts],
        misfit=matched.misfit or misfit * (not any_scale),
    )


def _require_stand_ins(signature: Signature, matrix: Matrix, clinical: np.ndarray) -> None:
    """Printed weights need not say what an unknown covariate counts as."""
    if not signature._is_imported:
        return
    (effect,) = nodes_of(CovariateEffect, signature.params)
    for row, column in np.argwhere(np.isnan(clinical) & np.isnan(effect.mean))[:1]:
        term = signature.covariate_weights.index[column]
        raise ValueError(
            f"{term!r} is unknown for {matrix.sample_name(row)}. Leave that sample out, or import "
            f"the weights with a row '(unknown {term})' that says what it counts as."
        )


def _require_reads(signature: Signature, matrix: Matrix) -> None:
    if (empty := empty_libraries(signature, matrix)).any():
        raise ValueError(
            f"x has no reads for {matrix.sample_name(int(empty.argmax()))}, so nothing can be "
            "said of it. Leave it out."
        )


def require_scale(signature: Signature, matched: Matched) -> None:
    if matched.misfit:
        # Zeros look like logs.
        _require_reads(signature, matched.matrix._replace(values=matched.as_given))
        raise ValueError(
            f"{matched.misfit} Give the values as in training, before the signature's own steps; "
            "if they are so already, any_scale=True (--any-scale) makes the calls all the same."
        )


def scored(signature: Signature, matched: Matched, covariates: Any) -> Scored:
    matrix = matched.matrix
    require_values(signature.learner, matrix)
    given = signature.learner, signature.params, signature._is_valid, matrix.values, covariates
    is_pure = under_trace(given)
    if not is_pure:
        _require_reads(signature, matrix)
    fetch: Any = (lambda own: own) if is_pure else jax.device_get
    scores, details, sets, measured, plain = fetch(scores_and_details(*given))
    numpy, library, unknown = jnp if is_pure else np, signature._library, None
    if library is not None or sets is not None:
        # The scores must not see the gaps in features that nothing needs, but the profile must.
        whole = numpy.where(signature._needed, matrix.values, matched.as_given)
        if library is not None:
            unknown, correlation = library.judged(whole, matched.unregistered)
            details, sets = details | {"correlation": correlation}, with_unknowns(sets, unknown)
        else:
            _, again, of_whole, *_ = fetch(scores_and_details(*given[:3], whole, covariates))
            details |= {name: again[name] for name in again.keys() & {"correlation"}}
            sets = with_unknowns(sets, of_whole[:, -1])
    found = Scored(
        signature, matched, scores, details, sets, (), False, plain, _NO_SHIFT, unknown, measured
    )
    if is_pure:
        return found
    if (failed := ~np.isfinite(scores).all(axis=1)).any():
        raise ValueError(
            f"The signature gives no finite score for {matrix.sample_name(int(failed.argmax()))}. "
            "Either its values lie far outside the training data or below what a log allows, or "
            "the signature comes from a fit under jit that failed: fit it outside to see why."
        )
    outside, is_far = remarks_on_rows(signature, matched, measured)
    # Such rows are out of range throughout, and the cause has been given.
    of_layers = (f"{OTHER_SCALE} ({name})" for name in signature.layers)
    nobody = np.zeros(len(scores), bool)
    is_told = np.any([matched.flags.get(own, nobody) for own in (OTHER_SCALE, *of_layers)], axis=0)
    doubts = [matched.doubts or [""] * len(scores), np.where(is_told, "", outside).tolist()]
    if unknown is not None:
        doubts.insert(0, np.where(unknown, "unknown: unlike every class", "").tolist())
        doubts.append(
            np.where(np.isnan(correlation), "too few peaks to tell unknowns", "").tolist()
        )
    elif sets is not None:
        doubts.append(np.where(sets[:, -1], "unlike every class", "").tolist())
    unlike = ["; ".join(filter(None, own)) for own in zip(*doubts, strict=True)]
    is_alarming = any(matched.doubts) or (is_far & ~is_told).any() or are_too_many(unlike)
    is_alarming = is_alarming or np.any(unknown)
    shift = shift_of_batch(signature, measured[~is_told])
    return found._replace(unlike=unlike, is_alarming=bool(is_alarming), shift=shift)


@Program
def scores_and_details(
    learner: Learner, params: Any, is_valid: Any, values: Any, covariates: Any = None
) -> tuple[Any, ...]:
    """Also any sets, the values as the learner measures them, and its `probability_scores`."""
    features = Features.of(values).beside(covariates)
    scores = jnp.where(is_valid, learner.scores(params, features), jnp.nan)
    others = learner.details, learner.sets, learner.measured
    plain = scores
    if learner.has_decision_rule():
        plain = jnp.where(is_valid, learner.probability_scores(params, features), jnp.nan)
    return scores, *(hook(params, features) for hook in others), plain
