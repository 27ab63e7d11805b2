"""A small neural network."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import COUNT, POSITIVE, Range, hyper, nested, static
from jsig.core.contracts import IMPOSSIBLE, Problem, Problems, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.per_class import LearnerWithClassWeights
from jsig.core.plans import Holdout, Plan, require_plan
from jsig.numerics.keys import side_key
from jsig.numerics.linalg import matmul, ratio
from jsig.steps.preprocessing.scaling import Scaling, Standardize

MLP_NOT_CONVERGED = Problem(
    "mlp was still improving at its last epoch. Raise its max_epochs or its learning_rate"
)
MLP_DIVERGED = Problem("mlp's training diverged. Lower its learning_rate or its weight_decay")

# A fall in the held-out log loss that is smaller than this does not renew the patience.
_LEAST_GAIN = 2e-3
_FIRST_WEIGHT_SIZE = 0.3


class Layers(NamedTuple):
    """Each layer divides by the root of its input count, so one learning rate suits any width."""

    hidden: Float[Array, "p units"]
    output: Float[Array, "units classes"]
    hidden_bias: Float[Array, " units"]
    output_bias: Float[Array, " classes"]

    def logits(self, inputs: Float[Array, "n p"]) -> Float[Array, "n classes"]:
        units = jnp.tanh(matmul(inputs, self.hidden) + self.hidden_bias)
        return matmul(units, self.output) / len(self.output) ** 0.5 + self.output_bias


class NetworkParams(NamedTuple):
    scaling: Scaling
    layers: Layers
    log_prior: Float[Array, " classes"]
    epochs: Array
    problems: Problems


class _Training(NamedTuple):
    layers: Layers
    optimiser: Any
    epoch: Array
    best: Layers
    best_epoch: Array
    best_loss: Array


class MLP(LearnerWithClassWeights, name="mlp"):
    """A network with one layer of tanh units, trained on the log loss by full-batch AdamW.

    Features are standardized on the training rows. Some of those rows are set aside, and the
    network that did best on them is kept (early stopping); `choices` gives its epoch.

    Args:
        units: The width of the hidden layer.
        weight_decay: Each epoch shrinks the weights, but not the biases, by this times
            `learning_rate` (Loshchilov and Hutter 2019).
        learning_rate: Adam's step size.
        stopping: Which patients to set aside: the first fold of this plan.
        patience: Stop after this many epochs without a gain on those patients.
        max_epochs: Stop in any case, with a warning.
        class_weight: As for `svm`.
    """

    units: int = static(default=16, range=COUNT)
    weight_decay: float = hyper(default=0.1, simpler="larger", range=Range(0))
    learning_rate: float = hyper(default=0.03, simpler="smaller", range=POSITIVE)
    stopping: Plan = nested(
        lambda given, _: require_plan(given, "mlp's stopping"), default=Holdout(0.2), kw_only=True
    )
    patience: int = static(default=30, range=COUNT, kw_only=True)
    max_epochs: int = static(default=2000, range=COUNT, kw_only=True)

    has_gradient: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> NetworkParams:
        import optax  # slow to import, and only this learner needs it

        scaling = Standardize().fit(data, key)
        inputs = jnp.where((data.weight > 0)[:, None], _inputs(scaling, data.features), 0)
        weights = self.weighted(data).class_weights().T
        count = weights.sum(axis=0)
        log_prior = jnp.where(count > 0, jnp.log(count / count.sum()), IMPOSSIBLE)
        aside = self.stopping.split(data, key).test[0, 0]
        # With one patient in each class none can be spared, and the training rows must judge.
        judges = jnp.where(aside.any(), aside, True)

        def losses(layers: Layers) -> tuple[Array, Array]:
            own = -(weights * jax.nn.log_softmax(layers.logits(inputs) + log_prior)).sum(axis=1)
            training, held_out = (
                ratio((own * rows).sum(), (weights.sum(axis=1) * rows).sum())
                for rows in (~aside, judges)
            )
            return training, held_out

        decays: Any = Layers(True, True, False, False)  # type: ignore[arg-type]
        adam = optax.adamw(self.learning_rate, weight_decay=self.weight_decay, mask=decays)

        def one_epoch(now: _Training) -> _Training:
            gradient, loss = jax.grad(losses, has_aux=True)(now.layers)
            updates, optimiser = adam.update(gradient, now.optimiser, now.layers)
            best = jax.tree.map(
                lambda new, old: jnp.where(loss < now.best_loss - _LEAST_GAIN, new, old),
                (now.layers, now.epoch, loss),
                (now.best, now.best_epoch, now.best_loss),
            )
            layers = optax.apply_updates(now.layers, updates)
            return _Training(layers, optimiser, now.epoch + 1, *best)

        def is_improving(now: _Training) -> Array:
            return now.epoch <= now.best_epoch + self.patience

        first, zero = self._first_layers(scaling.varies, data.n_classes, key), jnp.asarray(0)
        end = jax.lax.while_loop(
            lambda now: is_improving(now) & (now.epoch < self.max_epochs),
            one_epoch,
            _Training(first, adam.init(first), zero, first, zero, jnp.full((), jnp.inf, float)),
        )
        diverged = ~jnp.isfinite(end.layers.output).all()
        problems = {MLP_NOT_CONVERGED: is_improving(end), MLP_DIVERGED: diverged}
        return NetworkParams(scaling, end.best, log_prior, end.best_epoch, problems)

    def _first_layers(self, used: Array, n_classes: int, key: Array) -> Layers:
        """The output starts at 0, so the untrained network gives each class its prior."""
        hidden = jax.random.normal(side_key(key, 0), (len(used), self.units)) * used[:, None]
        zeros = jnp.zeros((self.units, n_classes))
        return Layers(_FIRST_WEIGHT_SIZE * hidden, zeros, zeros[:, 0], zeros[0])

    def scores(self, params: NetworkParams, features: Features) -> Array:
        return params.layers.logits(_inputs(params.scaling, features)) + params.log_prior

    def relevance(self, params: NetworkParams, features: Features) -> Relevance:
        """Importance is the size of a feature's connection weights to the classes."""
        paths = matmul(params.layers.hidden, params.layers.output)
        return Relevance.of(params.scaling.varies, paths.std(axis=1))

    def choices(self, params: NetworkParams) -> dict[str, Array]:
        return {"mlp.epochs": params.epochs}


def _inputs(scaling: Scaling, features: Features) -> Float[Array, "n p"]:
    standardized = Standardize().transform(scaling, features).dense()
    return standardized * ratio(1.0, jnp.sqrt(scaling.varies.sum(dtype=standardized.dtype)))
