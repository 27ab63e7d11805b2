"""`jsig study`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jsig
from _plaintext.files import write_whole
from jsig.io.manifest import read_manifest
from jsig.io.writing import require_writable, write_table

_TABLES = ("results", "ranks", "friedman", "winners", "pairwise")


def study(
    manifest: Annotated[Path, Argument(help="A TOML file of learners and data sets.")],
    out: Annotated[Path, Option(help="The folder for the tables and the checkpoint.")],
    distributed: Annotated[
        bool, Option("--distributed", help="Shard over the processes of a SLURM or MPI job.")
    ] = False,
) -> None:
    """Validate many learners on many data sets. Run it again to resume after an interruption.

    \b
    The manifest takes the flags of `jsig validate`, at its top or for one data set:
        learners = ["dlda", "pam"]
        repeats = 5
        [[dataset]]
        name = "colon"
        data = "expression.tsv.gz"    # relative to the manifest
        samples = "samples.tsv"       # for data, also layers = { rna = "rna.tsv", ... }
        label = "label"               # or a list of endpoints
        log = true
    """
    given, paths = read_manifest(manifest), [out / f"{name}.tsv" for name in _TABLES]
    out.mkdir(parents=True, exist_ok=True)
    require_writable([*paths, out / "results.json", *given.outputs], given.inputs)
    import jax

    if distributed:
        jax.distributed.initialize()
    validations: dict[str, Any] = {}

    def keep(dataset: str, endpoint: str, validation: Any) -> None:
        validations.setdefault(dataset, {})[endpoint] = validation.to_dict()

    found = jsig.study(given.datasets, each=keep, checkpoint=given.checkpoint or out / "checkpoint")
    if jax.process_index() != 0:
        return
    for table, path in zip(found._tables(), paths, strict=True):
        write_table(table, path)
    write_whole(out / "results.json", json.dumps(validations, indent=2).encode())
    print(found)
    if found.table["failure"].all():
        raise ValueError(f"Every cell of the study failed; {paths[0]} has the causes.")
