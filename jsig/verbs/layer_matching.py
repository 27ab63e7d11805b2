"""New samples' layers, of which any may be lacking, as the columns of a stack's signature."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.combinators.stack import stack_in
from jsig.numerics.batching import is_traced
from jsig.results.signature import Signature, Training
from jsig.text.wording import listed
from jsig.verbs.cohort import Cohort, Layer
from jsig.verbs.inputs.layers import LayerMaps, are_layers, joined, spans_of
from jsig.verbs.inputs.source import is_source


def with_layers(signature: Signature, cohort: Cohort) -> Cohort:
    """With its spectra measured, and its layers known to be the signature's."""
    x, layers = cohort.x, signature.layers
    if cohort.layers and not layers:
        raise ValueError("A signature of one table cannot be given layers.")
    if not layers:
        return cohort
    maps = getattr(signature.feature_map, "maps", {})
    if not (cohort.layers or isinstance(x, Mapping)):
        raise ValueError(
            f"The signature takes the layers {listed(layers, 10)}. Give those that were measured "
            "by name, as a dict (--layer NAME=FILE)."
        )
    if strange := [name for name in cohort.layers or x if name not in layers]:
        raise ValueError(f"The signature has no layer {strange[0]!r}, only {listed(layers, 10)}.")
    if is_source(x):
        x = x.tables(signature.feature_map or LayerMaps({}))
    elif isinstance(x, Mapping):
        x = {name: own.to_frame().T if is_row(own) else own for name, own in x.items()}
        x = {
            name: maps[name].transform(own) if name in maps and not are_layers({name: own}) else own
            for name, own in x.items()
        }
        x = {name: own.transform(maps[name]) if is_source(own) else own for name, own in x.items()}
        if not are_layers(x):
            raise ValueError(
                "Each layer must be a table with a row for each sample, or its spectra."
            )
    else:
        return cohort
    table, widths = joined(x)
    return cohort.replace(layer=Layer(table, quality=cohort.layer.quality, widths=widths))


def is_row(layer: Any) -> bool:
    return isinstance(layer, pd.Series) and layer.dtype.kind in "biuf"


def layer_signatures(signature: Signature) -> dict[str, Signature]:
    """Each layer's part, for matching and checking its features. None can score."""
    stack, names, each = stack_in(signature.learner), signature._names, {}
    assert stack is not None
    for (name, span), learner in zip(spans_of(names.layers), stack.learners, strict=True):
        features = names.features and tuple(
            own.removeprefix(f"{name}:") for own in names.features[span]
        )
        relevance = jax.tree.map(lambda part, span=span: part[..., span], signature._relevance)
        if not is_traced(relevance) and not relevance.used.any():  # it may yet stand alone
            relevance = relevance._replace(used=relevance.needed)
        if training := signature._training:
            profile = training.profile.take(np.arange(span.start, span.stop))
            training = Training(
                training.key, training.patients, profile, fingerprints=_printed(training, span)
            )
        each[name] = dataclasses.replace(
            signature,
            learner=learner,
            _relevance=relevance,
            _names=dataclasses.replace(names, features=features, layers=()),
            _training=training,
            feature_map=getattr(signature.feature_map, "maps", {}).get(name),
        )
    return each


def _printed(training: Training, span: slice) -> Any:
    """The columns of a layer by which training samples are known."""
    if (prints := training.fingerprints) is None:
        return None
    inside = prints.columns[(prints.columns >= span.start) & (prints.columns < span.stop)]
    return prints._replace(columns=inside - span.start)
