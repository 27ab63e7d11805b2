"""Work on host threads, while the caller's thread shows progress and stays open to Ctrl-C."""

import contextlib
import functools
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from typing import Any

import jax
import threadpoolctl

from jsig.engine.settings import current_settings

_POLL_SECONDS = 0.1
_QUIET_SECONDS = 2.0
# Compiled code cannot be interrupted, so each call is kept about this short.
_CALL_SECONDS = 0.25


def run_in_chunks(
    work: Callable[[int, int], Any], total: int, *, threads: int, largest: int, title: str
) -> list[Any]:
    """Call `work(start, stop)` on chunks that cover `range(total)`; the results, in order."""
    lock, cancelled = threading.Lock(), threading.Event()
    results: dict[int, Any] = {}
    claimed = done = 0

    def serve() -> None:
        nonlocal claimed, done
        size = 1
        while not cancelled.is_set():
            with lock:
                # Chunks shrink towards the end, so that all threads finish together.
                share = -(-(total - claimed) // (threads if threads == 1 else threads + 1))
                start, stop = claimed, claimed + min(size, share)
                claimed = stop
            if start == stop:
                return
            began = time.perf_counter()
            results[start] = work(start, stop)
            each = max(time.perf_counter() - began, 1e-6) / (stop - start)
            size = max(1, min(largest, int(_CALL_SECONDS / each)))
            with lock:
                done += stop - start

    try:
        with _progress(title, total) as show, _blas_shared_by(min(threads, total)):
            running = {in_background(serve) for _ in range(min(threads, total))}
            while running:
                finished, running = wait(running, _POLL_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                show(done)
    finally:
        cancelled.set()
    return [results[start] for start in sorted(results)]


def in_background(work: Callable[..., Any], *arguments: Any) -> Future[Any]:
    # JAX keeps these two settings for each thread.
    x64, device = jax.config.jax_enable_x64, jax.config.jax_default_device  # type: ignore[attr-defined, unused-ignore]

    future: Future[Any] = Future()

    def serve() -> None:
        try:
            with jax.enable_x64(x64), jax.default_device(device):
                future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=serve).start()
    return future


def awaited(future: Future[Any], title: str) -> Any:
    """The result of one long call, such as a compilation, without holding up Ctrl-C."""
    with _progress(title, 1) as show:
        while not wait([future], _POLL_SECONDS).done:
            show(0)
    return future.result()


def _blas_shared_by(threads: int) -> contextlib.AbstractContextManager[Any]:
    """BLAS's own threads spin while they wait, which takes the cores from ours."""
    if threads <= 1:
        return contextlib.nullcontext()
    return _thread_pools("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas")


@functools.cache
def _thread_pools(has_lapack: bool) -> threadpoolctl.ThreadpoolController:
    """Finding the libraries takes milliseconds. JAX loads SciPy's when it first needs LAPACK."""
    return threadpoolctl.ThreadpoolController()


@contextlib.contextmanager
def _progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    wanted, began = current_settings().progress, time.monotonic()
    bar = None

    def show(done: int) -> None:
        nonlocal bar
        if wanted is False or (wanted is None and time.monotonic() - began < _QUIET_SECONDS):
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            watched = wanted or console.is_terminal or console.is_jupyter
            bar = Progress(
                console=console, transient=not wanted, disable=not watched, redirect_stdout=False
            )
            bar.add_task(title, total=total if total > 1 else None)
            bar.start()
        bar.update(bar.task_ids[0], completed=done)

    try:
        yield show
    finally:
        if bar is not None and not bar.disable:
            bar.stop()
