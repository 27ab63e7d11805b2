"""`jsig learners`."""

from typing import Annotated

import typer

from jsig.recipes import SUMMARIES, recipe
from jsig.recipes.steps import STEPS
from jsig.text.supported_outcomes import outcomes_of


def learners(
    name: Annotated[str | None, typer.Argument(help="Show the code of this recipe.")] = None,
) -> None:
    """List the learners for --learner and the steps for --step."""
    if name is not None:
        print(recipe(name))
        return
    print("Learners (--learner NAME); `jsig learners NAME` shows the code of one")
    for known, summary in SUMMARIES.items():
        print(f"  {known:<20}{summary}")
    others = ", ".join(own for own in SUMMARIES if "survival" in outcomes_of(own))
    print(f"\nFor survival (--time, --event) or a value (--value): {others}")
    for_values = (own for own in SUMMARIES if "continuous" in outcomes_of(own))
    print(
        "Also for a value:",
        ", ".join(own for own in for_values if "survival" not in outcomes_of(own)),
    )
    print(
        "Not for classes:", ", ".join(own for own in SUMMARIES if "classes" not in outcomes_of(own))
    )
    print("\nSteps (--step NAME), run before the learner and inside the folds")
    for known, (*_, summary) in STEPS.items():
        print(f"  {known:<20}{summary}")
