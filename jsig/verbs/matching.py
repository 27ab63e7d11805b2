"""New samples, as the columns that a signature was trained on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.combinators.conformal import Conformal
from jsig.numerics.batching import is_traced
from jsig.results.signature import Signature
from jsig.steps.preprocessing.counts import SizeFactors
from jsig.steps.preprocessing.distributions import LogCPM, SampleStep
from jsig.steps.preprocessing.elementwise import Log
from jsig.steps.preprocessing.imputation import Impute
from jsig.steps.selection.orders import ranks_within_samples
from jsig.text.wording import counted, listed, warn
from jsig.verbs.cohort import Cohort, Layer
from jsig.verbs.feature_ids import positions_of, renamed
from jsig.verbs.inputs.checks import imputes
from jsig.verbs.inputs.cohort_scaling import (
    as_code,
    before_scaling,
    is_scaled,
    on_scaling,
    scale_cohorts,
)
from jsig.verbs.inputs.layers import of_each
from jsig.verbs.inputs.matrix import Matrix, as_matrix, kept_apart
from jsig.verbs.inputs.named_scaling import scaled_by
from jsig.verbs.inputs.source import is_source, unregistered
from jsig.verbs.layer_matching import is_row, layer_signatures, with_layers

# Features that the signature does not need still show what scale a sample is on. To judge
# a whole profile, all are kept.
_MOST_BYSTANDERS = 1000
OTHER_SCALE = "other scale"
_OF_ALL_LAYERS = "the cut-off or coverage was not set for these layers in particular"


class Matched(NamedTuple):
    matrix: Matrix
    notes: tuple[str, ...] = ()
    flags: Mapping[str, np.ndarray] = {}  # for each remark, the rows that it applies to
    doubts: Sequence[str] = ()  # a feature map's flags for each row
    levels: np.ndarray | float = np.nan  # as from `Profile.levels`
    misfit: str = ""  # why the rows that are flagged OTHER_SCALE get no call
    as_given: Any = None  # the values before any was filled in
    unscaled: Any = None  # those from before `scale_cohorts`
    absent: Any = ()  # the positions of the features that the new data do not name
    unregistered: Any = None  # the share of each spectrum that the features miss

    @property
    def withheld(self) -> np.ndarray:
        nobody = np.zeros(len(self.matrix.values), bool)
        causes = (rows for flag, rows in self.flags.items() if flag.startswith(OTHER_SCALE))
        return np.any([nobody, *causes], axis=0) if self.misfit else nobody


def in_training_order(
    signature: Signature, x: Any, id_map: Any = None, impute: bool = False, any_scale: bool = False
) -> Matched:
    """Match features by name, and warn of whatever had to be made up or looks wrong."""
    x = _as_rows(signature, x)
    doubts = () if signature.feature_map is None else _quality_of(x)["flags"].tolist()
    missed = None if signature._library is None else unregistered(x)
    trained, needed = signature.features, signature._needed
    notes: list[str] = []
    absent: Any = ()
    x = scaled_as_in_training(signature, x)
    said = on_scaling(x)
    unscaled: Any = before_scaling(x)
    if isinstance(x, pd.DataFrame) and signature._names.features is not None:
        if unscaled is not None:
            unscaled = unscaled.set_axis(kept_apart(x.columns), axis=1)
            unscaled = unscaled if id_map is None else renamed(unscaled, id_map, trained, [])
        x = x.set_axis(kept_apart(x.columns), axis=1)
        x = x if id_map is None else renamed(x, id_map, trained, notes)
        required = np.ones(len(trained), bool) if is_traced(needed) else np.asarray(needed)
        position = positions_of(trained, x.columns)
        x = _by_name(x, position, signature, required, impute, notes)
        absent = np.flatnonzero(position < 0)
        if unscaled is not None:
            unscaled = np.where(position < 0, np.nan, unscaled.to_numpy(float)[:, position])
    elif id_map is not None:
        raise ValueError("id_map needs feature names: a DataFrame, in training and here.")
    matrix = as_matrix(x)
    if matrix.values.shape[1] != len(trained):
        raise ValueError(
            f"The signature was trained on {len(trained):,} features, but x has "
            f"{matrix.values.shape[1]:,} columns. With DataFrames, features are matched by name."
        )
    is_pure = is_traced((matrix.values, signature))
    if impute and (is_pure or (signature._training is None and not signature._is_imported)):
        raise ValueError("impute=True needs a signature fitted and applied outside jit and vmap.")
    matched = Matched(
        matrix,
        doubts=doubts,
        as_given=matrix.values,
        unscaled=unscaled,
        absent=absent,
        unregistered=missed,
    )
    if not is_pure and signature._training is not None:
        matched = _checked_and_filled(signature, matched, impute, any_scale, notes)
    elif not is_pure and signature._is_imported:
        matched = _filled_from_each_other(signature, matched, impute, notes)
    for note in notes:
        warn(note)
    # Features that nothing reads may be absent or missing; 1 is a value that every step takes.
    values = (jnp if is_pure else np).where(needed, matched.matrix.values, 1)
    return matched._replace(matrix=matrix._replace(values=values), notes=(*said, *notes))


def scaled_as_in_training(signature: Signature, x: Any, cohort: Any = None) -> Any:
    if is_traced(signature) or is_scaled(x) or not (how := signature.training.get("scaled")):
        return x
    if as_code(how) != how:
        return scale_cohorts(x, cohort) if isinstance(x, pd.DataFrame) else x
    if not isinstance(x, pd.DataFrame):
        raise TypeError(f"The signature takes values after {how}, so give them as a DataFrame.")
    return scaled_by(how, x, cohort)


def weighted_columns(signature: Signature, x: Any, id_map: Any) -> tuple[pd.DataFrame, np.ndarray]:
    """All the new features, and where each of the signature's stands among them, or -1."""
    if not isinstance(x, pd.DataFrame) or signature._names.features is None:
        return pd.DataFrame(np.asarray(x)), np.arange(len(signature.features))
    x = x.select_dtypes("number")
    x = x.set_axis(kept_apart(x.columns, quietly=True), axis=1)
    x = x if id_map is None else renamed(x, id_map, signature.features, [])
    return x, positions_of(signature.features, x.columns)


