"""`jsig validate` and `jsig demo`."""

import json
from pathlib import Path
from typing import Any

import jsig
from jsig.cli import flags
from jsig.cli.cohort import read
from jsig.options import Options
from jsig.text.wording import notes_once, progress


@flags.with_options()
def validate(options: Options, data: flags.Cohorts = None, as_json: flags.Json = False) -> None:
    """Estimate how well new samples will be predicted, by nested cross-validation."""
    _validate(data, options, as_json)


def demo(as_json: flags.Json = False) -> None:
    """Validate shrunken centroids on Golub's leukaemia data, which ship with jsig."""
    progress(
        "Golub et al. (1999), Science 286:531: 27 ALL and 11 AML samples, 3,051 genes,\n"
        "from the Bioconductor package multtest (LGPL). On your own data, the same is:\n"
        "  jsig validate expression.tsv --samples samples.tsv --label label --learner pam\n"
    )
    folder = Path(__file__).parents[1] / "data"
    options = Options(samples=[folder / "golub_samples.tsv"])
    _validate([folder / "golub_expression.tsv.gz"], options, as_json)


def _validate(data: list[Path] | None, options: Options, as_json: bool) -> None:
    def show(name: str, part: Any) -> None:
        print(f"== {name} ==\n{part}\n", flush=True)

    cohort, given = read("validate", data, options)
    with notes_once():
        found = jsig.validate(
            cohort, given.pop("learners", None), each=None if as_json else show, **given
        )
        if as_json:
            print(json.dumps(found.to_dict(), indent=2), flush=True)
