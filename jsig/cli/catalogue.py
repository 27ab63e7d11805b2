"""`jsig learners`."""

from typing import Annotated

import typer

from jsig.cli.steps import STEPS
from jsig.recipes import SUMMARIES, recipe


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
    print("\nSteps (--step NAME), run before the learner and inside the folds")
    for known, (summary, _) in STEPS.items():
        print(f"  {known:<20}{summary}")
