"""New samples, as the columns that a signature was trained on."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.combinators.conformal import Conformal
from jsig.numerics.batching import is_traced
from jsig.results.signature import Signature
from jsig.text.wording import counted, listed, warn
from jsig.verbs.feature_ids import positions_of, renamed
from jsig.verbs.filling import Matched, checked_and_filled, filled_from_each_other
from jsig.verbs.inputs.cohort_scaling import (
    as_code,
    before_scaling,
    is_scaled,
    on_scaling,
    scale_cohorts,
)
from jsig.verbs.inputs.matrix import as_matrix, kept_apart
from jsig.verbs.inputs.named_scaling import scaled_by
from jsig.verbs.inputs.source import is_source, unregistered
from jsig.verbs.layer_matching import is_row

# Features that the signature does not need still show what scale a sample is on. To judge
# a whole profile, all are kept.
_MOST_BYSTANDERS = 1000


def in_training_order(
    signature: Signature, x: Any, id_map: Any = None, impute: bool = False, any_scale: bool = False
) -> Matched:
    """Match features by name, and warn of whatever had to be made up or looks wrong."""
    x = as_rows(signature, x)
    doubts = () if signature.feature_map is None else quality_of(x)["flags"].tolist()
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
        matched = checked_and_filled(signature, matched, impute, any_scale, notes)
    elif not is_pure and signature._is_imported:
        matched = filled_from_each_other(signature, matched, impute, notes)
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


def quality_of(x: Any) -> pd.DataFrame:
    """As far as a table from `spectra.transform` tells."""
    told = getattr(x, "attrs", {}).get("flags") or {}
    ids = x.index if isinstance(x, pd.DataFrame) else pd.RangeIndex(len(x))
    return pd.DataFrame({"flags": [told.get(own, "") for own in ids], "usable": True}, ids)


def refuse_spoilt(spoilt: Any) -> None:
    if len(spoilt):
        causes = listed([f"{name} ({flags})" for name, flags in spoilt.items()], 20)
        raise ValueError(f"These spectra cannot be classified, so leave them out: {causes}.")


def is_table(x: Any) -> bool:
    return isinstance(x, pd.DataFrame) or is_row(x)


def as_rows(signature: Signature, x: Any) -> Any:
    if signature.feature_map is not None and not is_table(x):
        feature_map = signature.feature_map
        table = x.transform(feature_map) if is_source(x) else feature_map.transform(x)
        refuse_spoilt(
            {name: table.attrs["flags"][name] for name in table.attrs.get("unusable", ())}
        )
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
