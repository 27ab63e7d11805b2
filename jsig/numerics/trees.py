"""The nodes of one type in a pytree, outermost ones only."""

from collections.abc import Callable
from typing import Any

import jax


def nodes_of(kind: Any, tree: Any) -> list[Any]:
    nodes = jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, kind))
    return [node for node in nodes if isinstance(node, kind)]


def map_nodes(kind: Any, change: Callable[[Any], Any], tree: Any) -> Any:
    return jax.tree.map(
        lambda node: change(node) if isinstance(node, kind) else node,
        tree,
        is_leaf=lambda node: isinstance(node, kind),
    )
