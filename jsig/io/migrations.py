"""Bringing a signature file of an earlier format up to the current one.

A file names each array by the path of its field, such as `params/fitted/parts/1/dual`. So a
release that renames, adds or reinterprets a field of a learner's parameters, or renames a setting,
appends one function here. That raises the format's version, and every earlier file passes through
it. The saved files in tests/io/signatures/fixtures fail until it is right.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]

# Each changes a description and its arrays in place. The first turns format 1 into format 2.
MIGRATIONS: list[Callable[[dict[str, Any], Arrays], None]] = []


def current_format() -> int:
    return 1 + len(MIGRATIONS)


def migrate(version: int, description: dict[str, Any], arrays: Arrays) -> None:
    for migration in MIGRATIONS[version - 1 :]:
        migration(description, arrays)
