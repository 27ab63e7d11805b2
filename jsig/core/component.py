"""Immutable pytrees that are equal by value and print as the code that builds them."""

from __future__ import annotations

import dataclasses
import math
import numbers
from collections.abc import Callable, Collection, Iterator
from dataclasses import MISSING
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, dataclass_transform

import jax
import numpy as np

from jsig.numerics.batching import is_traced
from jsig.numerics.trees import map_nodes, nodes_of

_LINE_WIDTH = 88


@dataclasses.dataclass(frozen=True)
class Range:
    """The legal values of a numeric setting."""

    low: float = -math.inf
    high: float = math.inf
    integer: bool = False
    above_low: bool = False
    or_none: bool = False

    def checked(self, value: Any, where: str) -> float:
        number = value.item() if getattr(value, "ndim", None) == 0 else value
        if isinstance(number, bool) or not isinstance(number, numbers.Real):
            raise TypeError(f"{where} must be a number, not {value!r}.")
        number = float(number)
        legal = math.isfinite(number) and self.low <= number <= self.high
        if not legal or (self.above_low and number == self.low) or (self.integer and number % 1):
            raise ValueError(f"{where} must be {self}, not {value!r}.")
        return int(number) if self.integer else number

    def __str__(self) -> str:
        bounds = []
        if self.low > -math.inf:
            bounds.append(f"{'above' if self.above_low else 'at least'} {self.low:g}")
        if self.high < math.inf:
            bounds.append(f"at most {self.high:g}")
        kind = "a whole number" if self.integer else "a finite number"
        return f"{kind}, {' and '.join(bounds)}" if bounds else kind


COUNT = Range(1, integer=True)
POSITIVE = Range(0, above_low=True)


def hyper(
    *, default: Any = MISSING, simpler: Literal["smaller", "larger"], range: Range | None = None
) -> Any:
    """A numeric hyper-parameter: a pytree leaf that takes a number, a tracer or a `grid`.

    `simpler` says which values give the simpler model, for `tune` to break ties.
    """
    metadata = {"simpler": simpler, "range": range or Range()}
    return dataclasses.field(default=default, metadata=metadata)


def static(
    *,
    default: Any = MISSING,
    choices: Collection[Any] | None = None,
    range: Range | None = None,
    kw_only: Any = MISSING,
    repr: bool = True,
) -> Any:
    """A hashable setting that shapes the compiled program, and so cannot be tuned or traced."""
    metadata = {"static": True, "choices": choices, "range": range}
    return dataclasses.field(default=default, metadata=metadata, kw_only=kw_only, repr=repr)


def upper_bound(name: str, range: Range = COUNT) -> Any:
    """The static size that the hyper-parameter `name` may reach: by default its largest value."""
    metadata = {"static": True, "range": range, "bounds": name}
    return dataclasses.field(default=None, metadata=metadata, kw_only=True, repr=False)


def nested(
    convert: Callable[[Any, str], Any], *, default: Any = MISSING, kw_only: Any = MISSING
) -> Any:
    """A field that holds a component. `convert(given, owner's name)` returns it, or refuses."""
    return dataclasses.field(default=default, metadata={"convert": convert}, kw_only=kw_only)


