"""Limits and names that hold for any input, whether it comes from a file or from memory."""

import pandas as pd

from jsig.text.wording import listed, warn

MOST_SAMPLES = 10_000
MOST_FEATURES = 1_000_000
MOST_VALUES = 250_000_000
MOST_LAYERS = 10  # every set of them is fitted
MOST_PERMUTATIONS = 1_000_000


def require_size(samples: int, features: int) -> None:
    if samples > MOST_SAMPLES or features > MOST_FEATURES or samples * features > MOST_VALUES:
        raise ValueError(
            f"{samples:,} samples x {features:,} features is past the limit of {MOST_SAMPLES:,} "
            f"samples, {MOST_FEATURES:,} features and {MOST_VALUES:,} values. Samples belong in "
            "rows: transpose the matrix if they are in columns."
        )


def kept_apart(names: pd.Index, *, quietly: bool = False) -> pd.Index:
    """Feature names with repeats numbered: TP53, TP53#2."""
    if names.is_unique:
        return names
    if not quietly:
        warn(
            f"Feature ids are repeated: {listed(names[names.duplicated()].unique())}. All are "
            "kept, and the later ones numbered in order, as in 'id#2'."
        )
    while not names.is_unique:
        copy = names.to_series().groupby(names, dropna=False).cumcount()
        numbered = [f"{name}#{n + 1}" if n else name for name, n in zip(names, copy, strict=True)]
        names = pd.Index(numbered, name=names.name)
    return names
