"""The steps that flags put before a recipe."""

from collections.abc import Sequence

from jsig.core.chain import Chain
from jsig.core.contracts import Learner, Step
from jsig.preprocessing.batch import ComBat
from jsig.preprocessing.distributions import LogCPM, QuantileNormalize, RankSamples
from jsig.preprocessing.elementwise import Clip, Log
from jsig.preprocessing.imputation import Impute, ImputeKNN, MissingFilter
from jsig.preprocessing.scaling import ScaleSamples, Standardize
from jsig.selection.filters import VarianceFilter

STEPS: dict[str, Step] = {
    "log": Log(),
    "scale-samples": ScaleSamples(),
    "centre-samples": ScaleSamples(centre_only=True),
    "rank-samples": RankSamples(),
    "quantile-normalize": QuantileNormalize(),
    "log-cpm": LogCPM(),
    "combat": ComBat(),
    "standardize": Standardize(),
    "missing-filter": MissingFilter(),
    "impute": Impute(),
    "impute-minimum": Impute("minimum"),
    "impute-knn": ImputeKNN(),
    "variance-filter": VarianceFilter(keep_fraction=0.5),
}
# Where two steps share a class, and so a docstring.
STEP_SUMMARIES = {
    "scale-samples": "Give each sample mean 0 and deviation 1; with =A,B,C over those features.",
    "centre-samples": "Subtract each sample's mean; with =A,B,C its mean over those features.",
    "impute": "Replace each missing value by its feature's mean over the training rows.",
    "impute-minimum": "Replace each missing value by its feature's minimum over the training rows.",
}


def steps_from(
    names: Sequence[str], floor: float | None, ceiling: float | None, log: bool
) -> list[Step]:
    """Limits first, then the log, then the named steps in their order."""
    named = [_step(name) for name in names]
    limits: list[Step] = [] if floor is None and ceiling is None else [Clip(floor, ceiling)]
    return limits + [Log()] * (log and Log() not in named) + named


def _step(text: str) -> Step:
    """A step by name. Those that scale samples take a reference: `centre-samples=ACTB,GAPDH`."""
    name, has_reference, reference = text.partition("=")
    name = name.strip().lower().replace("_", "-")
    if name not in STEPS:
        raise ValueError(f"There is no step {name!r}. The steps: {', '.join(STEPS)}.")
    step = STEPS[name]
    if not has_reference:
        return step
    if not isinstance(step, ScaleSamples):
        raise ValueError(f"The step {name} takes no '=': only those that scale samples do.")
    genes = tuple(gene.strip() for gene in reference.split(","))
    return ScaleSamples(reference=genes, centre_only=step.centre_only)


def with_imputation(steps: list[Step]) -> list[Step]:
    """Mean imputation before the first step that cannot take gaps, unless that one fills them."""
    first = next((i for i, s in enumerate(steps) if s.missing_values != "passed on"), len(steps))
    if first < len(steps) and steps[first].missing_values == "imputed":
        return steps
    return [*steps[:first], Impute(), *steps[first:]]


def behind(steps: Sequence[Step], learner: Learner) -> Learner:
    return Chain(*steps, learner) if steps else learner
