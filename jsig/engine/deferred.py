"""A second run of the outer folds, for probabilities that cost extra fits."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax

from jsig.engine.settings import current_settings, execution


def can_wait() -> bool:
    """Not where runs must keep their order: in a checkpoint, or in step with other hosts."""
    return current_settings().checkpoint is None and jax.process_count() == 1


def _options() -> dict[str, Any]:
    names = "threads", "devices", "batch_size", "memory_gb", "progress"
    return {name: getattr(current_settings(), name) for name in names}


@dataclasses.dataclass(eq=False)
class Deferred:
    """Work that is done on first demand, in the precision and settings that it was set up in."""

    work: Callable[[], Any] | None
    settings: dict[str, Any] = dataclasses.field(default_factory=_options)
    x64: bool = dataclasses.field(default_factory=lambda: jax.enable_x64.value)
    result: Any = None

    def __call__(self) -> Any:
        if self.work is not None:
            with jax.enable_x64(self.x64), execution(**self.settings):
                self.result = self.work()
            self.work = None  # it holds a copy of the data
        return self.result
