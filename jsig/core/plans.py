"""Resampling plans: which rows each fold trains and tests on. Patients stay whole."""

from __future__ import annotations

import dataclasses
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jsig.core.component import COUNT, Component, Range, static
from jsig.core.data import TrainingSet
from jsig.numerics.axes import along
from jsig.numerics.linalg import ratio
from jsig.outcomes.outcome import Outcome

# Every fit's rows and scores are held at once.
_MOST_FITS = 100_000
_MOST_FOLDS = 10_000  # more than the most samples, so the count would drop


@along(train="n", test="n")
class Folds(NamedTuple):
    """Row masks. Test sets are disjoint within a repeat; a fold with none is padding."""

    train: Array  # (repeats, folds, n): a mask, or how often each row is drawn
    test: Bool[Array, "repeats folds n"]

    def flat(self) -> Folds:
        return Folds(*(part.reshape(-1, part.shape[-1]) for part in self))


def gather_folds(
    scores: Float[Array, "folds n classes"], test: Bool[Array, "folds n"]
) -> tuple[Float[Array, "n classes"], Int[Array, " n"]]:
    """Each row's scores from the fold that held it out, and that fold or -1."""
    fold, tested = test.argmax(axis=0), test.any(axis=0)
    own = scores[fold, jnp.arange(len(fold))]
    return jnp.where(tested[:, None], own, 0), jnp.where(tested, fold, -1)


class Plan(Component):
    def __post_init__(self) -> None:
        super().__post_init__()
        fits = getattr(self, "repeats", 1) * min(getattr(self, "folds", 1), _MOST_FOLDS)
        if fits > _MOST_FITS:
            raise ValueError(
                f"{self.name} would take {fits:,} fits, which is past the limit of {_MOST_FITS:,} "
                "for folds times repeats. Use fewer repeats: an estimate settles within about 100."
            )

    def split(self, data: TrainingSet, key: Array) -> Folds:
        """Divide the rows of non-zero weight."""
        raise NotImplementedError

    def form(self, rows: int) -> Folds:
        """Stand-ins for the folds, to compile for before they are drawn."""
        shape = getattr(self, "repeats", 1), min(getattr(self, "folds", rows), rows), rows
        masks: Any = np.broadcast_to(True, shape)
        return Folds(masks, masks)

    def is_shortened(self, folds: Folds) -> Array:
        """Whether the data allowed fewer folds than were asked for."""
        return jnp.asarray(False)


class KFold(Plan, name="kfold"):
    """Stratified cross-validation in `folds` folds, drawn afresh `repeats` times.

    Each class is spread evenly over the folds. Where a class has fewer patients than `folds`,
    the fold count drops to that number, and the output says so. Survival is stratified by event,
    with no more folds than events, and a continuous outcome by its quartiles.
    """

    folds: int = static(default=10, range=Range(2, integer=True))
    repeats: int = static(default=1, range=COUNT, kw_only=True)

    def split(self, data: TrainingSet, key: Array) -> Folds:
        patients = _StratifiedPatients.of(data)
        slots = jnp.arange(min(self.folds, len(data.weight)))
        is_open = slots < jnp.maximum(patients.max_folds(data.outcome), 2)
        share = ratio(patients.load, patients.load.sum(axis=0))

        def place(loads: Array, patient: Array) -> tuple[Array, Array]:
            # Into the fold with the least of the patient's classes, then the emptiest.
            crowding = jnp.where(is_open, (loads * share[patient]).sum(axis=1), jnp.inf)
            tied = crowding <= crowding.min() * (1 + 1e-5)
            fold = jnp.argmin(jnp.where(tied, loads.sum(axis=1), jnp.inf))
            return loads + (slots == fold)[:, None] * patients.load[patient], fold

        def deal(order: Array) -> Array:
            _, dealt = jax.lax.scan(place, jnp.zeros((len(slots), data.outcome.n_strata)), order)
            return jnp.zeros_like(dealt).at[order].set(dealt)[patients.of_row] == slots[:, None]

        return _complement(jax.vmap(deal)(patients.shuffled(key, self.repeats)), data)

    def is_padding_invariant(self, rows: int, columns: int) -> bool:
        return self.folds <= rows  # or added folds would renumber those of later repeats

    def is_shortened(self, folds: Folds) -> Array:
        return folds.test[0].any(axis=1).sum() < self.folds


TEN_FOLDS = KFold(10)


