"""Work on several spectra at once."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# More would wait for each other, and each may hold a whole run.
_THREADS = min(4, _CORES)


def in_threads(work: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
    """`map`. It pays where the work is in long calls that let other threads run."""
    if len(items) == 1:
        yield work(items[0])
        return
    pool = ThreadPoolExecutor(_THREADS)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
