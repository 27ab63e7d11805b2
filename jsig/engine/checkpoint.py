"""Finished batches on disk, so that a killed run can go on."""

import hashlib
import io
import json
import re
import threading
import time
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from _plaintext.files import write_whole
from jsig.combinators.platt import Resampling
from jsig.core.component import Component
from jsig.core.data import TrainingSet
from jsig.engine.compiling import Program
from jsig.engine.shared import Shared, fixed_and_cached
from jsig.numerics.keys import is_key
from jsig.numerics.trees import map_nodes, nodes_of
from jsig.outcomes import Classes

FORMAT_VERSION = 3
_MANIFEST = "checkpoint.json"
# A kill loses at most this share of the time so far, and never more than a minute.
_SHARE_AT_RISK, _MOST_SECONDS_AT_RISK = 0.05, 60.0
_DIFFERENCES = {
    "job": "another kind of run",
    "key": "another key or seed",
    "learner": "another learner",
    "data": "other data, labels, positive class, splits or preprocessing",
}


class Finished(NamedTuple):
    """The results of some items, as flat lists of arrays."""

    items: np.ndarray
    kept: list[np.ndarray]
    summed: list[np.ndarray]


def fingerprint(job: Any, inputs: Any) -> dict[str, str]:
    """A digest for each thing that a result depends on."""
    digests = {part: hashlib.sha256() for part in _DIFFERENCES}
    digests["job"].update(job.__name__.encode())
    for data in nodes_of(TrainingSet, inputs):
        digests["data"].update(data.outcome.fingerprint().encode())
    for leaf in jax.tree.leaves(inputs, is_leaf=lambda node: isinstance(node, Component)):
        if isinstance(leaf, Component):
            # A user's function prints with its address, which differs between processes.
            digests["learner"].update(re.sub(r" at 0x[0-9a-f]+", "", repr(leaf)).encode())
        elif is_key(leaf):
            digests["key"].update(np.asarray(jax.random.key_data(leaf)).tobytes())
        else:
            array = np.ascontiguousarray(leaf)
            digests["data"].update(f"{array.dtype}{array.shape}".encode())
            digests["data"].update(array.data)
    return {part: digest.hexdigest() for part, digest in digests.items()}


def _as_known(version: int, shared: Shared) -> Any:
    """What a format digests: the input of the leading steps, or before format 3 their output."""
    if shared.source is None:
        return shared
    (steps, features), (learner, data, key, _) = shared.source, shared
    if version >= 3:
        return steps, learner, data.with_features(features), key
    # To the very bit as those releases made it: with no padding, and XLA's own options.
    program = Program(fixed_and_cached, (learner.needs_order(),), effort=None)
    features, _ = jax.device_get(program(steps, data.with_features(features), key))
    return learner, data.with_features(features), key


def _labels_by_fold(shared: Any, items: Any) -> list[Any]:
    """In format 1, each fold of a study held its own copy of the labels."""
    sets = (own for own in nodes_of(TrainingSet, shared) if isinstance(own.outcome, Classes))
    return [np.tile(own.y, (len(jax.tree.leaves(items)[0]), 1)) for own in sets]


def _calibrates(inputs: Any) -> bool:
    """Since format 1, inner folds calibrate class scores."""
    parts = (part for node in nodes_of(Component, inputs) for part in node.walk())
    has_classes = any(isinstance(data.outcome, Classes) for data in nodes_of(TrainingSet, inputs))
    return has_classes and any(isinstance(part, Resampling) for part in parts)


class Checkpoint:
    """A folder with a manifest and one NumPy archive for each group of finished items."""

    def __init__(self, folder: Path, job: Any, inputs: Any, *, writes: bool) -> None:
        self._folder, self._writes = folder, writes
        self._waiting: list[Finished] = []
        self._lock = threading.Lock()
        self._began = self._flushed = time.monotonic()
        self._open(job, inputs)

    def _open(self, job: Any, inputs: Any) -> None:
        manifest = self._folder / _MANIFEST
        try:
            stored = dict(json.loads(manifest.read_text())) if manifest.exists() else None
        except (TypeError, ValueError):
            raise self._refusal("has a damaged manifest") from None
        version: Any = FORMAT_VERSION if stored is None else stored.get("format")
        if version not in range(1, FORMAT_VERSION + 1):
            raise self._refusal(f"has format {version}, not {FORMAT_VERSION}")
        # Permutations before format 3 have no statistic for the score's effect.
        self._lacks_association = version < 3 and job.__name__ == "permuted_loss"
        known = map_nodes(Shared, lambda own: _as_known(version, own), inputs)
        digests = fingerprint(job, known)
        if version == 1 and digests.items() - (stored or {}).items():
            digests = fingerprint(job, (known, _labels_by_fold(*inputs)))
        differing = [part for part in digests if stored and stored.get(part) != digests[part]]
        # Since format 1 the verbs also find patients and steps, so a difference is no mistake.
        if version == 1 and (differing or _calibrates(inputs)):
            warnings.warn(
                "The checkpoint holds fits that an earlier release made in another way. They are "
                "left as they are, and made anew.",
                stacklevel=3,
            )
            self._folder /= "format-2"
            self._open(job, inputs)
        elif differing:
            raise self._refusal(f"comes from {_DIFFERENCES[differing[0]]}")
        elif stored is None and self._writes:
            self._folder.mkdir(parents=True, exist_ok=True)
            if any(self._folder.glob("*.npz")):
                raise self._refusal("has lost its manifest")
            write_whole(manifest, json.dumps({"format": FORMAT_VERSION, **digests}).encode())

    def finished(self, kept: int, summed: int) -> Iterator[Finished]:
        """What earlier runs left, given how many arrays the job keeps and sums."""
        for path in sorted(self._folder.glob("*.npz")):
            try:
                with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                    items, *arrays = (archive[f"arr_{i}"] for i in range(len(archive.files)))
            except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
                raise ValueError(f"{path} is damaged. Delete it to redo its batches.") from None
            if self._lacks_association and len(arrays) == kept + summed - 1:
                arrays.insert(kept - 1, np.full(len(items), np.nan))
            if len(arrays) != kept + summed:
                raise self._refusal("comes from a version of jsig that stored other results")
            yield Finished(items, arrays[:kept], arrays[kept:])

    def add(self, batch: Finished) -> None:
        with self._lock:
            self._waiting.append(batch)
        now = time.monotonic()
        if now - self._flushed >= min(_SHARE_AT_RISK * (now - self._began), _MOST_SECONDS_AT_RISK):
            self.flush()

    def flush(self) -> None:
        with self._lock:
            batches, self._waiting, self._flushed = self._waiting, [], time.monotonic()
            if not (batches and self._writes):
                return
            items = np.concatenate([batch.items for batch in batches])
            kept = map(np.concatenate, zip(*(batch.kept for batch in batches), strict=True))
            summed = map(sum, zip(*(batch.summed for batch in batches), strict=True))
            np.savez_compressed(archive := io.BytesIO(), items, *kept, *summed)
            write_whole(self._folder / f"{items.min():09d}.npz", archive.getvalue())

    def _refusal(self, reason: str) -> "CheckpointError":
        return CheckpointError(
            f"The checkpoint in {self._folder} {reason}. Use another folder, or delete it to "
            "start afresh."
        )


class CheckpointError(ValueError):
    """A checkpoint that cannot be resumed. A study stops at it, rather than record a failure."""
