"""`jsig learners`."""

from typing import Annotated

import typer

from jsig.cli.steps import STEPS
from jsig.recipes import SUMMARIES, recipe
from jsig.verbs.inputs.serving import NOT_FOR_CLASSES, SERVING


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
    print(
        f"\nFor survival (--time, --event) or a value (--value): {', '.join(SERVING['survival'])}"
    )
    print(f"Not for classes: {', '.join(NOT_FOR_CLASSES)}")
    print("\nSteps (--step NAME), run before the learner and inside the folds")
    for known, (summary, _) in STEPS.items():
        print(f"  {known:<20}{summary}")
