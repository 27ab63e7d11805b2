"""Steps by name, to put before a recipe. Listing them imports none."""

import importlib
import itertools
from collections.abc import Sequence
from typing import Any

from _plaintext.spelling import is_number

_LIMITS = "floor", "ceiling"

# Each has its class under `jsig.steps`, any settings, and a summary.
STEPS: dict[str, tuple[str, dict[str, Any], str]] = {
    "log": ("preprocessing.elementwise.Log", {}, "Take logarithms to base 2. Values must be above 0: see --floor."),
    "floor": ("preprocessing.elementwise.Clip", {}, "With =N, raise lower values to N: --floor, for one layer."),
    "ceiling": ("preprocessing.elementwise.Clip", {}, "With =N, lower higher values to N: --ceiling, for one layer."),
    "scale-samples": ("preprocessing.scaling.ScaleSamples", {}, "Give each sample mean 0 and deviation 1; with =A,B,C over those features."),
    "centre-samples": ("preprocessing.scaling.ScaleSamples", {"centre_only": True}, "Subtract each sample's mean; with =A,B,C its mean over those features."),
    "rank-samples": ("preprocessing.distributions.RankSamples", {}, "Replace each value by its rank in its sample."),
    "quantile-normalize": ("preprocessing.distributions.QuantileNormalize", {}, "Give every sample the mean distribution of the training rows."),
    "log-cpm": ("preprocessing.distributions.LogCPM", {}, "Log counts per million, for sequencing data."),
    "count-filter": ("preprocessing.counts.CountFilter", {}, "Drop the genes with under 10 reads in nearly all training rows."),
    "size-factors": ("preprocessing.counts.SizeFactors", {}, "Divide counts by DESeq2's size factors, and take logs."),
    "combat": ("preprocessing.batch.ComBat", {}, "Remove each batch's shift and scale from each feature."),
    "standardize": ("preprocessing.scaling.Standardize", {}, "Give each feature mean 0 and deviation 1."),
    "pareto": ("preprocessing.scaling.Pareto", {}, "Divide each centred feature by the root of its deviation, as for pls."),
    "pqn": ("preprocessing.dilution.PQN", {}, "Undo each sample's dilution, by its median quotient with a reference."),
    "missing-filter": ("preprocessing.imputation.MissingFilter", {}, "Drop the features that are often missing."),
    "as-measured": ("preprocessing.elementwise.AsMeasured", {}, "Leave read counts as they are."),
    "impute": ("preprocessing.imputation.Impute", {}, "Fill gaps low if they lie below detection, else at the mean."),
    "impute-mean": ("preprocessing.imputation.Impute", {"method": "mean"}, "Replace a missing value by its feature's training mean."),
    "impute-minimum": ("preprocessing.imputation.Impute", {"method": "minimum"}, "Replace a missing value by its feature's training minimum."),
    "impute-knn": ("preprocessing.imputation.ImputeKNN", {}, "Replace a missing value by its mean over the nearest training rows."),
    "variance-filter": ("selection.filters.VarianceFilter", {"keep_fraction": 0.5}, "Keep the half of the features that vary most on the training rows."),
}  # fmt: skip


def step_named(text: str) -> tuple[str, dict[str, Any]]:
    """Its class and settings. Those that scale samples take a reference: `centre-samples=ACTB`."""
    name, has_reference, reference = text.partition("=")
    name = name.strip().lower().replace("_", "-")
    if name not in STEPS:
        raise ValueError(f"There is no step {name!r}. The steps: {', '.join(STEPS)}.")
    path, settings, _ = STEPS[name]
    if name in _LIMITS:
        if not is_number(reference):
            raise ValueError(f"The step {name} takes a number, as in {name}=10.")
        return path, {name: float(reference.replace(",", "."))}
    if not has_reference:
        return path, settings
    if not path.endswith("ScaleSamples"):
        raise ValueError(f"The step {name} takes no '=': only those that scale samples do.")
    return path, settings | {"reference": tuple(own.strip() for own in reference.split(","))}


def of_layer(step: Any) -> tuple[str | None, Any]:
    """`protein:log` is a step for that layer alone."""
    if not isinstance(step, str) or ":" not in step.partition("=")[0]:
        return None, step
    layer, _, name = step.partition(":")
    return layer.strip(), name


def steps_from(
    given: Sequence[Any], floor: float | None, ceiling: float | None, log: bool
) -> list[Any]:
    """Limits first, then the log, then the given steps or names of steps in their order."""
    steps = [_built(*step_named(own)) if isinstance(own, str) else own for own in given]
    if log and (logarithm := _built(*step_named("log"))) not in steps:
        # Quotients are of intensities, not of their logs. So are limits that are named first.
        after = [at for at, own in enumerate(steps, 1) if getattr(own, "name", "") == "pqn"]
        limits = itertools.takewhile(
            lambda own: str(own).strip().lower().startswith(_LIMITS), given
        )
        steps.insert(max([len(list(limits)), *after]), logarithm)
    if (floor, ceiling) != (None, None):
        steps.insert(
            0, _built("preprocessing.elementwise.Clip", {"floor": floor, "ceiling": ceiling})
        )
    return steps


def _built(path: str, settings: dict[str, Any]) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"jsig.steps.{module}"), name)(**settings)
