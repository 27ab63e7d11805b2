"""The scaling that printed weights name, as in "log(base=2.0), then z_scores()"."""

import ast
import re
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.core.contracts import Step
from jsig.core.features import Features
from jsig.engine.compiling import Program
from jsig.steps.preprocessing.distributions import LogCPM, RankSamples, SampleStep
from jsig.steps.preprocessing.elementwise import AsMeasured, Clip, Log, Multiply
from jsig.text.wording import listed
from jsig.verbs.inputs.cohort_scaling import in_each_cohort, marked, normal_scores
from jsig.verbs.inputs.encoding import as_features

THEN = ", then "
SCALINGS = {
    "log2": "log(base=2.0)",
    "log2-plus-1": "log2_plus_1()",
    "log-cpm": "log_cpm(prior_count=0.5)",
    "z-score": "z_scores()",
    "ranks": "scale_cohorts()",
}
_STEPS = {kind.name: kind for kind in (AsMeasured, Clip, Log, LogCPM, Multiply, RankSamples)}


def _z_scores(own: pd.DataFrame) -> pd.DataFrame:
    return (own - own.mean()) / own.std().replace(0, 1)


_OF_TABLES: dict[str, Any] = {
    "log2_plus_1()": lambda x, _: np.log2(x.to_numpy(float) + 1),
    "z_scores()": lambda x, cohort: in_each_cohort(_z_scores, x, cohort),
    "scale_cohorts()": lambda x, cohort: in_each_cohort(normal_scores, x, cohort),
}


def _part(code: str) -> Any:
    if code in _OF_TABLES:
        return _OF_TABLES[code]
    try:
        name, settings = re.fullmatch(r"(\w+)\((.{0,200})\)", code).groups()  # type: ignore[union-attr]
        pairs = (own.split("=") for own in settings.split(",") if own.strip())
        return _STEPS[name](**{key.strip(): ast.literal_eval(own.strip()) for key, own in pairs})
    except (AttributeError, KeyError, SyntaxError, TypeError, ValueError):
        raise ValueError(
            f"{code!r} is no scaling that jsig knows. It has {listed(SCALINGS)}."
        ) from None


def as_steps(code: str) -> list[Step] | None:
    """None if it reads more than each value alone: the signature's own features would not do."""
    parts = list(map(_part, filter(None, code.split(THEN))))
    is_plain = all(isinstance(own, Step) and not isinstance(own, SampleStep) for own in parts)
    return parts if is_plain else None


def scaled_by(code: str, x: pd.DataFrame, cohort: Any) -> pd.DataFrame:
    x = scaled = x.select_dtypes("number")
    for part in map(_part, code.split(THEN)):
        with np.errstate(all="ignore"):
            values = _applied(part, scaled) if isinstance(part, Step) else part(scaled, cohort)
        # What a log cannot take is a gap, which matters only in a feature that is weighted.
        scaled = pd.DataFrame(np.where(np.isfinite(values), values, np.nan), x.index, x.columns)
    return marked(scaled.to_numpy(), x, code)


def _applied(step: Step, x: pd.DataFrame) -> np.ndarray:
    return np.asarray(_transformed(step, as_features(x.to_numpy(jax.numpy.result_type(float)))))


@Program
def _transformed(step: Step, features: Features) -> Any:
    return step.transform(None, features).dense()
