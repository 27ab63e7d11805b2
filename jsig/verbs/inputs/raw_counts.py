"""Read counts that would reach a classifier as they are."""

from typing import Any

import numpy as np

from jsig.combinators.chain import Chain
from jsig.core.contracts import Learner, Step
from jsig.learners.clinical import Clinical
from jsig.results.profile import LARGEST_LOG, are_counts, some_rows
from jsig.steps.preprocessing.counts import CountFilter, SizeFactors
from jsig.steps.preprocessing.distributions import LogCPM, SampleStep
from jsig.steps.preprocessing.elementwise import AsMeasured, Clip, Log
from jsig.steps.selection.orders import PairOrders
from jsig.text.wording import Decision
from jsig.verbs.inputs.encoding import Encoded

# With any of these, the user has said what is to become of the values.
_CHOSEN = (AsMeasured, Clip, Log, SampleStep, PairOrders)
# Size factors are a median over the genes that every sample has.
_FEWEST_SHARED_GENES = 10


def with_counts_normalised(learner: Learner, cohort: Encoded) -> tuple[Learner, tuple[str, ...]]:
    parts, values = list(learner.walk()), cohort.matrix.values
    # Code of the user's own may be made for counts.
    is_own = any(not type(part).__module__.startswith("jsig.") for part in parts)
    if is_own or isinstance(learner, Clinical) or any(isinstance(own, _CHOSEN) for own in parts):
        return learner, ()
    if not are_counts(values) or np.fmin.reduce(values, None) < 0:
        return learner, ()
    has_reference = (values > 0).all(axis=0).sum() >= _FEWEST_SHARED_GENES
    scaling: Step = SizeFactors() if has_reference else LogCPM()
    done = f"divided by {'size factors' if has_reference else 'library size'} and logged"

    def after_filter(node: Any) -> Any:
        own = getattr(node, "parts", ())
        if not (ends := [end for end, step in enumerate(own, 1) if isinstance(step, CountFilter)]):
            return node.map_children(after_filter)
        return node.replace(parts=(*own[: ends[-1]], scaling, *own[ends[-1] :]))

    if any(isinstance(part, CountFilter) for part in parts):
        learner = after_filter(learner)
    else:
        # A gene that only the smallest class expresses must stay.
        sizes = np.bincount(cohort.strata)
        rarest = float(f"{sizes[sizes > 0].min() / sizes.sum() / 2:.1g}")
        learner = Chain(CountFilter(min_fraction=min(rarest, 0.1)), scaling, learner)
        done = f"cleared of genes with few reads, {done}"
    return learner, (
        Decision(
            f"The values are read counts, so in each fit they are {done}. Steps of your own "
            "overrule this, and --step as-measured (jsig.as_measured()) leaves them as they are."
        ),
    )


def require_unlogged_counts(learner: Learner, values: np.ndarray) -> None:
    takers = [part for part in learner.walk() if isinstance(part, LogCPM | SizeFactors)]
    rows = some_rows(values)
    if takers and np.nanmax(rows) < LARGEST_LOG and (rows % 1 > 0).mean() > 0.25:
        raise ValueError(
            f"x is fractional and stays below {LARGEST_LOG}, which looks like logs, but "
            f"{takers[0].name} expects counts and takes logs again. Give raw counts, or leave that "
            "step out."
        )


def takes_counts(learner: Learner) -> bool:
    return any(isinstance(part, LogCPM | SizeFactors) for part in learner.walk())
