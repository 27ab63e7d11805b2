"""Several layers as one matrix, in which a sample that lacks a layer is NaN throughout it."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jsig.numerics.batching import is_traced, numpy_for
from jsig.results.annotation import annotate, carried_by, unpack
from jsig.text.decided import DECIDED, decided_on
from jsig.text.limits import MOST_LAYERS, kept_apart, require_size
from jsig.text.patients import patients_of_layers
from jsig.text.wording import listed, warn
from jsig.verbs.inputs.annotated import as_table, is_anndata
from jsig.verbs.inputs.source import is_source

Widths = tuple[tuple[str, int], ...]  # each layer's name and its number of columns
# A fold may register more peaks than all the spectra do, and every fold needs the same shape.
_ROOM, _SPARE_COLUMNS = 1.5, 64
UNUSED = "unused column "


def are_layers(x: Any) -> bool:
    """Any other dict holds spectra by their ids."""

    def is_layer(own: Any) -> bool:
        return is_source(own) or len(getattr(own, "shape", ())) == 2

    return isinstance(x, Mapping) and bool(x) and all(map(is_layer, x.values()))


def spans_of(widths: Widths) -> Iterator[tuple[str, slice]]:
    start = 0
    for name, width in widths:
        yield name, slice(start, start := start + width)


def who_has(values: np.ndarray, widths: Widths) -> np.ndarray:
    """(layers, rows)"""
    return np.array([~np.isnan(values[:, span]).all(axis=1) for _, span in spans_of(widths)])


def joined(layers: Mapping[Any, Any], by_position: Sequence[Any] = ()) -> tuple[Any, Widths]:
    """Tables by id, and arrays by position. `by_position` are further things that have no ids."""
    each = {str(name): as_table(own) if is_anndata(own) else own for name, own in layers.items()}
    if len(each) > MOST_LAYERS:
        raise ValueError(f"{len(each)} layers are past the limit of {MOST_LAYERS}. Merge some.")
    if bad := [name for name in each if not name.strip() or {":", "="} & set(name)]:
        raise ValueError(f"A layer needs a name, without ':' or '=', and not {bad[0]!r}.")
    ids = {
        name: _ids_of(own)
        for name, own in each.items()
        if is_source(own) or isinstance(own, pd.DataFrame)
    }
    if len(ids) < len(each):
        if ids or len({own.shape[0] for own in each.values()}) > 1:
            raise ValueError(
                "Give every layer as a DataFrame, with the samples' ids; or all as arrays with the "
                "same rows, in which a sample that lacks a layer is NaN."
            )
        arrays = [own.toarray() if hasattr(own, "toarray") else own for own in each.values()]
        widths = tuple((name, own.shape[1]) for name, own in each.items())
        return (numpy_for(arrays) if is_traced(arrays) else np).hstack(arrays), widths
    for name, own in ids.items():
        if not own.is_unique:
            raise ValueError(
                f"Sample ids are repeated in {name}: {listed(own[own.duplicated()].unique())}."
            )
    if len({own.inferred_type == "string" for own in ids.values()}) > 1:
        raise ValueError("Some layers' sample ids are text and others' are not. Give all as text.")
    for name, own in ids.items():
        if ids.keys() - {name} and not any(
            own.isin(ids[other]).any() for other in ids.keys() - {name}
        ):
            warn(f"The layer {name} shares no sample id with another. Layers are joined by id.")
    samples = functools.reduce(lambda all, own: all.union(own, sort=False), ids.values())
    if by_position and not all(own.equals(samples) for own in ids.values()):
        raise ValueError(
            "The layers differ in their samples or in their order, so the outcome and all else "
            "must have the samples' ids: give a Series or a DataFrame."
        )
    if any(map(is_source, each.values())):
        source = LayeredSource(each, samples)
        return source, source.widths
    return side_by_side(each, samples), tuple((name, own.shape[1]) for name, own in each.items())


def _ids_of(layer: Any) -> pd.Index:
    return pd.Index(layer.samples) if is_source(layer) else layer.index


def _prefixed(name: str, features: Any) -> list[str]:
    return [f"{name}:{own}" for own in features]


def side_by_side(tables: Mapping[str, pd.DataFrame], samples: pd.Index) -> pd.DataFrame:
    require_size(len(samples), sum(own.shape[1] for own in tables.values()))
    parts, described = [], []
    for name, own in tables.items():
        names = _prefixed(name, features := kept_apart(own.columns))
        parts.append(pd.DataFrame(own.set_axis(names, axis=1).reindex(samples)))
        described.append(unpack(carried_by(own), features).set_axis(names))
    x = pd.concat(parts, axis=1).rename_axis(index="sample", columns="feature")
    x.attrs = patients_of_layers(tables.values())
    annotate(x, pd.concat(described))
    if told := [f"In {name}: {note}" for name, own in tables.items() for note in decided_on(own)]:
        x.attrs[DECIDED] = " ".join(told)
    return x


def of_each(x: Any, widths: Widths) -> dict[str, Any]:
    """The inverse of `joined`, for tables and arrays."""
    if not isinstance(x, pd.DataFrame):
        return {name: x[:, span] for name, span in spans_of(widths)}
    return {
        name: x.iloc[:, span].rename(columns=lambda own, name=name: own.removeprefix(f"{name}:"))
        for name, span in spans_of(widths)
    }


@dataclasses.dataclass(frozen=True, eq=False)
class LayerMaps:
    """The feature maps of the layers that are spectra."""

    maps: Mapping[str, Any]


class LayeredSource:
    """A feature source of which some layers are sources, and the others tables."""

    def __init__(self, layers: Mapping[str, Any], samples: pd.Index) -> None:
        self.layers, self.samples = layers, samples.tolist()
        self.sources = {name: own for name, own in layers.items() if is_source(own)}
        self.decisions = [note for own in layers.values() for note in decided_on(own)]
        self.attrs = patients_of_layers(layers.values()) | {DECIDED: " ".join(self.decisions)}

    @functools.cached_property
    def widths(self) -> Widths:
        def room(source: Any) -> int:
            whole = source.transform(source.fit(np.arange(len(source.samples))))
            return int(_ROOM * whole.shape[1]) + _SPARE_COLUMNS

        return tuple(
            (name, room(own) if is_source(own) else own.shape[1])
            for name, own in self.layers.items()
        )

    def fit(self, rows: np.ndarray) -> LayerMaps:
        chosen, maps = pd.Index(self.samples)[rows], {}
        for name, source in self.sources.items():
            if not len(own := np.flatnonzero(_ids_of(source).isin(chosen))):
                raise ValueError(f"A training set has no spectrum of the layer {name}.")
            maps[name] = source.fit(own)
        return LayerMaps(maps)

    def tables(self, feature_map: LayerMaps) -> dict[str, pd.DataFrame]:
        if unmapped := self.sources.keys() - feature_map.maps.keys():
            raise ValueError(f"The signature has no layer of spectra named {min(unmapped)!r}.")
        return {
            name: own.transform(feature_map.maps[name]) if is_source(own) else own
            for name, own in self.layers.items()
        }

    def transform(self, feature_map: LayerMaps) -> pd.DataFrame:
        """With each layer as wide as `widths` says. A stack ignores columns that are all NaN."""
        tables, widths = self.tables(feature_map), dict(self.widths)
        for name in self.sources:
            tables[name] = tables[name].reindex(
                columns=_filled(tables[name].columns, widths[name], name)
            )
        return side_by_side(tables, pd.Index(self.samples))

    def match(self, feature_maps: Sequence[LayerMaps]) -> list[list[str]]:
        names: list[list[str]] = [[] for _ in feature_maps]
        for name, width in self.widths:
            own = self.layers[name]
            each = (
                own.match([one.maps[name] for one in feature_maps])
                if is_source(own)
                else [kept_apart(own.columns, quietly=True)] * len(names)
            )
            for whole, features in zip(names, each, strict=True):
                whole += _prefixed(name, _filled(features, width, name))
        return names


def _filled(features: Any, width: int, layer: str) -> list[Any]:
    if len(features) > width:
        raise ValueError(f"A fold found far more peaks in {layer} than all its spectra have.")
    return [*features, *(f"{UNUSED}{at}" for at in range(width - len(features)))]
