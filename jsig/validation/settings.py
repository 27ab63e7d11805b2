"""How batches of fits are run. None of it changes a result, beyond rounding."""

import contextlib
import contextvars
import dataclasses
import os
from collections.abc import Iterator

from jsig.core.component import Range


@dataclasses.dataclass(frozen=True)
class Settings:
    threads: int | None = None
    batch_size: int | None = None
    memory_gb: float | None = None
    progress: bool | None = None

    def thread_count(self) -> int:
        if self.threads is not None:
            return self.threads
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1


_current: contextvars.ContextVar[Settings] = contextvars.ContextVar("jsig_execution")


def current_settings() -> Settings:
    return _current.get(Settings())


@contextlib.contextmanager
def execution(
    *,
    threads: int | None = None,
    batch_size: int | None = None,
    memory_gb: float | None = None,
    progress: bool | None = None,
) -> Iterator[None]:
    """Set how validation runs inside a `with` block. Results change by rounding at most.

    Args:
        threads: Host threads on a CPU. The default is one for each core.
        batch_size: Outer folds that run side by side in one `vmap`. The default is 1 on a CPU,
            which stays in cache, and on an accelerator as many as fit the memory budget.
        memory_gb: The budget for the working memory of all running batches. The default is
            4 on a CPU and half of an accelerator's memory.
        progress: Show a progress bar on standard error. The default is to show one on a
            terminal or in a notebook, once the work has taken two seconds.
    """
    count, amount = Range(1, integer=True), Range(0, above_low=True)
    given = {
        name: allowed.checked(value, name)
        for name, value, allowed in [
            ("threads", threads, count),
            ("batch_size", batch_size, count),
            ("memory_gb", memory_gb, amount),
        ]
        if value is not None
    } | ({} if progress is None else {"progress": progress})
    token = _current.set(dataclasses.replace(current_settings(), **given))  # type: ignore[arg-type]
    try:
        yield
    finally:
        _current.reset(token)
