"""`jsig learners`."""

import inspect
from typing import Annotated, Any

import typer

from jsig.cli.steps import STEP_SUMMARIES, STEPS
from jsig.recipes import RECIPES, recipe


def learners(
    name: Annotated[str | None, typer.Argument(help="Show the code of this recipe.")] = None,
) -> None:
    """List the learners for --learner and the steps for --step."""
    if name is not None:
        print(recipe(name))
        return
    print("Learners (--learner NAME); `jsig learners NAME` shows the code of one")
    for known, build in RECIPES.items():
        print(f"  {known:<20}{_first_line(build)}")
    print("\nSteps (--step NAME), run before the learner and inside the folds")
    for known, step in STEPS.items():
        print(f"  {known:<20}{STEP_SUMMARIES.get(known) or _first_line(step)}")


def _first_line(documented: Any) -> str:
    return (inspect.getdoc(documented) or "").partition("\n")[0]
