"""Run one pure function on many items: one compiled program, all devices, bounded memory."""

import dataclasses
import functools
import threading
from typing import Any

import jax
import numpy as np

from jsig.core.contracts import Trainable
from jsig.engine.checkpoint import Checkpoint, CheckpointError, Finished
from jsig.engine.compiling import Executable, Program
from jsig.engine.devices import Placement
from jsig.engine.jax_internals import Effort
from jsig.engine.padding import Size, padded_for_fits
from jsig.engine.program import Job, run_batch
from jsig.engine.settings import Settings, current_settings
from jsig.engine.threads import awaited, run_in_chunks
from jsig.numerics.batching import map_in_lanes, on_cpu
from jsig.numerics.trees import nodes_of

_MOST_ROUNDS_IN_A_CALL = 32
_CALL_INPUT_BYTES = 2**25
_MOST_CELLS_OF_SHORT_WORK = 2**21
_TRACED_ACCELERATOR_LANES = 16


def run_traced(job: Job, shared: Any, items: Any) -> tuple[Any, Any]:
    """`run` for use inside a caller's own `jit` or `vmap`."""
    default = 1 if on_cpu() else _TRACED_ACCELERATOR_LANES
    lanes = current_settings().batch_size or default
    kept, summed = map_in_lanes(functools.partial(job, shared), items, lanes)
    return kept, jax.tree.map(lambda part: part.sum(axis=0), summed)


