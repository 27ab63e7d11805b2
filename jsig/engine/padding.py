"""Rows of weight 0 and masked columns, added so that cohorts of similar size share programs."""

from __future__ import annotations

import dataclasses
import math
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jsig.core.component import Component
from jsig.core.contracts import Learner
from jsig.core.data import TrainingSet
from jsig.core.features import Centred, Features
from jsig.engine import cache, identity
from jsig.engine.shared import Shared
from jsig.engine.variants import Variants
from jsig.numerics.axes import AXES, LAST_ROW
from jsig.numerics.keys import is_key
from jsig.numerics.trees import map_nodes, nodes_of

# A new size leaves room for a somewhat larger cohort; a known one serves this much smaller ones.
_HEADROOM, _MOST_SLACK = 1.05, 1.2
_ROW_STEP, _COLUMN_STEPS_IN_AN_OCTAVE, _FEWEST_PADDED_COLUMNS = 4, 64, 20
_MOST_REMEMBERED = 200

_known_sizes: dict[str, list[list[int]]] = {}
_lock = threading.Lock()


class Size(NamedTuple):
    rows: int
    columns: int = 0

    def padded_for(self, users: Any = None) -> Size:
        """The size to pad to, for programs that read the pytree `users`.

        The first size that they were given and that fits is taken again, in later runs too, so
        that no boundary between sizes falls between two similar cohorts.
        """
        parts = [part for user in nodes_of(Component, users) for part in user.walk()]
        try:
            family = cache.digest(["sizes", identity.described(jax.tree.structure(users))])
        except identity.Foreign:
            return self  # a user's code may count rows or columns
        # Only this generator gives a longer draw the same beginning.
        keeps_draws = jax.config.values.get("jax_threefry_partitionable", True) and all(
            str(leaf.dtype) == "key<fry>" for leaf in jax.tree.leaves(users) if is_key(leaf)
        )
        if not keeps_draws or not all(part.is_padding_invariant(*self) for part in parts):
            return self
        if jax.process_count() > 1:
            return self._rounded()  # hosts must agree, whatever each remembers
        with _lock:
            known = _known_sizes.setdefault(family, [])
            if not any(map(self._fits, known)):
                stored: Any = (cache.read(family) or [[]])[0]
                known += [size for size in stored if size not in known]
            if not any(map(self._fits, known)):
                known.append(list(self._rounded()))
                cache.write(family, known[-_MOST_REMEMBERED:])
            return Size(*next(filter(self._fits, known)))

    def _rounded(self) -> Size:
        rows = _ROW_STEP * math.ceil(self.rows * _HEADROOM / _ROW_STEP)
        if self.columns < _FEWEST_PADDED_COLUMNS:
            return Size(rows, self.columns)
        step = max(2 ** int(math.log2(self.columns)) // _COLUMN_STEPS_IN_AN_OCTAVE, 1)
        return Size(rows, step * math.ceil(self.columns * _HEADROOM / step))

    def _fits(self, size: list[int]) -> bool:
        rows, columns = size
        return (
            self.rows <= rows <= self.rows * _MOST_SLACK + _ROW_STEP
            and self.columns <= columns <= self.columns * _MOST_SLACK
        )

    def of(self, tree: Any) -> Any:
        """`tree` with the records in it padded or cropped to this size, on the host."""
        return self._resized(tree, _resized)

    def form_of(self, tree: Any) -> Any:
        """As `of`, but with arrays that take no memory, for compiling ahead."""
        return self._resized(tree, lambda part, shape, _: np.broadcast_to(part.dtype.type(), shape))

    def _resized(self, tree: Any, resize: Callable[..., Any]) -> Any:
        def record(node: Any) -> Any:
            changes = {}
            for name in getattr(node, "_fields", None) or vars(node):
                part = getattr(node, name)
                if part is None or name not in AXES[type(node)] or type(part) in AXES:
                    changes[name] = self._resized(part, resize)
                    continue
                axes, fill = AXES[type(node)][name]
                wanted = zip(axes.rjust(part.ndim, "."), part.shape, strict=True)
                sizes = {"n": self.rows, "p": self.columns}
                changes[name] = resize(part, tuple(sizes.get(*axis) for axis in wanted), fill)
            return type(node)(**changes)

        return map_nodes(tuple(AXES), record, tree)


def padded_for_fits(shared: Any, items: Any, *, form_only: bool = False) -> tuple[Any, Any, Size]:
    """What a job reads, padded, with the work done that its fits would each repeat.

    Also gives the size to crop the results to.
    """
    shared = map_nodes(Shared, lambda own: own._replace(source=None), shared)
    if not (matrices := nodes_of(Features, (shared, items))):
        return shared, items, Size(0)
    own = Size(*map(max, zip(*(matrix.values.shape[-2:] for matrix in matrices), strict=True)))
    size = own if isinstance(shared, Variants) else own.padded_for(shared)
    shared, items = (size.form_of if form_only else size.of)((shared, items))
    sorts = any(learner.needs_order() for learner in nodes_of(Learner, shared))

    def completed(data: TrainingSet) -> TrainingSet:
        features, unpadded = data.features, np.array(own, np.int32)
        if form_only:
            order: Any = np.broadcast_to(np.int32(), size[::-1]) if sorts else None
            centred = Centred(features.scale, features.values, features.values)
            features = features._replace(cached_centred=centred, cached_order=order)
        else:
            features = features.cached(order=sorts)
        return dataclasses.replace(data, features=features, unpadded=unpadded)

    return map_nodes(TrainingSet, completed, shared), items, own


def _resized(part: Any, shape: tuple[int, ...], fill: Any) -> np.ndarray:
    part = np.asarray(part)
    common = tuple(slice(min(sizes)) for sizes in zip(part.shape, shape, strict=True))
    if part[common].shape == shape:
        return part[common]
    padded = np.full(shape, 0 if fill is LAST_ROW else fill, part.dtype)
    padded[common] = part[common]
    if fill is LAST_ROW:
        rows = part.shape[-2]
        padded[..., rows:, :] = padded[..., rows - 1 : rows, :]
    return padded
