"""Kernels: similarities between samples, for classifiers that work in n dimensions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import COUNT, POSITIVE, Component, Range, hyper, static
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.numerics.batching import map_in_lanes
from jsig.numerics.linalg import matmul, ratio

_CELLS_AT_ONCE = 2**20


class Kernel(Component):
    """A function of two samples. Its numeric settings are hyper-parameters like any other."""

    # Whether moving the origin changes nothing, or only what a free bias term absorbs.
    ignores_origin: ClassVar[bool] = False

    def gram(
        self, left: Float[Array, "m p"], right: Float[Array, "n p"], count: Array
    ) -> Float[Array, "m n"]:
        """The kernel of every pair. `count` columns are unmasked, and the others hold zeros."""
        return self.of_products(*_products(left, right), count)

    def of_products(self, inner: Array, distance: Array, count: Array) -> Array:
        """The kernel, element by element, from inner products and squared distances."""
        raise NotImplementedError

    def change_without_each_feature(
        self, rows: Float[Array, "n p"], count: Array, pair_weight: Float[Array, "n n"]
    ) -> Float[Array, " p"]:
        """How far `sum(pair_weight * gram)` falls when one column of `rows` is left out."""
        inner, distance = _products(rows, rows)
        whole = self.of_products(inner, distance, count)

        def change(column: Array) -> Array:
            own_inner, own_distance = column[:, None] * column, (column[:, None] - column) ** 2
            rest = self.of_products(inner - own_inner, distance - own_distance, count)
            return (pair_weight * (whole - rest)).sum()

        return map_in_lanes(change, rows.T, _CELLS_AT_ONCE // whole.size)


def _products(left: Array, right: Array) -> tuple[Array, Array]:
    inner = matmul(left, right.T)
    distance = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * inner
    return inner, jnp.maximum(distance, 0)


class LinearKernel(Kernel, name="linear_kernel"):
    """The inner product x . z."""

    ignores_origin: ClassVar[bool] = True

    def of_products(self, inner: Array, distance: Array, count: Array) -> Array:
        return inner

    def __repr__(self) -> str:
        return repr("linear")


class PolynomialKernel(Kernel, name="polynomial_kernel"):
    """The kernel (gamma x . z / m + offset)^degree, where m is the number of features in use.

    Args:
        degree: The highest order of interaction between features.
        gamma: Divided by m it is libsvm's gamma, so one value suits any number of genes.
        offset: The weight of the lower orders; libsvm's coef0.
    """

    degree: int = static(default=2, range=COUNT)
    gamma: float = hyper(default=1.0, simpler="smaller", range=POSITIVE)
    offset: float = hyper(default=1.0, simpler="larger", range=Range(0))

    def of_products(self, inner: Array, distance: Array, count: Array) -> Array:
        return (ratio(self.gamma, count) * inner + self.offset) ** self.degree


class RBFKernel(Kernel, name="rbf_kernel"):
    """The kernel exp(-gamma |x - z|^2 / m), where m is the number of features in use.

    Args:
        gamma: Divided by m it is libsvm's gamma. The default suits standardized features,
            however many; smaller values give smoother boundaries.
    """

    gamma: float = hyper(default=1.0, simpler="smaller", range=POSITIVE)

    ignores_origin: ClassVar[bool] = True

    def of_products(self, inner: Array, distance: Array, count: Array) -> Array:
        return jnp.exp(-ratio(self.gamma, count) * distance)


class FunctionKernel(Kernel):
    """A user's function of two samples. Masked features reach it as zeros."""

    function: Callable[[Array, Array], Array] = static()

    def gram(self, left: Array, right: Array, count: Array) -> Array:
        def against_right(sample: Array) -> Array:
            return jax.vmap(self.function, (None, 0))(sample, right)

        with jax.default_matmul_precision("highest"):
            gram = map_in_lanes(against_right, left, 16 * _CELLS_AT_ONCE // right.size)
        if jnp.ndim(gram) != 2:
            raise TypeError(
                f"The kernel {self!r} must take two samples, as vectors, and return one number, "
                f"not an array of shape {jnp.shape(gram)[2:]}."
            )
        return gram.astype(left.dtype)

    def change_without_each_feature(self, rows: Array, count: Array, pair_weight: Array) -> Array:
        """To first order in each feature's squared scale: a Gram matrix each would cost p^2."""

        def total(scale: Array) -> Array:
            return (pair_weight * self.gram(rows * scale, rows * scale, count)).sum()

        slope = jax.grad(total)(jnp.ones(rows.shape[1], rows.dtype)) / 2
        # A square root has no slope at distance 0; such a kernel ranks all features alike.
        return jnp.where(jnp.isfinite(slope).all(), slope, 1)

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", repr(self.function))


_BY_NAME = {"linear": LinearKernel, "polynomial": PolynomialKernel, "rbf": RBFKernel}


def as_kernel(given: Any, where: str) -> Kernel:
    """A kernel from its name, from a function of two samples, or itself."""
    if isinstance(given, Kernel):
        return given
    if isinstance(given, str) and given in _BY_NAME:
        return _BY_NAME[given]()
    if callable(given) and not isinstance(given, type):
        return FunctionKernel(given)
    raise ValueError(
        f"{where}'s kernel must be one of {', '.join(map(repr, _BY_NAME))}, a kernel such as "
        f"jsig.rbf_kernel(gamma=0.5), or a function of two samples, not {given!r}."
    )


class Basis(NamedTuple):
    """The training rows that a kernel classifier compares samples with.

    Call `gram` on the training features to fit, and on any features to score. In a fold the two
    calls are the same computation, which XLA does once, whatever else is being tuned.
    """

    rows: Float[Array, "n p"]  # less `origin`; zeros where held out or masked
    origin: Float[Array, " p"]
    mask: Bool[Array, " p"]

    @classmethod
    def of(cls, data: TrainingSet, *, centred: bool) -> Basis:
        """`centred` moves the origin to the training mean, which keeps float32 accurate."""
        rows, live = data.features.dense(), (data.weight > 0)[:, None]
        origin = matmul(ratio(data.weight, data.weight.sum()), rows) * centred
        return cls(jnp.where(live, rows - origin, 0), origin, data.features.mask)

    @property
    def count(self) -> Array:  # type: ignore[override]
        return self.mask.sum(dtype=self.rows.dtype)

    def place(self, features: Features) -> Float[Array, "m p"]:
        """Samples in the coordinates of `rows`."""
        return features.dense() - self.origin

    def gram(self, kernel: Kernel, features: Features) -> Float[Array, "m n"]:
        """The kernel of each sample with each training row. Ignore the held-out columns."""
        return kernel.gram(self.place(features), self.rows, self.count)
