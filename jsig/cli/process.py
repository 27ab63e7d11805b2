"""What the command line may do because the process is its own, and a library may not."""

import gc
import importlib
import os
import signal
import sys
import threading
import traceback
from pathlib import Path
from types import FrameType
from typing import NoReturn

INTERRUPTED = 130
_SECONDS_TO_TIDY_UP = 0.5
# A smaller file is read, or refused, sooner than JAX is imported.
_SLOW_TO_READ_BYTES = 5_000_000
_is_own = False


def take_over() -> None:
    global _is_own
    _is_own = True
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    # Importing and tracing make many objects that live long: walking through them is wasted.
    gc.freeze()
    gc.set_threshold(200_000, 20, 100)


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    """Ctrl-C. Imports and the collector's callbacks would garble or swallow an exception."""
    callers = (own.f_code.co_filename for own, _ in traceback.walk_stack(frame))
    if any(name.startswith("<frozen importlib") for name in callers):
        os._exit(INTERRUPTED)
    sys.unraisablehook = lambda _: os._exit(INTERRUPTED)
    threading.Timer(_SECONDS_TO_TIDY_UP, os._exit, [INTERRUPTED]).start()
    raise KeyboardInterrupt


def prepare_to_read(path: Path) -> None:
    if _is_own and path.is_file() and path.stat().st_size > _SLOW_TO_READ_BYTES:
        threading.Thread(target=importlib.import_module, args=["jax"]).start()


def leave(status: int) -> NoReturn:
    """Exit now. A normal exit would wait for threads that are still compiling or computing."""
    if _is_own and threading.active_count() > 1:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    raise SystemExit(status) from None
