"""One hyper-parameter of a learner, varied over its grid while the others stay as they are."""

from typing import Any, NamedTuple

import jax
from jaxtyping import Array

from jsig.analyses.calls import Calls, call_fold
from jsig.combinators.chain import named_apart
from jsig.combinators.inner import NOT_FINITE, cached_for
from jsig.combinators.tune import Tune, bind, free_axes
from jsig.core.component import Component, Grid
from jsig.core.contracts import Learner, Problems, Relevance, add_problems
from jsig.engine.outer import Fold, Shared


class _Varied(Grid):
    """Marks the grid that is varied."""


class Variation(NamedTuple):
    name: str
    values: Any
    learner: Learner


def grids_of(learner: Learner) -> dict[str, Any]:
    """Every grid by name, as the component that owns it and its position there."""
    owners = [learner, *(part.learner for part in learner.walk() if isinstance(part, Tune))]
    found: Any = [
        (axis.name, (owner, position))
        for owner in owners
        for position, axis in enumerate(free_axes(owner))
    ]
    return named_apart(found)


def vary(learner: Learner, name: str) -> Variation:
    """Mark the grid `name`. Its `tune` goes on choosing among the other grids, if it has any."""
    owner, position = grids_of(learner)[name]
    grids = [Grid(axis.values) for axis in free_axes(owner)]
    values = grids[position].values
    grids[position] = _Varied(values)
    marked = bind(owner, grids)

    def rebuilt(node: Component) -> Any:
        if isinstance(node, Tune) and node.learner is owner:
            return marked if len(grids) == 1 else node.replace(learner=marked)
        return node.map_children(rebuilt)

    return Variation(name, values, marked if owner is learner else rebuilt(learner))


def at(learner: Learner, value: Any) -> Learner:
    """The marked learner with one value in place of the mark."""
    return jax.tree.map(
        lambda node: value if isinstance(node, _Varied) else node,
        learner,
        is_leaf=lambda node: isinstance(node, _Varied),
    )


def _values(learner: Learner) -> Array:
    return next(part.values for part in learner.walk() if isinstance(part, _Varied))


def score_each_value(shared: Shared, fold: Fold) -> tuple[Calls, tuple[()]]:
    """`call_fold` for every value. What does not depend on the value is computed once."""

    def one(value: Array) -> Calls:
        return call_fold(shared._replace(learner=at(shared.learner, value)), fold, True)[0]

    return jax.vmap(one)(_values(shared.learner))._replace(used=None), ()


def relevance_of_each_value(shared: Shared) -> tuple[Relevance, Problems]:
    """What a fit on all rows makes of the features, for every value."""
    data = cached_for(shared.learner, shared.data)

    def one(value: Array) -> tuple[Relevance, Problems]:
        learner = at(shared.learner, value)
        params = learner.fit(data, shared.key)
        relevance = learner.relevance(params, data.features)
        not_finite = ~jax.numpy.isfinite(relevance.importance).all()
        return relevance, add_problems([learner.problems(params), {NOT_FINITE: not_finite}])

    relevance, problems = jax.vmap(one)(_values(shared.learner))
    return relevance, add_problems([problems])
