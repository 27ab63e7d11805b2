"""The soft-margin support vector machine."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.combinators.reductions import SCHEMES, class_scores, named_by_task, task_signs
from jsig.core.component import POSITIVE, hyper, nested, static
from jsig.core.contracts import Problem, Problems, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.per_class import LearnerWithClassWeights
from jsig.learners.kernels import Basis, LinearKernel, as_kernel
from jsig.numerics.linalg import matmul, square_root
from jsig.numerics.solvers.smo import Dual, solve_dual

SVM_NOT_CONVERGED = Problem(
    "svm did not converge. Put jsig.standardize() before it, or lower its c"
)


class Hyperplanes(NamedTuple):
    """All that a linear kernel needs of the training rows."""

    normals: Float[Array, "tasks p"]
    origin: Float[Array, " p"]


class SVMParams(NamedTuple):
    """Two classes make one task; more make one for each pair, or for each class."""

    basis: Basis | Hyperplanes
    dual: Float[Array, "tasks n"]  # each row's multiplier times its side, 1 or -1
    bias: Float[Array, " tasks"]
    present: Bool[Array, " classes"]
    problems: Problems


class SVM(LearnerWithClassWeights, name="svm"):
    """The soft-margin support vector machine (Cortes and Vapnik 1995), as in libsvm.

    Minimises |w|^2 / 2 + c sum_i weight_i max(0, 1 - y_i f(x_i)) through its dual, with an
    unpenalized bias. `predict_details` gives the decision value f(x). Probabilities come from
    Platt scaling through the decision boundary, so they never contradict a label.

    A feature's importance is the root of the change in |w|^2 when it is left out and the
    multipliers stay (Guyon et al. 2002). For the linear kernel that is the size of its weight.
    It stops at libsvm's tolerance of 1e-3, or 1e-10 in float64, and warns if that takes over
    100,000 + 200 n steps. A kernel function gets unselected features as 0.

    Args:
        c: The cost of a margin violation. Standardize the features first.
        kernel: "linear", "polynomial", "rbf", one with settings such as
            `jsig.rbf_kernel(gamma=0.5)`, or a function of two samples written with `jax.numpy`.
        multiclass: "one_vs_one" or "one_vs_rest". All tasks share one Gram matrix.
        class_weight: Multiplies each row's weight: a dict by class label, a list in sorted class
            order, or "balanced" to give every class the same total.
    """

    c: float = hyper(default=1.0, simpler="smaller", range=POSITIVE)
    kernel: Any = nested(as_kernel, default="linear", kw_only=True)
    multiclass: str = static(default="one_vs_one", choices=SCHEMES, kw_only=True)

    def gives_margins(self) -> bool:
        return True

    def fit(self, data: TrainingSet, key: Array) -> SVMParams:
        basis = Basis.of(data, centred=self.kernel.ignores_origin)
        gram = basis.gram(self.kernel, data.features)
        dual, bias, converged = self.multipliers(gram, data)
        kept: Basis | Hyperplanes = basis
        if isinstance(self.kernel, LinearKernel):
            kept = Hyperplanes(matmul(dual, basis.rows), basis.origin)
        problems = {SVM_NOT_CONVERGED: ~converged.all()}
        return SVMParams(kept, dual, bias, data.class_counts() > 0, problems)

    def multipliers(
        self, gram: Float[Array, "n n"], data: TrainingSet, finer: Array | None = None
    ) -> Dual:
        """The solution of each task, from the Gram matrix alone."""
        signs = jnp.asarray(task_signs(self.multiclass, data.n_classes))[:, data.y]
        weights = (self.weighted(data).weight * signs).astype(gram.dtype)
        cost = jnp.asarray(self.c, gram.dtype)
        return jax.vmap(solve_dual, (None, 0, None, None))(gram, weights, cost, finer)

    def _decisions(self, params: SVMParams, features: Features) -> Float[Array, "n tasks"]:
        if isinstance(params.basis, Hyperplanes):
            return features.project(*params.basis) + params.bias
        return matmul(params.basis.gram(self.kernel, features), params.dual.T) + params.bias

    def scores(self, params: SVMParams, features: Features) -> Array:
        decisions = self._decisions(params, features)
        return class_scores(self.multiclass, decisions, params.present, margins=True)

    def details(self, params: SVMParams, features: Features) -> dict[str, Array]:
        return named_by_task({"decision": self._decisions(params, features).T})

    def relevance(self, params: SVMParams, features: Features) -> Relevance:
        basis = params.basis
        if isinstance(basis, Basis):
            pairs = matmul(params.dual.T, params.dual)
            change = self.kernel.change_without_each_feature(basis.rows, basis.count, pairs)
            return Relevance.of(basis.mask, square_root(jnp.abs(change)))
        normals, slopes = basis.normals, None
        if len(normals) == 1:
            slopes = jnp.concatenate([-normals, normals]) / 2
        elif self.multiclass == "one_vs_rest":
            slopes = normals - normals.mean(axis=0)
        return Relevance.of(features.mask, square_root((normals**2).sum(axis=0)), slopes)
