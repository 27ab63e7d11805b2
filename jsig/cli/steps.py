"""The steps that flags put before a recipe."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import jsig

if TYPE_CHECKING:
    from jsig.core import Step

STEPS: dict[str, tuple[str, Callable[..., Step]]] = {
    "log": ("Take logarithms to base 2. Values must be above 0: see --floor.", lambda: jsig.log()),
    "scale-samples": (
        "Give each sample mean 0 and deviation 1; with =A,B,C over those features.",
        lambda reference=None: jsig.scale_samples(reference=reference),
    ),
    "centre-samples": (
        "Subtract each sample's mean; with =A,B,C its mean over those features.",
        lambda reference=None: jsig.scale_samples(reference=reference, centre_only=True),
    ),
    "rank-samples": ("Replace each value by its rank in its sample.", lambda: jsig.rank_samples()),
    "quantile-normalize": (
        "Give every sample the mean distribution of the training rows.",
        lambda: jsig.quantile_normalize(),
    ),
    "log-cpm": ("Log counts per million, for sequencing data.", lambda: jsig.log_cpm()),
    "count-filter": (
        "Drop the genes with under 10 reads in nearly all training rows.",
        lambda: jsig.count_filter(),
    ),
    "size-factors": (
        "Divide counts by DESeq2's size factors, and take logs.",
        lambda: jsig.size_factors(),
    ),
    "combat": ("Remove each batch's shift and scale from each feature.", lambda: jsig.combat()),
    "standardize": ("Give each feature mean 0 and deviation 1.", lambda: jsig.standardize()),
    "missing-filter": ("Drop the features that are often missing.", lambda: jsig.missing_filter()),
    "as-measured": ("Leave read counts as they are.", lambda: jsig.as_measured()),
    "impute": (
        "Fill gaps low if they lie below detection, else at the mean.",
        lambda: jsig.impute(),
    ),
    "impute-mean": (
        "Replace a missing value by its feature's training mean.",
        lambda: jsig.impute("mean"),
    ),
    "impute-minimum": (
        "Replace a missing value by its feature's training minimum.",
        lambda: jsig.impute("minimum"),
    ),
    "impute-knn": (
        "Replace a missing value by its mean over the nearest training rows.",
        lambda: jsig.impute_knn(),
    ),
    "variance-filter": (
        "Keep the half of the features that vary most on the training rows.",
        lambda: jsig.variance_filter(keep_fraction=0.5),
    ),
}
_TAKE_A_REFERENCE = ("scale-samples", "centre-samples")


def steps_from(
    names: Sequence[str], floor: float | None, ceiling: float | None, log: bool
) -> list[Step]:
    """Limits first, then the log, then the named steps in their order."""
    named = [step_builder(name)() for name in names]
    limits: list[Step] = [] if floor is None and ceiling is None else [jsig.clip(floor, ceiling)]
    return limits + [jsig.log()] * (log and jsig.log() not in named) + named


def step_builder(text: str) -> Callable[[], Step]:
    """A step by name. Those that scale samples take a reference: `centre-samples=ACTB,GAPDH`."""
    name, has_reference, reference = text.partition("=")
    name = name.strip().lower().replace("_", "-")
    if name not in STEPS:
        raise ValueError(f"There is no step {name!r}. The steps: {', '.join(STEPS)}.")
    _, build = STEPS[name]
    if not has_reference:
        return build
    if name not in _TAKE_A_REFERENCE:
        raise ValueError(f"The step {name} takes no '=': only those that scale samples do.")
    return lambda: build(tuple(gene.strip() for gene in reference.split(",")))


def with_imputation(steps: list[Step], method: str) -> list[Step]:
    """Imputation before the first step that cannot take gaps, unless that one fills them."""
    first = next((i for i, s in enumerate(steps) if s.missing_values != "passed on"), len(steps))
    if first < len(steps) and steps[first].missing_values == "imputed":
        return steps
    return [*steps[:first], jsig.impute(method), *steps[first:]]
