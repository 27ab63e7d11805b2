"""The command line: thin commands over the verbs.

These modules import nothing that needs JAX until a command has read its files.
"""

import functools
import logging
import sys
import warnings
from typing import Any

from jsig.cli import process

REFUSED = 2


def main(arguments: list[str] | None = None) -> None:
    """Refused input exits with status 2 and one message."""
    if arguments is None:
        process.take_over()
    # Only now, so that Ctrl-C is heard while pandas is imported.
    from jsig.cli.commands import app

    logging.getLogger("jsig").setLevel(logging.INFO)
    logging.getLogger("jsig").handlers = [logging.StreamHandler(sys.stderr)]
    with warnings.catch_warnings():
        warnings.simplefilter("default", UserWarning)
        warnings.showwarning = functools.partial(_show_warning, set())
        try:
            app(arguments, prog_name="jsig")
        except (ValueError, OSError, MemoryError) as error:
            is_file = isinstance(error, OSError) and error.filename
            _refuse(f"{error.filename}: {error.strerror}." if is_file else str(error))  # type: ignore[union-attr]
        except RuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):  # JAX's MemoryError
                raise
            _refuse("")
        except KeyboardInterrupt:
            process.leave(process.INTERRUPTED)
        except SystemExit as leaving:
            if leaving.code == process.INTERRUPTED:
                process.leave(process.INTERRUPTED)
            raise


def _refuse(message: str) -> None:
    """Only a lack of memory comes with no message."""
    lack = "Out of memory. Use fewer repeats or features, or give the job more."
    print(f"error: {message or lack}", file=sys.stderr)
    process.leave(REFUSED)


def _show_warning(shown: set[str], message: Any, *_: Any, **__: Any) -> None:
    if str(message) not in shown:
        shown.add(str(message))
        print(f"warning: {message}", file=sys.stderr)
