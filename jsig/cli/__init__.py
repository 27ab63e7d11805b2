"""The command line: thin commands over the verbs."""

import contextlib
import gc
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import jax
import typer

from jsig.cli.catalogue import learners
from jsig.cli.features import features
from jsig.cli.predict import evaluate, predict
from jsig.cli.study import study
from jsig.cli.train import show, train
from jsig.cli.validate import demo, validate

REFUSED, INTERRUPTED = 2, 130

app = typer.Typer(
    help="Molecular signatures, with every step of learning redone inside every fold.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, learners, validate, train, show, predict, evaluate, features, study):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Refused input exits with status 2 and one message."""
    if arguments is None:
        _keep_compiled_programs()
        # What was imported lives to the end, so no collection need walk through it again.
        gc.freeze()
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="jsig")
        except (ValueError, OSError, MemoryError) as error:
            is_file = isinstance(error, OSError) and error.filename
            message = f"{error.filename}: {error.strerror}." if is_file else error  # type: ignore[union-attr]
            print(f"error: {message}", file=sys.stderr)
            raise SystemExit(REFUSED) from None
        except SystemExit as leaving:
            if leaving.code == INTERRUPTED:
                # A normal exit would wait for compiled code that is still running on a thread.
                sys.stdout.flush()
                os._exit(INTERRUPTED)
            raise


def _keep_compiled_programs() -> None:
    """Turn on JAX's persistent cache. Only a process that is jsig's own may change its settings."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        # Without a home that can be written to, every run simply compiles.
        with contextlib.suppress(OSError, RuntimeError):
            folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jsig"
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)
