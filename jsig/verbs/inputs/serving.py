"""Which ready learners can learn what. It needs no JAX, so that a command can refuse at once."""

from jsig.results.wording import IN_WORDS

SERVING = dict.fromkeys(
    ["survival", "continuous"],
    ("ridge", "lasso", "elastic-net", "forest", "compound", "superpc", "gene-pairs", "rank-lasso"),
)
NOT_FOR_CLASSES = ("compound", "superpc")


def serves(recipe: str, outcome: str) -> bool:
    return recipe not in NOT_FOR_CLASSES if outcome == "classes" else recipe in SERVING[outcome]


def unserved(learner: str, outcome: str) -> ValueError:
    others = (
        "Every other recipe can. A column of numbers means classes, unless it is given as "
        "jsig.continuous(y) (--value)"
        if outcome == "classes"
        else f"These can: {', '.join(SERVING[outcome])}"
    )
    return ValueError(f"{learner} cannot learn {IN_WORDS[outcome]}. {others}.")