@dataclass_transform(
    frozen_default=True,
    eq_default=False,
    field_specifiers=(hyper, static, nested, dataclasses.field),
)
class Component:
    """Base of learners, steps and plans. Subclasses declare fields as a dataclass does.

    A field is `hyper(...)`, `static(...)`, or a plain one that holds other components.
    The class keyword `name` is the public name of the constructor.
    """

    name: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        cls.name = name or cls.__name__
        own_init = "__init__" in cls.__dict__
        dataclasses.dataclass(frozen=True, eq=False, repr=False, init=not own_init)(cls)
        fixed = tuple(field.name for field in cls.fields() if "static" in field.metadata)
        dynamic = tuple(field.name for field in cls.fields() if field.name not in fixed)

        def flatten(self: Component) -> tuple[list[Any], tuple[Any, ...]]:
            return [vars(self)[key] for key in dynamic], tuple(vars(self)[key] for key in fixed)

        def unflatten(settings: tuple[Any, ...], children: Any) -> Component:
            # JAX rebuilds trees around placeholders, which the constructor's checks would refuse.
            self = object.__new__(cls)
            vars(self).update(zip(fixed + dynamic, (*settings, *children), strict=True))
            return self

        jax.tree_util.register_pytree_node(cls, flatten, unflatten)

    @classmethod
    def fields(cls) -> tuple[dataclasses.Field[Any], ...]:
        return dataclasses.fields(cls)  # type: ignore[arg-type]

    def __post_init__(self) -> None:
        for field in self.fields():
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                vars(self)[field.name] = _checked(value, field, self.name)
            if "bounds" in field.metadata:
                self._fill_bound(field.name, field.metadata["bounds"])

    def _fill_bound(self, limit: str, name: str) -> None:
        value, bound = vars(self)[name], vars(self)[limit]
        if value is None:
            return
        if bound is None:
            vars(self)[limit] = largest(value, f"{self.name}'s {name}")
        elif not is_traced(value) and largest(value, name) > bound:
            raise ValueError(f"{self.name}'s {name} must not exceed {limit}={bound}.")

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. The new values are not checked."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **changes)
        return copy

    def children(self) -> list[Component]:
        return nodes_of(Component, jax.tree.leaves(self, is_leaf=lambda node: node is not self))

    def map_children(self, function: Callable[[Any], Any]) -> Self:
        fields, structure = jax.tree.flatten(self, is_leaf=lambda node: node is not self)
        return jax.tree.unflatten(structure, map_nodes(Component, function, fields))

    def walk(self) -> Iterator[Component]:
        """This component and all those inside it, outermost first."""
        yield self
        for child in self.children():
            yield from child.walk()

    def with_classes(self, classes: tuple[Any, ...]) -> Self:
        """Put settings that name classes into the order of `classes`."""
        # Static fields too, which `map_children` does not reach: a criterion may hold costs.
        named = {name: own for name, own in vars(self).items() if nodes_of(Component, own)}
        return self.replace(**map_nodes(Component, lambda own: own.with_classes(classes), named))

    def is_padding_invariant(self, rows: int, columns: int) -> bool:
        """Whether rows of weight 0 and masked columns, added to data of this size, change nothing.

        It is asked of jsig's own components alone: a user's never get padded data.
        """
        return True

    def _value(self) -> tuple[Any, ...]:
        leaves, structure = jax.tree.flatten(self)
        return structure, *(
            id(leaf) if is_traced(leaf) else (np.shape(leaf), *np.ravel(leaf).tolist())
            for leaf in leaves
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Component) and self._value() == other._value()

    def __hash__(self) -> int:
        return hash(self._value())

    def arguments(self) -> list[str]:
        """The constructor's arguments as source code."""
        code, by_keyword = [], False
        for field in sorted(self.fields(), key=lambda field: field.kw_only is True):
            value = getattr(self, field.name)
            optional = field.kw_only or value is None
            if not field.repr or (optional and repr(value) == repr(field.default)):
                by_keyword = True
                continue
            by_keyword = by_keyword or field.kw_only is True or "simpler" in field.metadata
            code.append(f"{field.name}={value!r}" if by_keyword else repr(value))
        return code

    def __repr__(self) -> str:
        built_in = type(self).__module__.startswith("jsig.")
        call, arguments = f"jsig.{self.name}" if built_in else type(self).__name__, self.arguments()
        line = f"{call}({', '.join(arguments)})"
        if "\n" not in line and (len(line) <= _LINE_WIDTH or isinstance(self, Grid)):
            return line
        body = "".join(f"\n{argument}," for argument in arguments).replace("\n", "\n    ")
        return f"{call}({body}\n)"


# Type checkers accept a subclass of `Any` anywhere, and so a grid wherever a number goes.
if TYPE_CHECKING:
    _StandsForNumbers = Any
else:
    _StandsForNumbers = object


class Grid(Component, _StandsForNumbers, name="grid"):
    """Candidate values of a hyper-parameter, for the nearest enclosing `tune` to choose from.

    Give the values one by one, `grid(10, 30, 100)`, or as one sequence.
    """

    values: Any

    def __init__(self, *values: Any) -> None:
        given = values[0] if len(values) == 1 and np.ndim(values[0]) == 1 else values
        array = jax.numpy.asarray(given) if is_traced(given) else np.array(given)
        if array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iuf":
            raise ValueError(
                f"A grid needs one or more numbers, not {values!r}. "
                "To choose among other settings or among learners, use best_of."
            )
        object.__setattr__(self, "values", array)

    def arguments(self) -> list[str]:
        return [repr(self.values)] if is_traced(self) else list(map(repr, self.values.tolist()))


def largest(value: Any, where: str) -> int:
    """The largest value that an integer hyper-parameter can take, to size arrays by."""
    if is_traced(value):
        raise TypeError(f"{where} is traced, so its largest value must be given as well.")
    return int(np.max(value.values if isinstance(value, Grid) else value))


def _checked(value: Any, field: dataclasses.Field[Any], owner: str) -> Any:
    if "convert" in field.metadata:
        return field.metadata["convert"](value, owner)
    where = f"{owner}'s {field.name}"
    allowed, choices = field.metadata.get("range"), field.metadata.get("choices")
    if "static" in field.metadata and (isinstance(value, Grid) or is_traced(value)):
        raise TypeError(
            f"{where} shapes the compiled program, so it cannot be a grid or a traced value. "
            "To choose among such settings, use best_of."
        )
    if choices is not None and value not in choices:
        raise ValueError(f"{where} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    if allowed is None or is_traced(value) or (value is None and allowed.or_none):
        return value
    if isinstance(value, Grid):
        return Grid([allowed.checked(number, where) for number in value.values.tolist()])
    return allowed.checked(value, where)
