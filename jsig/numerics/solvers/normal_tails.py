"""The standard normal distribution far into its tails, in float32 as in float64.

Phi(m) underflows below m = -13 in float32. Past a switch, everything here comes from Laplace's
continued fraction phi(m) / Phi(m) = x + 1 / (x + 2 / (x + 3 / ...)) with x = -m.
"""

import math

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_FRACTION_DEPTH = 10


def log_cdf(margin: Array) -> Array:
    """log Phi(m): the log likelihood of a probit model at margin m."""
    is_far, near, far = _split(margin)
    is_low = near < 0
    tail = _upper_tail(jnp.where(is_low, -near, near))
    central = jnp.where(is_low, jnp.log(jnp.where(is_low, tail, 1)), jnp.log1p(-tail))
    return jnp.where(is_far, _log_pdf(far) - jnp.log(far + _excess(far)), central)


def mills_ratio(margin: Array) -> Array:
    """The inverse Mills ratio phi(m) / Phi(m), which is the slope of `log_cdf`."""
    return slope_and_curvature(margin)[0]


def slope_and_curvature(margin: Array) -> tuple[Array, Array]:
    """h = phi(m) / Phi(m), and h (h + m) in [0, 1]: the first derivative of `log_cdf`, and minus
    the second."""
    is_far, near, far = _split(margin)
    central, excess = jnp.exp(_log_pdf(near)) / _upper_tail(-near), _excess(far)
    slope = jnp.where(is_far, far + excess, central)
    return slope, slope * jnp.where(is_far, excess, central + near)


def probit_scores(latent: Float[Array, " n"]) -> Float[Array, "n 2"]:
    """Two class scores whose softmax is (Phi(-f), Phi(f))."""
    return log_cdf(jnp.stack([-latent, latent], axis=-1))


def positive_normal(mean: Array, uniform: Array) -> Array:
    """A draw from N(mean, 1) restricted to positive values, made from a uniform draw in (0, 1).

    It is the value that the restricted distribution exceeds with probability `uniform`.
    """
    is_far, near, far = _split(mean)
    below_one = 1 - jnp.finfo(near.dtype).epsneg
    central = near - jax.scipy.special.ndtri(jnp.minimum(uniform * _upper_tail(-near), below_one))

    # Solve d^2 / 2 + x d + log(h(x + d) / h(x)) = -log u, where h barely changes with d.
    exponential, at_edge = -jnp.log(uniform), _excess(far)
    draw = exponential / (far + at_edge + exponential / (2 * far))
    for _ in range(2):
        excess = _excess(far + draw)
        spent = draw * (far + draw / 2) + jnp.log1p((draw + excess - at_edge) / (far + at_edge))
        draw += (exponential - spent) / (far + draw + excess)
    return jnp.maximum(jnp.where(is_far, draw, central), 0)


def _split(margin: Array) -> tuple[Array, Array, Array]:
    """Each branch gets an input that is safe for it, so that gradients are finite too."""
    margin = jnp.asarray(margin, jnp.result_type(margin, float))
    switch = 15.0 if margin.dtype == jnp.float64 else 5.0
    is_far = margin < -switch
    return is_far, jnp.where(is_far, 0, margin), jnp.where(is_far, -margin, switch)


def _excess(far: Array) -> Array:
    """phi(x) / Phi(-x) - x, without the cancellation."""
    rest = far
    for depth in range(_FRACTION_DEPTH, 1, -1):
        rest = far + depth / rest
    return 1 / rest


def _upper_tail(value: Array) -> Array:
    return jax.lax.erfc(value / math.sqrt(2)) / 2


def _log_pdf(value: Array) -> Array:
    return -(value**2) / 2 - _LOG_ROOT_TWO_PI