def screened(signature: Signature, cohort: Cohort) -> Cohort:
    """With the `quality` of each sample. Empty libraries and spoilt spectra are not `usable`."""
    cohort = with_layers(signature, cohort)
    x, quality = cohort.x, cohort.layer.quality
    if hasattr(signature.feature_map, "screen") and not (_is_table(x) or is_source(x)):
        found = signature.feature_map.screen(x)
        x, quality = found.features, found.quality
    x = x if signature.layers else _as_rows(signature, x)
    quality = _quality_of(x) if quality is None else quality
    takes_counts = any(isinstance(part, LogCPM | SizeFactors) for part in signature.learner.walk())
    if takes_counts and not signature.layers:
        is_empty = ~pd.DataFrame(x).select_dtypes("number").fillna(0).any(axis=1).to_numpy()
        quality = quality.copy()
        quality.loc[is_empty, ["flags", "usable"]] = "no reads", False
    return cohort.replace(layer=Layer(x, quality=quality, widths=cohort.layer.widths))


def matched_cohort(signature: Signature, cohort: Cohort, *how: Any) -> Matched:
    """`how` is as for `in_training_order`."""
    cohort = with_layers(signature, cohort)
    x = scaled_as_in_training(signature, cohort.x, cohort.batch if cohort.has_cohorts else None)
    if (quality := cohort.layer.quality) is not None:
        _refuse(quality["flags"][~quality["usable"]])
    if signature.layers:
        matched = _layer_by_layer(signature, cohort, *how)
        given = [""] * len(matched.matrix.values) if quality is None else quality["flags"]
        doubts = zip(given, matched.doubts or [""] * len(given), strict=True)
        return matched._replace(doubts=["; ".join(filter(None, own)) for own in doubts])
    matched = in_training_order(signature, x, *how)
    return matched if quality is None else matched._replace(doubts=quality["flags"].tolist())


