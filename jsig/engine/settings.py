"""How batches of fits are run. None of it changes a result, beyond rounding."""

import contextlib
import contextvars
import dataclasses
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jsig.core.component import COUNT, POSITIVE
from jsig.engine.resource_limits import host_cores


@dataclasses.dataclass(frozen=True)
class Settings:
    threads: int | None = None
    devices: tuple[Any, ...] | None = None
    batch_size: int | None = None
    memory_gb: float | None = None
    progress: bool | None = None
    checkpoint: Path | None = None
    # Runs are matched to their checkpoints by their order in the `with` block.
    run_numbers: Iterator[int] = dataclasses.field(default_factory=itertools.count)

    def thread_count(self) -> int:
        return host_cores() if self.threads is None else self.threads

    def next_checkpoint(self) -> Path | None:
        return self.checkpoint and self.checkpoint / f"run-{next(self.run_numbers)}"


_current: contextvars.ContextVar[Settings] = contextvars.ContextVar("jsig_execution")


def current_settings() -> Settings:
    return _current.get(Settings())


@contextlib.contextmanager
def execution(
    *,
    threads: int | None = None,
    devices: Sequence[Any] | None = None,
    batch_size: int | None = None,
    memory_gb: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Iterator[None]:
    """Set how validation runs inside a `with` block. Results change by rounding at most.

    Args:
        threads: Host threads that feed a single CPU device. The default is one for each core.
        devices: The JAX devices to shard over. The default is `jax.devices()`, which spans
            all hosts after `jax.distributed.initialize()`.
        batch_size: Fits that run side by side in one `vmap` on each device. The default is 1 on
            a CPU, which stays in cache, and on an accelerator as many as fit in memory.
        memory_gb: The working memory to stay within, on each device. Work that needs more is
            refused before it starts.
        checkpoint: A folder for finished batches. Running the same block again goes on from
            them; a folder from other data, another learner or another key is refused.
        progress: Show a progress bar on standard error. The default is to show one on a
            terminal or in a notebook, once the work has taken two seconds.
    """
    given: dict[str, Any] = {
        name: allowed.checked(value, name)
        for name, value, allowed in [
            ("threads", threads, COUNT),
            ("batch_size", batch_size, COUNT),
            ("memory_gb", memory_gb, POSITIVE),
        ]
        if value is not None
    }
    if devices is not None:
        if not devices:
            raise ValueError("devices must list at least one device, as jax.devices() does.")
        given["devices"] = tuple(devices)
    if checkpoint is not None:
        given |= {"checkpoint": Path(checkpoint), "run_numbers": itertools.count()}
    if progress is not None:
        given["progress"] = progress
    token = _current.set(dataclasses.replace(current_settings(), **given))
    try:
        yield
    finally:
        _current.reset(token)
