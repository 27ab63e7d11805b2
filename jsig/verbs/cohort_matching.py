"""A cohort of new samples for a signature: screened, and matched as a whole or by layer."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.combinators.conformal import Conformal
from jsig.numerics.batching import is_traced
from jsig.results.signature import Signature
from jsig.text.wording import listed
from jsig.verbs.cohort import Cohort, Layer
from jsig.verbs.feature_ids import positions_of
from jsig.verbs.filling import Matched, no_values
from jsig.verbs.inputs.layers import of_each
from jsig.verbs.inputs.matrix import Matrix, as_matrix
from jsig.verbs.inputs.raw_counts import takes_counts
from jsig.verbs.inputs.source import is_source
from jsig.verbs.layer_matching import layer_signatures, with_layers
from jsig.verbs.matching import (
    as_rows,
    in_training_order,
    is_table,
    quality_of,
    refuse_spoilt,
    scaled_as_in_training,
)

_OF_ALL_LAYERS = "the cut-off or coverage was not set for these layers in particular"


def with_own_layers(signature: Signature, cohort: Cohort) -> Cohort:
    """Without the layers that only another signature takes."""
    if not cohort.layers or is_source(cohort.x):
        return cohort
    each = of_each(cohort.x, cohort.layer.widths)
    if not signature.layers:
        return _with_its_table(signature, cohort, each)
    own = {name: x for name, x in each.items() if name in signature.layers}
    return cohort.replace(x=own) if own else cohort


def _with_its_table(signature: Signature, cohort: Cohort, each: Mapping[str, Any]) -> Cohort:
    """The layer that has most of its features. Who lacks that layer is not `usable`."""
    if not isinstance(cohort.x, pd.DataFrame):
        return cohort
    wanted = signature.features[np.asarray(signature._needed)]
    tables = [*each.items(), *((name, x.add_prefix(f"{name}:")) for name, x in each.items())]
    found = [int((positions_of(wanted, x.columns) >= 0).sum()) for _, x in tables]
    best = [table for table, count in zip(tables, found, strict=True) if count == max(found)]
    if best[1:]:
        names = listed(dict(best), 10)
        cause = f"{names} have them alike" if max(found) else "no layer has any"
        raise ValueError(
            f"A signature of one table needs one layer for its features ({listed(wanted, 3)}), and "
            f"{cause}. Import its weights under names such as '{best[0][0]}:{wanted[0]}'."
        )
    (name, x), quality = best[0], cohort.layer.quality
    quality = quality_of(x) if quality is None else quality.copy()
    quality.loc[x.isna().all(axis=1), ["flags", "usable"]] = f"no {name}", False
    return cohort.replace(layer=Layer(x, quality=quality))


def screened(signature: Signature, cohort: Cohort) -> Cohort:
    """With the `quality` of each sample. Empty libraries and spoilt spectra are not `usable`."""
    cohort = with_layers(signature, cohort)
    x, quality = cohort.x, cohort.layer.quality
    if hasattr(signature.feature_map, "screen") and not (is_table(x) or is_source(x)):
        found = signature.feature_map.screen(x)
        x, quality = found.features, found.quality
    x = x if signature.layers else as_rows(signature, x)
    quality = quality_of(x) if quality is None else quality
    if takes_counts(signature.learner) and not signature.layers:
        is_empty = ~pd.DataFrame(x).select_dtypes("number").fillna(0).any(axis=1).to_numpy()
        quality = quality.copy()
        quality.loc[is_empty, ["flags", "usable"]] = "no reads", False
    return cohort.replace(layer=Layer(x, quality=quality, widths=cohort.layer.widths))


def matched_cohort(signature: Signature, cohort: Cohort, *how: Any) -> Matched:
    """`how` is as for `in_training_order`."""
    cohort = with_layers(signature, cohort)
    x = scaled_as_in_training(signature, cohort.x, cohort.batch if cohort.has_cohorts else None)
    if (quality := cohort.layer.quality) is not None:
        refuse_spoilt(quality["flags"][~quality["usable"]])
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
    given, is_pure = of_each(cohort.x, cohort.layer.widths), is_traced((cohort.x, signature))
    numpy: Any = jnp if is_pure else np
    each = {
        name: _one_layer(part, name, given.get(name), len(cohort.x), numpy, how)
        for name, part in layer_signatures(signature).items()
    }
    matrix = Matrix(
        numpy.hstack([own.matrix.values for own in each.values()]),
        cohort.x.index if isinstance(cohort.x, pd.DataFrame) else None,
        signature._names.features and signature.features,
        signature._names.annotation,
    )
    if not is_pure and (lacks_all := np.isnan(matrix.values).all(axis=1)).any():
        raise no_values(matrix, lacks_all)
    flags = {flag: rows for own in each.values() for flag, rows in own.flags.items()}
    learner, doubts = signature.learner, list[str]()
    is_conformal = any(isinstance(own, Conformal) for own in learner.walk())
    if not is_pure and (is_conformal or learner.has_decision_rule()):
        lacks = np.any([flags[f"no {name}"] for name in each], axis=0)
        doubts = np.where(lacks, _OF_ALL_LAYERS, "").tolist()
    return Matched(
        matrix,
        tuple(f"In {name}: {note}" for name, own in each.items() for note in own.notes),
        flags,
        doubts,
        misfit=" ".join(
            f"In the layer {name}: {own.misfit}" for name, own in each.items() if own.misfit
        ),
        as_given=numpy.hstack([own.as_given for own in each.values()]),
    )


def _one_layer(part: Signature, name: str, x: Any, rows: int, numpy: Any, how: Any) -> Matched:
    """With a row for every sample, which is NaN for those who lack the layer."""
    blank = numpy.full((rows, len(part.features)), np.nan, jnp.result_type(float))
    known = blank if x is None else as_matrix(_numbers_of(x, part)).values
    has = ~numpy.isnan(known).all(axis=1)
    if takes_counts(part.learner):
        has &= numpy.nansum(known, axis=1) > 0  # a library with no reads is none
    flags = {f"no {name}": ~has}
    if x is None or not (is_traced(has) or has.any()):
        return Matched(Matrix(blank), flags=flags, as_given=blank)
    try:
        own = in_training_order(part, x[has] if numpy is np else x, None, *how)
    except ValueError as error:
        raise ValueError(f"In the layer {name}: {error}") from None
    place = has.cumsum() - 1 if numpy is np else slice(None)
    values, as_given = (
        numpy.where(has[:, None], found[place], np.nan)
        for found in (own.matrix.values, own.as_given)
    )
    flags |= {f"{flag} ({name})": has & marked[place] for flag, marked in own.flags.items()}
    return own._replace(matrix=Matrix(values), flags=flags, as_given=as_given)


def _numbers_of(x: Any, signature: Signature) -> Any:
    """Without columns of text that the signature does not know."""
    if not isinstance(x, pd.DataFrame):
        return x
    return x.loc[:, x.columns.isin(signature.features) | [own.kind in "biuf" for own in x.dtypes]]