class Holdout(Plan, name="holdout"):
    """Hold out the share `test_fraction` of each class's patients, `repeats` times over.

    Every class keeps at least one patient on each side.
    """

    test_fraction: float = static(default=1 / 3, range=Range(0, 0.99, above_low=True))
    repeats: int = static(default=1, range=COUNT, kw_only=True)

    folds: ClassVar[int] = 1

    def split(self, data: TrainingSet, key: Array) -> Folds:
        patients = _StratifiedPatients.of(data)

        def draw(order: Array) -> Array:
            stratum = patients.stratum[order]
            start = jnp.searchsorted(stratum, stratum, side="left")
            size = jnp.searchsorted(stratum, stratum, side="right") - start
            wanted = jnp.clip(jnp.floor(self.test_fraction * size + 0.5), 1, size - 1)
            held = jnp.arange(len(order)) - start < wanted
            return jnp.zeros_like(held).at[order].set(held)[patients.of_row][None]

        return _complement(jax.vmap(draw)(patients.shuffled(key, self.repeats)), data)


class LeaveOneOut(Plan, name="loo"):
    """Leave out each patient in turn: one row, or one whole group where groups are given."""

    def split(self, data: TrainingSet, key: Array) -> Folds:
        test = _StratifiedPatients.of(data).of_row == jnp.arange(len(data.weight))[:, None]
        return _complement(test[None], data)


class LeaveOneBatchOut(Plan, name="leave_one_batch_out"):
    """Hold out each batch or centre in turn: the error to expect at a centre that is new.

    It needs `batch=`. A patient with a row in the held-out batch has no row in the training set.
    """

    def split(self, data: TrainingSet, key: Array) -> Folds:
        if data.batch is None:
            raise ValueError("leave_one_batch_out needs the batch of each sample: pass batch=.")
        live, rows = data.weight > 0, jnp.arange(len(data.weight))
        first_in_batch = ((data.batch[:, None] == data.batch) & live).argmax(axis=1)
        number = jnp.cumsum(live & (first_in_batch == rows)) - 1
        test = (number[first_in_batch] == rows[:, None]) & live
        patient = rows if data.groups is None else (data.groups[:, None] == data.groups).argmax(1)
        barred = jnp.zeros_like(test).at[:, patient].max(test)[:, patient]
        return Folds((live & ~barred)[None], test[None])


def require_plan(candidate: object, where: str) -> Plan:
    if not isinstance(candidate, Plan):
        raise TypeError(
            f"{where} needs a plan such as jsig.kfold(10), jsig.holdout() or jsig.loo(), "
            f"not {candidate!r}."
        )
    return candidate


def _complement(test: Array, data: TrainingSet) -> Folds:
    live = data.weight > 0
    return Folds(train=live & ~test, test=live & test)


class _StratifiedPatients(NamedTuple):
    """Each patient is known by the first of their rows that has weight."""

    of_row: Int[Array, " n"]
    load: Float[Array, "n strata"]  # the patient's weight in each stratum; 0 at other rows
    stratum: Int[Array, " n"]  # the same for patients whose rarest class is the same

    @classmethod
    def of(cls, data: TrainingSet) -> _StratifiedPatients:
        # Equal weights tie, and the least change in one would otherwise deal the folds anew.
        near = jnp.round(8 * data.weight) / 8
        is_near = jnp.abs(data.weight - near) < 0.02 * jnp.minimum(near, 1)
        data = dataclasses.replace(data, weight=jnp.where(is_near, near, data.weight))
        of_row, load = data.first_rows(), data.stratum_weights().T
        if data.groups is not None:
            load = jnp.zeros_like(load).at[of_row].add(load)
        member = load > 0
        # Rare classes first; then by first appearance, so that class names do not matter.
        rank = member.sum(axis=0) * len(load) + member.argmax(axis=0)
        return cls(of_row, load, jnp.where(member, rank, (len(load) + 1) ** 2).min(axis=1))

    def max_folds(self, outcome: Outcome) -> Array:
        sizes = outcome.limiting_counts((self.load > 0).sum(axis=0))
        return jnp.where(sizes > 0, sizes, len(self.load)).min()

    def shuffled(self, key: Array, repeats: int) -> Int[Array, "repeats n"]:
        """Patients stratum by stratum, in random order within each."""
        # Drawn by rank among the patients, so that rows of weight 0 shift nobody's draw.
        rank = jnp.cumsum((self.load > 0).any(axis=1))
        bits = jax.random.bits(key, ((len(rank) + 1) * repeats,), jnp.uint32)
        draws = bits[rank * repeats + jnp.arange(repeats)[:, None]]
        return jnp.lexsort((draws, jnp.broadcast_to(self.stratum, draws.shape)))
