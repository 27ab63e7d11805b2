"""Expression data whose best possible classifier and error are known."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy import special

from jsig.core.component import Range
from jsig.outcomes.labels import MOST_CLASSES
from jsig.verbs.cohort import Cohort
from jsig.verbs.inputs.encoding import as_key

_MOST_VALUES = 400_000_000
_COUNT = Range(1, integer=True)


@dataclasses.dataclass(frozen=True, eq=False)
class _Population:
    """Gaussian classes with one covariance. Arrays are in block order; `columns` shuffles them."""

    shares: np.ndarray
    means: np.ndarray
    block_size: int
    correlation: float
    replicates: int
    replicate_noise: float
    columns: np.ndarray

    @property
    def blocks(self) -> np.ndarray:
        return np.arange(len(self.columns)) // self.block_size

    def slopes(self) -> np.ndarray:
        """Each class mean times the inverse covariance of a patient's mean over replicates."""
        own = 1 - self.correlation + self.replicate_noise**2 / self.replicates
        sums = np.add.reduceat(self.means, np.arange(0, len(self.columns), self.block_size), axis=1)
        shared = self.correlation * sums / (own + self.correlation * np.bincount(self.blocks))
        return (self.means - shared[:, self.blocks]) / own

    def bayes_error(self) -> float:
        """The classes shift separate blocks, so their scores are independent normals, and the
        chance that one beats all others is an integral in one dimension. Class 0's is constant."""
        spread = np.sqrt((self.slopes() * self.means).sum(axis=1))[1:]
        if not spread.all():
            return float(1 - self.shares.max())
        level = np.log(self.shares[1:] / self.shares[0]) - spread**2 / 2
        correct = self.shares[0] * special.ndtr(-level / spread).prod()
        nodes, weights = special.roots_legendre(200)
        for k, share in enumerate(self.shares[1:]):
            own_level, reach = level[k] + spread[k] ** 2, 9.0
            low = np.clip(-own_level / spread[k], -reach, reach)
            z = low + (reach - low) * (nodes + 1) / 2
            beats = special.ndtr(((own_level + spread[k] * z)[:, None] - level) / spread)
            density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
            wins = np.delete(beats, k, axis=1).prod(axis=1) * density
            correct += share * (reach - low) / 2 * (weights @ wins)
        return float(max(1 - correct, 0))

    def draw(self, counts: np.ndarray, rng: np.random.Generator) -> Simulation:
        labels, width = (
            rng.permutation(np.repeat(np.arange(len(counts)), counts)),
            len(self.columns),
        )
        values = rng.standard_normal((len(labels), width))
        if self.correlation:
            shared = rng.standard_normal((len(labels), self.blocks[-1] + 1))
            values *= np.sqrt(1 - self.correlation)
            values += np.sqrt(self.correlation) * shared[:, self.blocks]
        patient = np.repeat(np.arange(len(labels)), self.replicates)
        values = (values + self.means[labels])[patient]
        if self.replicate_noise:
            values += self.replicate_noise * rng.standard_normal(values.shape)
        samples = _names("sample", len(patient))
        return Simulation(
            pd.DataFrame(values[:, self.columns], samples, _names("gene", width), copy=False),
            pd.Series(labels[patient], samples, name="label"),
            pd.Series(patient, samples, name="patient"),
            self,
        )


class Simulation(Cohort):
    """A simulated `Cohort`, and the truth about the population that it came from.

    Attributes:
        x: Samples by genes.
        y: Each sample's class, from 0 up.
        groups: Each sample's patient.
    """

    def __init__(self, x: Any, y: Any, groups: Any, population: _Population) -> None:
        super().__init__(x, y, groups=groups)
        self._population = population

    @property
    def planted(self) -> pd.Index:
        """The genes whose mean differs between classes."""
        means = self._population.means[:, self._population.columns]
        return self.x.columns[np.flatnonzero(means.any(axis=0))]

    @property
    def bayes_error(self) -> float:
        """The lowest error rate over patients that any classifier can have in the population."""
        return self._population.bayes_error()

    def bayes_proba(self) -> pd.DataFrame:
        """The true class probabilities of each sample's patient, given all their replicates."""
        population = self._population
        slopes = population.slopes()
        scores = self.x @ slopes[:, population.columns].T
        scores += np.log(population.shares) - (slopes * population.means).sum(axis=1) / 2
        proba = special.softmax(scores.groupby(self.groups).transform("mean").to_numpy(), axis=1)
        return pd.DataFrame(proba, self.x.index)

    def draw(self, patients: int, *, key: Any = None) -> Simulation:
        """New patients from the same population, with the classes in the same shares.

        They are independent of a cohort from `simulate`, even under the same key.
        """
        population = self._population
        total = int(_COUNT.checked(patients, "patients"))
        _require_size(total * population.replicates, len(population.columns))
        return population.draw(_apportion(total, population.shares), _generator(key, stream=1))

    def __repr__(self) -> str:
        return (
            f"Simulation of {self.groups.nunique()} patients in {len(self.x)} samples: "
            f"{len(self.planted)} of {self.x.shape[1]} genes planted, "
            f"Bayes error {self.bayes_error:.3f}"
        )


