"""`jsig study`."""

import functools
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Argument, Option

import jsig
from jsig.cli.cohort import Loaded, load, reading_of, say
from jsig.cli.columns import Columns
from jsig.cli.steps import steps_from
from jsig.io.expression import read_cohort
from jsig.io.sheets import column, lists_files
from jsig.io.writing import require_writable, write_table


def study(
    manifest: Annotated[Path, Argument(help="A TOML file of learners and data sets.")],
    out: Annotated[Path, Option(help="The folder for the tables and the checkpoint.")],
    distributed: Annotated[
        bool, Option("--distributed", help="Shard over the processes of a SLURM or MPI job.")
    ] = False,
) -> None:
    """Validate many learners on many data sets. Run it again to resume after an interruption.

    \b
    The manifest:
        learners = ["dlda", "pam"]    # also folds, repeats, seed, metric, nested
        [[dataset]]
        name = "colon"
        data = "expression.tsv.gz"    # relative to the manifest
        samples = "samples.tsv"
        label = "label"               # or a list of endpoints
        log = true                    # also group, batch, positive, floor, ceiling, steps
        # For other outcomes: time and event (and event_value), or value. Also covariates, keep.
    """
    from jsig.cli.manifest import read_manifest

    given, entries = read_manifest(manifest)
    out.mkdir(parents=True, exist_ok=True)
    paths = [
        out / f"{name}.tsv" for name in ("results", "ranks", "friedman", "winners", "pairwise")
    ]
    named = (name for own in entries.values() for name in (own.data, own.samples) if name)
    require_writable(paths, [manifest, *(manifest.parent / name for name in named)])
    import jax

    plan = jsig.kfold(given.folds, repeats=given.repeats)
    datasets = {
        name: functools.partial(
            _load,
            name,
            own,
            manifest.parent,
            steps_from(own.steps, own.floor, own.ceiling, own.log),
        )
        for name, own in entries.items()
    }
    if distributed:
        jax.distributed.initialize()
    with jsig.execution(checkpoint=out / "checkpoint"):
        found = jsig.study(
            datasets, given.learners, plan, metric=given.metric, nested=given.nested, key=given.seed
        )
    if jax.process_index() != 0:
        return
    tests = {"friedman": found.friedman} if found.friedman else {}
    friedman = pd.DataFrame(
        [*tests.values()], pd.Index([*tests], name="test"), ["statistic", "p_value"]
    )
    tables = [
        found.table.set_index("dataset"),
        found.mean_ranks.to_frame(),
        friedman,
        found.winners.set_index("dataset"),
        found.pairwise.set_index("first"),
    ]
    for table, path in zip(tables, paths, strict=True):
        write_table(table, path)
    print(found)
    if found.table["failure"].all():
        raise ValueError(f"Every cell of the study failed; {out / 'results.tsv'} has the causes.")


def _load(name: str, entry: Any, folder: Path, steps: list[Any]) -> dict[str, Any]:
    say(f"Validating on {name} ...")
    data, samples = folder / entry.data, folder / entry.samples if entry.samples else None
    first, *others = entry.label or [None]
    columns = Columns.of(dict(entry) | {"label": first, "covariate": entry.covariates})
    reading = reading_of(dict(entry), columns)
    if not others:
        cohort = load([data], [samples] if samples else None, columns, **reading)
    elif samples is None and lists_files(data):
        raise ValueError("Give each label of a sheet of spectra a [[dataset]] of its own.")
    else:
        reading["annotations"] += others
        x, sheet = read_cohort(data, samples, first, **reading)
        sheet = columns.kept(sheet)
        y = pd.concat([column(sheet, label) for label in entry.label], axis=1)
        groups, batch = columns.groups_in(sheet), entry.batch and column(sheet, entry.batch)
        covariates = columns.covariates_in(sheet, entry.decimal)
        cohort = Loaded(x.loc[sheet.index] if entry.keep else x, y, groups, batch, covariates)
    rest = {"positive": entry.positive, "steps": cohort.imputing(steps)}
    return {"x": cohort.x, "y": cohort.y} | cohort.given | rest
