"""Growing all the trees of a forest at once, nodes of like size side by side.

Each tree keeps its rows in an order in which every node's are adjacent. A node's random draws
depend on the way to it from the root, so it does not matter when the node is split.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.core.features import Features
from jsig.learners.ensembles.small_nodes import BLOCK, best_cut_of_few, reader
from jsig.learners.ensembles.targets import Shares, Values
from jsig.learners.nodes import Nodes, most_nodes
from jsig.learners.splits import Cut, Sorted, best_cut_among
from jsig.numerics.batching import on_cpu
from jsig.numerics.keys import uniform_table

# So many candidate features are tried at a time, over all nodes, that their values stay in cache.
_CANDIDATES_AT_ONCE = 2048
# An accelerator wants few turns: a node of every tree in each, up to this many values.
_CELLS_AT_ONCE = 2**26
# A larger node is quicker to sweep in sorted order, though that passes over every row.
_MOST_BLOCKS = 10
_SCRAMBLER = 2654435761


class Rules(NamedTuple):
    """What sets shapes and branches."""

    criterion: str
    deepest: int | None
    slots: int  # for a node's candidate features


class ForestInputs(NamedTuple):
    """What all trees grow from."""

    features: Features
    target: Shares | Values
    sums: Float[Array, "sums n"]
    times: Float[Array, "trees n"]  # how often each tree drew each row
    keys: Array
    varies: Bool[Array, " p"]
    candidates: Array  # how many a node draws
    own_slots: Array  # were the data not padded
    min_leaf: Array


class _Forest(NamedTuple):
    nodes: Nodes  # of all trees, end to end
    start: Int[Array, " nodes"]  # of the node's rows in its tree's order
    count: Int[Array, " nodes"]  # type: ignore[assignment]
    way: Int[Array, " nodes"]  # a hash of the turns that lead to it
    order: Int[Array, "trees n"]
    size: Int[Array, " trees"]
    waiting: Int[Array, "stacks room"]  # nodes to split, by their number of blocks
    heights: Int[Array, " stacks"]


# From a node's table, rows, candidates' preference and columns, and its number of blocks.
_Cutter = Callable[[Array, Array, Array, Array, Array], Cut]


def grow(rules: Rules, inputs: ForestInputs) -> Nodes:
    trees, rows = inputs.times.shape
    features, blocks = inputs.features, min(-(-rows // BLOCK), _MOST_BLOCKS)
    forest, read = _roots(rules, inputs, blocks + 1), reader(features)
    node_of = functools.partial(
        inputs.target.node, criterion=rules.criterion, min_leaf=inputs.min_leaf
    )
    (usable,) = jnp.nonzero(inputs.varies, size=features.width)

    def of_few(table: Array, own: Array, tie_break: Array, columns: Array, blocks: Array) -> Cut:
        return best_cut_of_few(node_of(table), features, read, tie_break, columns, own, blocks)

    if rows > blocks * BLOCK:
        take = Sorted.of(features).taker()

        def of_many(table: Array, own: Array, tie_break: Array, columns: Array, _: Array) -> Cut:
            by_row = jnp.zeros_like(table).at[:, own].add(table)
            cut = best_cut_among(node_of(by_row), features, take, tie_break, columns)
            return cut._replace(goes_right=cut.goes_right[own])

        turn = functools.partial(_split_some, rules, inputs, usable, of_many, rows)
        forest = jax.lax.while_loop(lambda forest: forest.heights[-1] > 0, turn, forest)
    turn = functools.partial(_split_some, rules, inputs, usable, of_few, blocks * BLOCK)
    forest = jax.lax.while_loop(lambda forest: forest.heights.any(), turn, forest)
    return jax.tree.map(lambda part: part.reshape(trees, -1, *part.shape[1:]), forest.nodes)


def _roots(rules: Rules, inputs: ForestInputs, stacks: int) -> _Forest:
    trees, rows = inputs.times.shape
    each, weight = (
        most_nodes(rows, rules.deepest),
        (inputs.times[:, None] * inputs.sums).sum(axis=-1),
    )
    whole, real = (jnp.zeros(trees * each, kind) for kind in (jnp.int32, weight.dtype))
    roots, tree = jnp.arange(trees, dtype=jnp.int32) * each, jnp.arange(trees)[:, None]
    is_in = (inputs.times > 0) & (inputs.sums != 0).any(axis=0)
    count = is_in.sum(axis=1, dtype=jnp.int32)
    order = jnp.zeros(is_in.shape, jnp.int32).at[tree, _places(is_in, ~is_in)]
    weights = jnp.zeros((len(real), len(inputs.sums)), real.dtype).at[roots].set(weight)
    forest = _Forest(
        Nodes(whole, whole, real, real, whole, weights),
        start=whole,
        count=whole.at[roots].set(count),
        way=whole.astype(jnp.uint32),
        order=order.set(jnp.arange(rows, dtype=jnp.int32)),
        size=jnp.ones(trees, jnp.int32),
        waiting=jnp.zeros((stacks, trees * max(min(rows, each) // 2 + 1, 1)), jnp.int32),
        heights=jnp.zeros(stacks, jnp.int32),
    )
    return _pushed(forest, roots, count, inputs.target.can_split(weight, inputs.min_leaf))


def _places(first: Bool[Array, "*nodes m"], second: Array) -> Int[Array, "*nodes m"]:
    """Where each entry goes when the first kind is put before the second, both in their order."""
    firsts = jnp.cumsum(first, axis=-1, dtype=jnp.int32)
    return jnp.where(second, firsts[..., -1:] + jnp.arange(first.shape[-1]) - firsts, firsts - 1)


def _pushed(forest: _Forest, nodes: Array, count: Array, can_split: Array) -> _Forest:
    stacks, room = forest.waiting.shape
    stack = jnp.minimum((count - 1) // BLOCK, stacks - 1)
    if not on_cpu():  # nodes that are cut in the same way go together, whatever their size
        stack = jnp.maximum(stack, stacks - 2)
    joins = (stack[:, None] == jnp.arange(stacks)) & (can_split & (count > 1))[:, None]
    heights = forest.heights + jnp.cumsum(joins, axis=0, dtype=jnp.int32)
    place = jnp.where(joins, heights - 1, room).min(axis=1)
    waiting = forest.waiting.at[stack, place].set(nodes, mode="drop")
    return forest._replace(waiting=waiting, heights=heights[-1])


def _split_some(
    rules: Rules, inputs: ForestInputs, usable: Array, cutter: _Cutter, span: int, forest: _Forest
) -> _Forest:
    """Take some of the largest nodes that wait. `span` is the most rows that one may have."""
    (trees, rows), nodes = inputs.times.shape, forest.nodes
    most = min(_CANDIDATES_AT_ONCE // rules.slots, 64)
    if not on_cpu():
        most = min(_CELLS_AT_ONCE // (rules.slots * span + len(usable)), 1024)
    lane = jnp.arange(min(max(most, 1), trees), dtype=jnp.int32)
    each, stacks = len(nodes.left) // trees, jnp.arange(len(forest.heights))
    stack = jnp.where(forest.heights > 0, stacks, 0).max()
    height = forest.heights[stack]
    node = forest.waiting[stack, jnp.maximum(height - 1 - lane, 0)]
    tree, start, count = node // each, forest.start[node], forest.count[node]
    inside = jnp.arange(span) < count[:, None]
    own = forest.order[tree[:, None], start[:, None] + jnp.where(inside, jnp.arange(span), 0)]
    times = jnp.where(inside, inputs.times[tree[:, None], own], 0)
    table = inputs.sums[:, own].swapaxes(0, 1) * times[:, None]

    def best(key: Array, way: Array, table: Array, own: Array) -> Cut:
        draws, tie_break = uniform_table(
            jax.random.fold_in(key, way), (2, rules.slots), inputs.own_slots
        )
        columns = usable[distinct_draws(draws, inputs.candidates, inputs.varies.sum(), len(usable))]
        tie_break = jnp.where(jnp.arange(rules.slots) < inputs.candidates, tie_break, -jnp.inf)
        return cutter(table, own, tie_break, columns, stack + 1)

    cut = jax.vmap(best)(inputs.keys[tree], forest.way[node], table, own)
    found = cut.found & (lane < height)
    sides = jnp.stack([~cut.goes_right, cut.goes_right]) & inside
    place = jnp.where(found[:, None] & inside, start[:, None] + _places(*sides), rows)
    earlier = (tree[:, None] == tree) & found & (lane < lane[:, None])
    left = forest.size[tree] + 2 * earlier.sum(axis=1, dtype=jnp.int32)
    parent = jnp.where(found, node, len(nodes.left))
    children = jnp.where(found, tree * each + left + jnp.arange(2)[:, None], len(nodes.left))
    children = children.ravel().astype(jnp.int32)
    counts, depth = sides.sum(axis=2, dtype=jnp.int32), jnp.tile(nodes.depth[node] + 1, 2)
    weight = jnp.where(sides[:, :, None], table, 0).sum(axis=3).reshape(len(children), -1)

    ways = (forest.way[node] ^ (forest.way[node] >> 15)) + jnp.array([[1], [2]], jnp.uint32)

    def put(store: Array, where: Array, new: Array) -> Array:
        return store.at[where].set(new, mode="drop")

    forest = _Forest(
        Nodes(
            put(nodes.left, parent, left),
            put(nodes.feature, parent, cut.feature),
            put(nodes.threshold, parent, cut.threshold),
            put(nodes.gain, parent, cut.gain),
            put(nodes.depth, children, depth),
            put(nodes.weight, children, weight),
        ),
        put(forest.start, children, jnp.concatenate([start, start + counts[0]])),
        put(forest.count, children, counts.ravel()),
        put(forest.way, children, ways.ravel() * jnp.uint32(_SCRAMBLER)),
        forest.order.at[tree[:, None], place].set(own, mode="drop"),
        forest.size.at[tree].add(2 * found.astype(jnp.int32)),
        forest.waiting,
        forest.heights.at[stack].set(jnp.maximum(height - len(lane), 0)),
    )
    opens = jnp.tile(found, 2) & inputs.target.can_split(weight, inputs.min_leaf)
    opens &= rules.deepest is None or depth < rules.deepest
    return _pushed(forest, children, counts.ravel(), opens)


def distinct_draws(
    uniform: Float[Array, " slots"], size: Array, count: Array, most: int
) -> Int[Array, " slots"]:
    """In the first `size` slots, a uniform subset of `range(count)`, for `count <= most`.

    Floyd's algorithm, for all slots at once: slot i draws up to its own ceiling, and takes that
    ceiling if the draw is taken already, by an earlier draw or as an earlier slot's ceiling.
    """
    slot = jnp.arange(len(uniform))
    ceiling = jnp.minimum(count - size + slot, most - 1)
    drawn = jnp.minimum((uniform * (ceiling + 1)).astype(slot.dtype), ceiling)
    repeats = jnp.full(most, len(slot)).at[drawn].min(slot)[drawn] < slot
    owner = drawn - (count - size)
    is_ceiling = (owner >= 0) & (owner < slot)

    def spread(state: tuple[Array, Array]) -> tuple[Array, Array]:
        taken = repeats | (is_ceiling & state[0][jnp.maximum(owner, 0)])
        return taken, (taken != state[0]).any()

    taken, _ = jax.lax.while_loop(lambda state: state[1], spread, (repeats, jnp.asarray(True)))
    return jnp.where(taken, ceiling, drawn)
