"""Which recipes learn what. It needs no JAX, so that a command can list them at once."""

from typing import Any

_ANY_OUTCOME = ("ridge", "lasso", "elastic-net", "forest", "gene-pairs", "rank-lasso")
_PROGNOSTIC = ("compound", "superpc")
_OUTCOMES: dict[str, tuple[str, ...]] = dict.fromkeys(
    _ANY_OUTCOME, ("classes", "survival", "continuous")
)
_OUTCOMES |= dict.fromkeys(_PROGNOSTIC, ("survival", "continuous"))
_OUTCOMES |= dict.fromkeys(("pls", "sparse-pls"), ("classes", "continuous"))


def outcomes_of(recipe: str) -> tuple[str, ...]:
    return _OUTCOMES.get(recipe, ("classes",))


def unserved(learner: str, outcome: Any) -> ValueError:
    able = ", ".join(name for name, own in _OUTCOMES.items() if outcome.learned_as() in own)
    more = " and most others" * (outcome.learned_as() == "classes")
    return ValueError(
        f"{learner} cannot learn {outcome.in_words}. Recipes that can: {able or 'none'}{more}. "
        "A column of numbers means classes, unless it is given as jsig.continuous(y) (--value)."
    )
