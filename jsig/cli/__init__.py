"""The command line: thin commands over the verbs.

These modules import nothing that needs JAX until a command has read its files.
"""

import functools
import sys
import warnings
from typing import Any

import typer

from jsig.cli import process
from jsig.cli.catalogue import learners
from jsig.cli.features import features
from jsig.cli.panel import panel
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
for command in (demo, learners, validate, panel, train, show, predict, evaluate, features, study):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Refused input exits with status 2 and one message."""
    if arguments is None:
        process.take_over()
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = functools.partial(_show_warning, set())
        try:
            app(arguments, prog_name="jsig")
        except (ValueError, OSError, MemoryError) as error:
            is_file = isinstance(error, OSError) and error.filename
            message = f"{error.filename}: {error.strerror}." if is_file else error  # type: ignore[union-attr]
            print(f"error: {message}", file=sys.stderr)
            process.leave(REFUSED)
        except SystemExit as leaving:
            if leaving.code == INTERRUPTED:
                process.leave(INTERRUPTED)
            raise


def _show_warning(shown: set[str], message: Any, *_: Any, **__: Any) -> None:
    if str(message) not in shown:
        shown.add(str(message))
        print(f"warning: {message}", file=sys.stderr)