def _layer_by_layer(signature: Signature, cohort: Cohort, id_map: Any, *how: Any) -> Matched:
    """Each layer is matched and checked on its own, in the samples that have it."""
    if id_map is not None:
        raise ValueError("An id map is for one table. Rename the features of each layer.")
    given, rows = of_each(cohort.x, cohort.layer.widths), len(cohort.x)
    is_pure = is_traced((cohort.x, signature))
    numpy: Any = jnp if is_pure else np
    values, as_given, notes, flags, misfits = list[Any](), list[Any](), [], {}, []
    for name, part in layer_signatures(signature).items():
        blank = numpy.full((rows, len(part.features)), np.nan, jnp.result_type(float))
        x = given.get(name, blank)
        known = as_matrix(_numbers_of(x, part)).values
        has = ~numpy.isnan(known).all(axis=1)
        if any(isinstance(own, LogCPM | SizeFactors) for own in part.learner.walk()):
            has &= numpy.nansum(known, axis=1) > 0  # a library with no reads is none
        flags[f"no {name}"] = ~has
        if name not in given or not (is_traced(has) or has.any()):
            values, as_given = [*values, blank], [*as_given, blank]
            continue
        try:
            own = in_training_order(part, x if is_pure else x[has], None, *how)
        except ValueError as error:
            raise ValueError(f"In the layer {name}: {error}") from None
        for whole, found in [(values, own.matrix.values), (as_given, own.as_given)]:
            if not is_pure:
                found = found[has.cumsum() - 1]
            whole.append(numpy.where(has[:, None], found, np.nan))
        flags |= {
            f"{flag} ({name})": has & marked[has.cumsum() - 1] for flag, marked in own.flags.items()
        }
        notes += [f"In {name}: {note}" for note in own.notes]
        misfits += [f"In the layer {name}: {own.misfit}"] * bool(own.misfit)
    samples = cohort.x.index if isinstance(cohort.x, pd.DataFrame) else None
    matrix = Matrix(
        numpy.hstack(values),
        samples,
        signature._names.features and signature.features,
        signature._names.annotation,
    )
    if not is_pure and (lacks_all := np.isnan(matrix.values).all(axis=1)).any():
        raise _no_values(matrix, lacks_all)
    is_plain = not (
        signature.learner.has_decision_rule()
        or any(isinstance(own, Conformal) for own in signature.learner.walk())
    )
    doubts: Any = ()
    if not (is_pure or is_plain):
        lacks = np.any([flags[f"no {name}"] for name in signature.layers], axis=0)
        doubts = np.where(lacks, _OF_ALL_LAYERS, "").tolist()
    return Matched(
        matrix,
        tuple(notes),
        flags,
        doubts,
        misfit=" ".join(misfits),
        as_given=numpy.hstack(as_given),
    )


def _numbers_of(x: Any, signature: Signature) -> Any:
    """Without columns of text that the signature does not know."""
    if not isinstance(x, pd.DataFrame):
        return x
    return x.loc[:, x.columns.isin(signature.features) | [own.kind in "biuf" for own in x.dtypes]]


def _quality_of(x: Any) -> pd.DataFrame:
    """As far as a table from `spectra.transform` tells."""
    told = getattr(x, "attrs", {}).get("flags") or {}
    ids = x.index if isinstance(x, pd.DataFrame) else pd.RangeIndex(len(x))
    return pd.DataFrame({"flags": [told.get(own, "") for own in ids], "usable": True}, ids)


def _refuse(spoilt: Any) -> None:
    if len(spoilt):
        causes = listed([f"{name} ({flags})" for name, flags in spoilt.items()], 20)
        raise ValueError(f"These spectra cannot be classified, so leave them out: {causes}.")


def _is_table(x: Any) -> bool:
    return isinstance(x, pd.DataFrame) or is_row(x)


def _as_rows(signature: Signature, x: Any) -> Any:
    if signature.feature_map is not None and not _is_table(x):
        feature_map = signature.feature_map
        table = x.transform(feature_map) if is_source(x) else feature_map.transform(x)
        _refuse({name: table.attrs["flags"][name] for name in table.attrs.get("unusable", ())})
        return table
    if isinstance(x, pd.Series):
        return x.to_frame().T
    if not isinstance(x, pd.DataFrame) and np.ndim(x) == 1:
        return x[None] if is_traced(x) else np.asarray(x)[None]
    return x


