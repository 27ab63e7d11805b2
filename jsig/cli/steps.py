"""The steps that flags put before a recipe."""

from collections.abc import Sequence

from jsig.core.chain import Chain
from jsig.core.contracts import Learner, Step
from jsig.preprocessing.elementwise import Clip, Log
from jsig.preprocessing.imputation import Impute
from jsig.preprocessing.scaling import ScaleSamples, Standardize
from jsig.selection.filters import VarianceFilter

STEPS: dict[str, Step] = {
    "log": Log(),
    "scale-samples": ScaleSamples(),
    "standardize": Standardize(),
    "impute": Impute(),
    "variance-filter": VarianceFilter(keep_fraction=0.5),
}


def steps_from(
    names: Sequence[str], floor: float | None, ceiling: float | None, log: bool
) -> list[Step]:
    """Limits first, then the log, then the named steps in their order."""
    known = [name.strip().lower().replace("_", "-") for name in names]
    for name in known:
        if name not in STEPS:
            raise ValueError(f"There is no step {name!r}. The steps: {', '.join(STEPS)}.")
    limits: list[Step] = [] if floor is None and ceiling is None else [Clip(floor, ceiling)]
    return limits + [STEPS[name] for name in ["log"] * (log and "log" not in known) + known]


def with_imputation(steps: list[Step]) -> list[Step]:
    """Mean imputation before the first step that cannot take gaps, unless that one fills them."""
    first = next((i for i, s in enumerate(steps) if s.missing_values != "passed on"), len(steps))
    if first < len(steps) and steps[first].missing_values == "imputed":
        return steps
    return [*steps[:first], Impute(), *steps[first:]]


def behind(steps: Sequence[Step], learner: Learner) -> Learner:
    return Chain(*steps, learner) if steps else learner