def simulate(
    patients: int | Sequence[int] = 100,
    genes: int = 1000,
    *,
    planted: int = 10,
    shift: float = 1.0,
    block_size: int = 1,
    correlation: float = 0.0,
    replicates: int = 1,
    replicate_noise: float = 0.0,
    key: Any = None,
) -> Simulation:
    """Draw a cohort of Gaussian log-expression values with a known Bayes classifier and error.

    Every gene has variance 1 between the patients of a class. Class 0 has mean 0, and each other
    class raises `planted` genes of its own by `shift`. For two equal classes and independent
    genes the Bayes error is Phi(-shift sqrt(planted) / 2).

    Args:
        patients: A total, split between two equal classes, or a count for each class.
        genes: The number of features. Planted genes and blocks lie in random columns.
        planted: How many genes each class but the first shifts. 0 gives pure noise.
        shift: By how many standard deviations.
        block_size: Genes come in blocks of this size. Planted genes fill blocks together.
        correlation: Between any two genes of a block.
        replicates: Samples for each patient. Pass `groups` on to the verbs.
        replicate_noise: The standard deviation of the noise that each sample adds.
        key: A JAX key or a seed.

    >>> import jsig
    >>> study = jsig.simulate(60, 500, planted=4)
    >>> study
    Simulation of 60 patients in 60 samples: 4 of 500 genes planted, Bayes error 0.159
    >>> study.draw(2000).x.shape
    (2000, 500)
    """
    shares, counts = _class_sizes(patients)
    genes = int(_COUNT.checked(genes, "genes"))
    planted = int(Range(0, integer=True).checked(planted, "planted"))
    block_size = int(Range(1, genes, integer=True).checked(block_size, "block_size"))
    replicates = int(_COUNT.checked(replicates, "replicates"))
    shift = Range().checked(shift, "shift")
    replicate_noise = Range(0).checked(replicate_noise, "replicate_noise")
    correlation = Range(0, 0.999).checked(correlation, "correlation")
    if correlation and block_size == 1:
        raise ValueError("correlation acts within blocks of genes: give a block_size above 1.")
    _require_size(int(counts.sum()) * replicates, genes)

    stride = -(-planted // block_size) * block_size
    needed = stride * (len(counts) - 2) + planted
    if needed > genes:
        raise ValueError(
            f"Planting {planted} genes for each class but the first takes {needed} genes, and "
            f"there are {genes}. Lower planted, or raise genes."
        )
    means = np.zeros((len(counts), genes))
    for position, mean in enumerate(means[1:]):
        mean[position * stride :][:planted] = shift
    rng = _generator(key, stream=0)
    return _Population(
        shares, means, block_size, correlation, replicates, replicate_noise, rng.permutation(genes)
    ).draw(counts, rng)


def _class_sizes(patients: Any) -> tuple[np.ndarray, np.ndarray]:
    if np.ndim(patients) == 0:
        shares = np.full(2, 0.5)
        return shares, _apportion(int(Range(2, integer=True).checked(patients, "patients")), shares)
    counts = np.array([_COUNT.checked(count, "Each count in patients") for count in patients])
    if not 2 <= len(counts) <= MOST_CLASSES:
        raise ValueError(f"patients needs a count for each of 2 to {MOST_CLASSES} classes.")
    return counts / counts.sum(), counts


def _apportion(total: int, shares: np.ndarray) -> np.ndarray:
    return np.diff(np.rint(total * shares.cumsum()).astype(int), prepend=0)


def _require_size(samples: int, genes: int) -> None:
    if samples * genes > _MOST_VALUES:
        raise ValueError(
            f"{samples:,} samples of {genes:,} genes are past the limit of {_MOST_VALUES:,} "
            "values. Draw several smaller cohorts."
        )


def _generator(key: Any, stream: int) -> np.random.Generator:
    """NumPy draws the values: nothing compiles, and they are the same at either precision."""
    return np.random.default_rng([stream, *np.asarray(jax.random.key_data(as_key(key))).tolist()])


def _names(kind: str, count: int) -> pd.Index:
    return pd.Index([f"{kind}{number}" for number in range(1, count + 1)], name=kind)
