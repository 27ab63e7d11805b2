"""Learners as JSON and parameters as named arrays, by public names and field names alone."""

import dataclasses
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jsig.combinators.recalibrated import Recalibrated
from jsig.core.component import Component
from jsig.core.contracts import Problem
from jsig.learners.published import Published
from jsig.numerics.keys import is_key

_Own = TypeVar("_Own", bound=Callable[..., Any])
_REGISTERED: dict[str, Any] = {}


def register(own: _Own) -> _Own:
    """Let `save` and `load` handle a learner, a step or a function (a kernel, a score) of yours.

    A file stores its name and settings, never its code, so the program that loads the file must
    register it too. It is returned unchanged, so this works as a decorator.
    """
    if not callable(own) or not _name_of(own).isidentifier():
        raise TypeError(f"register takes a class or a function with a name, not {own!r}.")
    _REGISTERED[_name_of(own)] = own
    return own


def _name_of(own: Any) -> str:
    is_component = isinstance(own, type) and issubclass(own, Component)
    return own.name if is_component else getattr(own, "__name__", repr(own))


def built_in(kind: type[Component] = Component) -> Iterator[type[Component]]:
    for child in kind.__subclasses__():
        if child.__module__.startswith("jsig."):
            yield child
            yield from built_in(child)


def _built_in_named(name: str) -> type[Component] | None:
    # Looking up a public name defines its class, and those that it is made of.
    getattr(sys.modules["jsig"], name, None)
    kinds: list[type[Component]] = [*built_in(), Published, Recalibrated]  # those two have none
    return next((kind for kind in kinds if kind.name == name), None)


def encode(value: Any) -> Any:
    """JSON for a learner, a setting or a label. A tuple is a JSON list; all else is tagged."""
    if isinstance(value, Component):
        kind = type(value)
        tag = {"jsig": kind.name} if kind.__module__.startswith("jsig.") else _own_tag(kind)
        return tag | {"fields": {f.name: encode(getattr(value, f.name)) for f in kind.fields()}}
    if isinstance(value, np.generic | np.ndarray | jax.Array) and value.dtype.kind in "biufU":
        array = np.asarray(value)
        if not array.ndim:
            return encode(array.item())
        cells = encode(tuple(array.ravel().tolist()))
        return {"array": cells, "dtype": array.dtype.str, "shape": list(array.shape)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if type(value) is tuple:
        return [encode(item) for item in value]
    if type(value) is list:
        return {"list": encode(tuple(value))}
    if type(value) is dict:
        return {"dict": encode(tuple(value.items()))}
    if callable(value):
        return _own_tag(value)
    raise ValueError(f"Cannot save {value!r}: labels, names and settings must be text or numbers.")


def _own_tag(own: Any) -> dict[str, Any]:
    name = _name_of(own)
    if _REGISTERED.get(name) is not own:
        raise ValueError(
            f"Cannot save {name}, which is not part of jsig. A file never holds code: name it with "
            "jsig.register before saving, and again in the program that loads the file."
        )
    return {"own": name}


def decode(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(decode, stored))
    if not isinstance(stored, dict):
        return stored
    if "array" in stored:
        return np.array(decode(stored["array"]), stored["dtype"]).reshape(stored["shape"])
    for tag, build in [("float", float), ("list", list), ("dict", dict)]:
        if tag in stored:
            return build(decode(stored[tag]))
    if "own" in stored:
        found, remedy = _REGISTERED.get(stored["own"]), "Define it and call jsig.register first."
    else:
        found = _built_in_named(stored["jsig"])
        remedy = "Upgrade jsig."
    if found is None:
        name = stored.get("own") or stored["jsig"]
        raise ValueError(f"it uses {name!r}, which this program does not know. {remedy}")
    return _component(found, stored["fields"]) if "fields" in stored else found


def _component(kind: type[Component], stored: Mapping[str, Any]) -> Component:
    """Settings that were added after the file was written take their defaults."""
    fields = {field.name: field.default for field in kind.fields()}
    if unknown := stored.keys() - fields.keys():
        raise ValueError(f"{kind.name} has no setting {min(unknown)!r} here. Upgrade jsig.")
    fields |= {name: decode(value) for name, value in stored.items()}
    if lacking := [name for name, value in fields.items() if value is dataclasses.MISSING]:
        raise ValueError(f"it gives {kind.name} no {lacking[0]!r}.")
    return object.__new__(kind).replace(**fields)


def to_arrays(tree: Any, prefix: str) -> dict[str, np.ndarray]:
    """Each leaf under its path, such as `params/fitted/parts/0/columns`."""
    return {
        name: np.array(jax.random.key_data(leaf) if is_key(leaf) else leaf, order="C")
        for name, leaf in zip(_paths(tree, prefix), jax.tree.leaves(tree), strict=True)
        if name is not None
    }


def from_arrays(layout: Any, prefix: str, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `to_arrays`. `layout` has the tree's form, and each leaf's rank and type."""

    def leaf(name: str | None, like: Any) -> Any:
        if name is None:
            return np.zeros(like.shape, like.dtype)
        if name not in arrays or arrays[name].ndim != len(like.shape) + is_key(like):
            raise ValueError(f"its array {name!r} is absent or has another shape.")
        if is_key(like):
            return jax.random.wrap_key_data(jnp.asarray(arrays[name]))
        return arrays[name].astype(like.dtype)

    leaves, structure = jax.tree.flatten(layout)
    return jax.tree.unflatten(structure, map(leaf, _paths(layout, prefix), leaves))


def _paths(tree: Any, prefix: str | None) -> Iterator[str | None]:
    """In the order of the leaves. Counts of problems get None: the notes already tell of them."""
    if isinstance(tree, Component):
        names = [field.name for field in tree.fields() if "static" not in field.metadata]
        children = [(name, getattr(tree, name)) for name in names]
    elif jax.tree_util.all_leaves([tree]):
        yield prefix
        return
    else:
        level, _ = jax.tree.flatten_with_path(tree, lambda node: node is not tree)
        children = [(_key_name(path[0]), child) for path, child in level]
    for name, child in children:
        is_stored = prefix is not None and not isinstance(name, Problem)
        yield from _paths(child, f"{prefix}/{name}" if is_stored else None)


def _key_name(key: Any) -> Any:
    return next(getattr(key, part) for part in ("name", "idx", "key") if hasattr(key, part))
