"""The settings inside an immutable learner, under scikit-learn's names such as `top_k__k`."""

import collections
from typing import Any

from jsig.combinators.chain import Chain
from jsig.combinators.tune import Tune, free_axes
from jsig.core.component import Component, Grid
from jsig.core.per_class import PerClass
from jsig.text.wording import listed


def _members(part: Component) -> dict[str, Any]:
    """Fields by name. A chain's parts go by their own, numbered if need be, as in a pipeline."""
    if not isinstance(part, Chain):
        return {
            own.name: vars(part)[own.name]
            for own in part.fields()
            if own.repr or "bounds" in own.metadata
        }
    counts, seen = collections.Counter(own.name for own in part.parts), collections.Counter[str]()
    members = {}
    for own in part.parts:
        seen[own.name] += 1
        members[f"{own.name}-{seen[own.name]}" if counts[own.name] > 1 else own.name] = own
    return members


def settings_of(part: Any) -> dict[str, Any]:
    if not isinstance(part, Component) or isinstance(part, Grid | PerClass):
        return {}
    found: dict[str, Any] = {}
    for name, value in _members(part).items():
        found |= {name: value} | {f"{name}__{key}": own for key, own in settings_of(value).items()}
    return found


def with_settings(part: Any, changes: dict[str, Any]) -> Any:
    """The end of a name will do, if only one setting has it."""
    known, whole = settings_of(part), {}
    for name, value in changes.items():
        # A part that is being replaced may have settings that the present one lacks.
        is_new = any(name.startswith(f"{other}__") for other in changes)
        fits = [name] if name in known or is_new else [n for n in known if n.endswith(f"__{name}")]
        if len(fits) != 1:
            kind = "several settings" if fits else "no setting"
            raise ValueError(
                f"The learner has {kind} {name!r}. Give one of {listed(fits or known, 40)}."
            )
        whole[fits[0]] = value
    members = _members(part)
    own = {name: value for name, value in whole.items() if name in members}
    for name in members:
        below = {k.partition("__")[2]: v for k, v in whole.items() if k.startswith(f"{name}__")}
        if below:
            own[name] = with_settings(own.get(name, members[name]), below)
    if isinstance(part, Chain):
        return Chain(*(members | own).values())
    # A largest size follows the size, unless it is given too.
    bounds = {field.name: None for field in part.fields() if field.metadata.get("bounds") in own}
    changed = part.replace(**bounds | own)
    if isinstance(changed, Tune) and not free_axes(changed.learner):
        return changed.learner  # every grid has been given one value
    changed.__post_init__()
    return changed
