"""`jsig panel`."""

import json
import re
from pathlib import Path
from typing import Annotated

from typer import Option

import jsig
from jsig.cli import flags
from jsig.cli.cohort import read
from jsig.cli.train import save, write_page
from jsig.io.writing import write_table
from jsig.options import Options
from jsig.recipes.steps import steps_from
from jsig.text.wording import notes_once, progress

_Names = list[str] | None


@flags.with_options(repeats=3)
def panel(
    data: flags.Cohorts,
    options: Options,
    sizes: Annotated[str, Option(metavar="N,N,...", help="The sizes to try.")] = "1,2,3,5,10,20",
    include: Annotated[
        _Names, Option(metavar="FEATURE", help="A feature that must be in. Repeatable.")
    ] = None,
    exclude: Annotated[
        _Names, Option(metavar="FEATURE", help="A feature that must stay out. Repeatable.")
    ] = None,
    size: Annotated[
        int | None, Option(min=1, help="The size to show and save. [default: the smallest as good]")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save that panel's signature.")] = None,
    as_json: flags.Json = False,
) -> None:
    """Find the smallest panel of features that predicts as well as a larger one."""
    if not re.fullmatch(r"[\d,; ]*\d[,; ]*", sizes):
        raise ValueError(f"--sizes takes whole numbers, as in 1,2,5, not {sizes!r}.")
    cohort, _ = read("panel", data, options, out)
    from jsig.analyses.design import plan_of

    cohort.origin |= {"recipe": "panel", "seed": options.seed}

    def names(given: _Names) -> list[str]:
        """A list with commas is several features, unless one has that very name."""
        known = getattr(cohort.x, "columns", ())
        each = ([own] if own in known else own.split(",") for own in given or ())
        return [name.strip() for own in each for name in own]

    progress("Validating panels ...")
    with notes_once():
        found = jsig.panel(
            cohort,
            plan_of(cohort, options),
            sizes=list(map(int, re.findall(r"\d+", sizes))),
            size=size,
            include=names(include),
            exclude=names(exclude),
            steps=steps_from(options.steps, options.floor, options.ceiling, options.log),
            metric=options.metric,
            specificity=options.specificity,
            false_alarms=options.false_alarms,
            key=options.seed,
        )
        print(json.dumps(found.to_dict() | {"seed": options.seed}, indent=2) if as_json else found)
    if out is not None:
        save(found.signature(), out, found.reported)
    if options.feature_table is not None:
        write_table(jsig.feature_table(found.signature(), cohort), options.feature_table)
    if options.report or options.figures:
        write_page(found, options, title=f"Panels on {cohort.origin['data']}", x=cohort)