def _by_name(
    x: pd.DataFrame,
    position: np.ndarray,
    signature: Signature,
    required: np.ndarray,
    impute: bool,
    notes: list[str],
) -> pd.DataFrame:
    trained = signature.features
    absent = trained[required & (position < 0)]
    if len(absent):
        flipped = " Samples belong in rows: transpose x." if absent[0] in x.index else ""
        lacking = f"{counted(len(absent), 'feature')} that the new data lack: {listed(absent, 20)}."
        is_dropped = signature._is_imported and signature._training is None
        if not impute:
            how = "leave their terms out" if is_dropped else "fill them in from the training data"
            remedy = (
                f" If they go by other ids, give id_map= (--id-map); to {how}, "
                "impute=True (--impute)."
            )
            raise ValueError(f"The signature needs {lacking}{flipped or remedy}")
        used = np.asarray(signature._relevance.used)
        if used.any() and (position[used] < 0).all():
            raise ValueError(
                f"Every weighted feature would be imputed. There are {lacking}{flipped}"
            )
        weighted = f"{(position[used] < 0).sum()} of the {used.sum()} that the classifier weights"
        said = f"Imputed {lacking} They include {weighted}."
        dropped = f"Left out of the sum {lacking} That shifts the score, and so any probability."
        notes.append(dropped if is_dropped else said)
    bystanders = np.flatnonzero(~required & (position >= 0))
    prints = (
        None if is_traced(signature) else signature._training and signature._training.fingerprints
    )
    printed = np.intersect1d(bystanders, prints.columns) if prints else bystanders[:0]
    if signature._library is None and not any(
        isinstance(part, Conformal) for part in signature.learner.walk()
    ):
        bystanders = np.union1d(bystanders[:: max(1, len(bystanders) // _MOST_BYSTANDERS)], printed)
    extra = x.iloc[:, position[bystanders]].set_axis(trained[bystanders], axis=1)
    extra = extra.select_dtypes("number")
    taken = required & (position >= 0)
    own = x.iloc[:, position[taken]].set_axis(trained[taken], axis=1)
    return pd.concat([own, extra.where(extra.abs() < 1e15)], axis=1).reindex(columns=trained)


def _checked_and_filled(
    signature: Signature, matched: Matched, impute: bool, any_scale: bool, notes: list[str]
) -> Matched:
    assert signature._training is not None
    matrix, misfit = matched.matrix, ""
    values, needed = matrix.values, np.asarray(signature._needed)
    columns = np.flatnonzero(needed | ~np.isnan(values).all(axis=0))
    profile, known = signature._training.profile.take(columns), values[:, columns]
    pipelines = signature.learner.pipelines()
    rescales = all(any(isinstance(step, SampleStep) for step in steps) for steps in pipelines)
    difference, rows = profile.other_scale(known, rescales)
    rows &= signature.feature_map is None and not ranks_within_samples(signature.learner)
    if difference and rows.any():
        misfit = f"The values of {counted(int(rows.sum()), 'sample')} {difference}."
        notes += [misfit] * any_scale
    gaps = np.isnan(values) & needed
    flags = {OTHER_SCALE: rows, "imputed": gaps.any(axis=1)}
    if (blank := np.isnan(known).all(axis=1)).any() and len(columns):
        raise _no_values(matrix, blank)
    if gaps.any() and not imputes(signature.learner):
        if not impute:
            raise ValueError(
                f"x has a missing value at {matrix.locate(gaps)}, and the signature imputes none. "
                "To fill it in from the training data, give impute=True (--impute)."
            )
        if scattered := int(gaps[:, ~gaps.all(axis=0)].sum()):
            notes.append(f"Imputed {counted(scattered, 'missing value')} from the training data.")
        values = values.copy()
        values[:, columns] = np.where(np.isnan(known), profile.stand_ins(known, rescales), known)
    elif any(isinstance(own, Impute) and own.method == "auto" for own in signature.learner.walk()):
        # A feature that the platform lacks is not thereby low.
        values, stand_ins = values.copy(), profile.stand_ins(known, rescales)
        values[:, columns] = np.where(np.isin(columns, matched.absent), stand_ins, known)
    if misfit and not any_scale:
        # They get no call, but must pass steps such as a log.
        values = values.copy()
        values[np.ix_(rows, columns)] = np.nan_to_num(profile.median, nan=1)
    return matched._replace(
        matrix=matrix._replace(values=values),
        flags=flags,
        levels=np.nan if rescales else profile.levels(known, len(needed)),
        misfit="" if any_scale else misfit,
    )


def _filled_from_each_other(
    signature: Signature, matched: Matched, impute: bool, notes: list[str]
) -> Matched:
    """Imported weights bring no training values."""
    matrix = matched.matrix
    if not (gaps := np.isnan(matrix.values)).any():
        return matched
    if (blank := gaps.all(axis=1)).any():
        raise _no_values(matrix, blank)
    if not impute:
        raise ValueError(
            f"x has a missing value, or one that cannot be scaled, at {matrix.locate(gaps)}. "
            "To give it the median of the other samples, use impute=True (--impute)."
        )
    if scattered := int(gaps[:, ~gaps.all(axis=0)].sum()):
        notes.append(f"Gave {counted(scattered, 'missing value')} the median of the other samples.")
    nothing = float(any(isinstance(part, Log) for part in signature.learner.walk()))
    medians = pd.DataFrame(matrix.values).median().fillna(nothing).to_numpy(matrix.values.dtype)
    values = np.where(gaps, medians, matrix.values)
    return matched._replace(
        matrix=matrix._replace(values=values), flags={"imputed": gaps.any(axis=1)}
    )


def _no_values(matrix: Matrix, blank: np.ndarray) -> ValueError:
    return ValueError(
        f"x has no value at all for {matrix.sample_name(int(blank.argmax()))}, so nothing can be "
        "said of it. Leave it out."
    )