def run(job: Job, shared: Any, items: Any, title: str) -> tuple[Any, Any]:
    """Apply `job`, a module-level function, to each row of the NumPy arrays in `items`."""
    settings = current_settings()
    placement = Placement.of(settings)
    checkpoint = None
    if folder := settings.next_checkpoint():
        writes = not placement.spans_hosts or jax.process_index() == 0
        checkpoint = Checkpoint(folder, job, (shared, items), writes=writes)
    shared, items, own = padded_for_fits(shared, items)
    shared = placement.copied(shared)
    program, threads = _fit_to_memory(job, placement, shared, items, settings)

    results = _Results(program.compiled.results, own, _count(items))
    for batch in checkpoint.finished(*results.sizes) if checkpoint else ():
        results.add(batch)
    pending = np.flatnonzero(~results.is_done)
    fewest, minus_most = placement.agreed(np.array([len(pending), -len(pending)]))
    if fewest != -minus_most:
        raise CheckpointError("The hosts see different checkpoints: use a folder that all share.")

    def work(first_round: int, last_round: int) -> None:
        rows = pending[first_round * program.width : last_round * program.width]
        batch = Finished(rows, *map(jax.tree.leaves, own.of(program(rows))))
        results.add(batch)
        if checkpoint:
            checkpoint.add(batch)

    try:
        run_in_chunks(
            work,
            -(-len(pending) // program.width),
            threads=threads,
            # Hosts must make the same calls, so they cannot size them by their own clocks.
            largest=1 if placement.spans_hosts else program.rounds,
            title=title,
        )
    finally:
        if checkpoint:
            checkpoint.flush()
    return results.trees()


def start_compiling(job: Job, shared: Any, items: Any) -> None:
    """Get the program for `run` under way. Only the form of `shared` and `items` counts."""
    settings = current_settings()
    placement = Placement.of(settings)
    if placement.mesh is None:
        shared, items, _ = padded_for_fits(shared, items, form_only=True)
        _Program(job, placement, shared, items, settings.batch_size or 1)


def _effort(shared: Any) -> Effort:
    """By the largest array, or sooner if there is a sort order, which fits sweep many times."""
    learners = (own for part in nodes_of(Trainable, shared) for own in part.walk())
    if any(getattr(own, "_is_stepwise", False) for own in learners):
        return "stepwise"
    leaves = jax.tree.leaves(shared)
    work = max(leaf.size * (4 if leaf.dtype.kind == "i" else 1) for leaf in leaves if np.ndim(leaf))
    return "long" if work > _MOST_CELLS_OF_SHORT_WORK else "short"


def _count(items: Any) -> int:
    return len(jax.tree.leaves(items)[0])


@dataclasses.dataclass
class _Program:
    """A job compiled for one number of lanes."""

    job: Job
    placement: Placement
    shared: Any
    items: Any
    lanes: int

    def __post_init__(self) -> None:
        self.width = self.lanes * len(self.placement.devices)
        item_bytes = sum(part[0].nbytes for part in jax.tree.leaves(self.items))
        rounds = _CALL_INPUT_BYTES // (item_bytes * self.lanes)
        self.rounds = int(np.clip(rounds, 1, _MOST_ROUNDS_IN_A_CALL))
        program = Program(run_batch, (self.job, self.placement.mesh), _effort(self.shared))
        inputs = self._inputs(np.arange(1))
        self._compiling = program.start(self.shared, *inputs, devices=self.placement.devices)

    @functools.cached_property
    def compiled(self) -> Executable:
        return awaited(self._compiling, "compiling")

    def _inputs(self, rows: np.ndarray) -> Any:
        slots = np.arange(self.rounds * self.width).reshape(self.rounds, -1, self.lanes)
        slots = slots.swapaxes(0, 1)
        padded = rows[np.minimum(slots, len(rows) - 1)]
        items = jax.tree.map(lambda part: part[padded], self.items)
        return self.placement.sharded((items, slots < len(rows)))

    def __call__(self, rows: np.ndarray) -> tuple[Any, Any]:
        kept, summed = self.placement.fetched(self.compiled.run(self.shared, *self._inputs(rows)))

        def by_item(part: np.ndarray) -> np.ndarray:
            slots = self.rounds * self.width
            return part.swapaxes(0, 1).reshape(slots, *part.shape[3:])[: len(rows)].copy()

        total = jax.tree.map(lambda part: part.sum(axis=0, dtype=part.dtype), summed)
        return jax.tree.map(by_item, kept), total


def _fit_to_memory(
    job: Job, placement: Placement, shared: Any, items: Any, settings: Settings
) -> tuple[_Program, int]:
    """The program and how many threads may call it at once, by the compiler's own figures."""
    budget, limit = placement.memory(settings)
    program = _Program(job, placement, shared, items, settings.batch_size or 1)
    compiled = program.compiled
    room = int(max((budget - compiled.input_bytes) // max(compiled.working_bytes, 1), 1))
    if not placement.is_cpu and settings.batch_size is None:
        each = -(-_count(items) // len(placement.devices))
        most = int(placement.agreed(np.array(min(room, each))))
        # Equal rounds waste the fewest lanes on padding.
        program = _Program(job, placement, shared, items, -(-each // -(-each // most)))

    needed = program.compiled.input_bytes + program.compiled.working_bytes
    if needed > limit:
        remedy = "Lower batch_size" if program.lanes > 1 else "Use fewer features or smaller grids"
        source = "the device's memory" if settings.memory_gb is None else "memory_gb"
        raise MemoryError(
            f"A batch of {program.lanes} needs {needed / 1e9:.3g} GB, but {source} allows "
            f"{limit / 1e9:.3g} GB. {remedy}, or allow more memory."
        )
    is_one_cpu = placement.is_cpu and placement.mesh is None
    return program, min(room, settings.thread_count()) if is_one_cpu else 1


class _Results:
    """Collects batches in any order, from any thread."""

    def __init__(self, forms: Any, own: Size, count: int) -> None:
        self._shapes = kept, summed = own.form_of(forms)
        self._kept = [np.zeros((count, *p.shape[3:]), p.dtype) for p in jax.tree.leaves(kept)]
        self._summed = [np.zeros(p.shape[1:], p.dtype) for p in jax.tree.leaves(summed)]
        self._lock = threading.Lock()
        self.sizes = len(self._kept), len(self._summed)
        self.is_done = np.zeros(count, bool)

    def add(self, batch: Finished) -> None:
        with self._lock:
            if self.is_done[batch.items].any():
                raise CheckpointError(
                    "The checkpoint holds a batch twice: two runs wrote to it at once. Delete it."
                )
            self.is_done[batch.items] = True
            for stored, new in zip(self._kept, batch.kept, strict=True):
                stored[batch.items] = new
            for total, new in zip(self._summed, batch.summed, strict=True):
                total += new

    def trees(self) -> tuple[Any, Any]:
        return jax.tree.unflatten(jax.tree.structure(self._shapes), self._kept + self._summed)
