"""Under a trace, a gradient that does not exist is refused by name."""

import dataclasses
from typing import Any

import jax

from jsig.core.contracts import Learner
from jsig.numerics.batching import is_traced
from jsig.numerics.solvers.implicit import without_derivative
from jsig.verbs.inputs.encoding import Encoded


def guarded(learner: Learner, cohort: Encoded) -> tuple[Learner, Encoded]:
    """The same values. To differentiate by the data, or by such a part's settings, then raises."""
    lacking = [part for part in learner.walk() if not getattr(part, "has_gradient", True)]
    if not lacking or not is_traced((learner, cohort.data)):
        return learner, cohort
    message = (
        f"jsig.{lacking[0].name} has no gradient. jax.grad goes through the fits of ridge, lasso, "
        "elastic_net, logistic and svm, and of closed forms such as dlda."
    )

    def guard(tree: Any) -> Any:
        return jax.tree.map(
            lambda own: without_derivative(own, message) if is_traced(own) else own, tree
        )

    def inside(part: Any) -> Any:
        return part.map_children(inside) if getattr(part, "has_gradient", True) else guard(part)

    return inside(learner), dataclasses.replace(cohort, data=guard(cohort.data))
