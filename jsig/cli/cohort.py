"""From DATA and the cohort flags to what the verbs take."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import jsig
from jsig.cli.process import import_jax_while_reading
from jsig.cli.steps import with_imputation
from jsig.io.delimited import find_name
from jsig.io.expression import read_cohort
from jsig.io.joining import labelled
from jsig.io.sheets import column, lists_files, read_samples
from jsig.results.wording import counted

if TYPE_CHECKING:
    from jsig.core import Step


@dataclasses.dataclass(frozen=True)
class Loaded:
    x: Any
    y: pd.Series
    groups: pd.Series | None
    batch: pd.Series | None

    def imputing(self, steps: list[Step]) -> list[Step]:
        """The steps, with room for every batch, and with imputation if needed; says so."""
        if self.batch is not None:
            sized = jsig.combat(max_batches=max(2, self.batch.nunique()))
            steps = [sized if isinstance(step, jsig.combat) else step for step in steps]
        missing = int(self.x.isna().to_numpy().sum()) if isinstance(self.x, pd.DataFrame) else 0
        filled = with_imputation(steps) if missing else steps
        if filled != steps:
            say(
                f"note: {counted(missing, 'missing value')} will be imputed inside the folds, "
                "by each feature's mean over the training samples."
            )
        return filled


def say(message: str) -> None:
    print(message, file=sys.stderr)


def load(
    data: Path,
    samples: Path | None,
    label: str,
    group: str | None,
    batch: str | None,
    samples_in: str | None = None,
    decimal: str | None = None,
    annotations: Sequence[str] | None = None,
    **reading: Any,
) -> Loaded:
    """`reading` goes to `read_cohort`."""
    x: Any = None
    import_jax_while_reading(data)
    if samples is None and lists_files(data):
        sheet = read_samples(data)
    else:
        others = [name for name in (group, batch, *(annotations or ())) if name is not None]
        x, sheet = read_cohort(data, samples, label, others, samples_in, decimal, **reading)
    y = labelled(column(sheet, label))
    sheet = sheet.loc[y.index]
    groups, batches = (None if name is None else column(sheet, name) for name in (group, batch))
    if x is None:
        from jsig.cli.spectra_input import spectra_source

        files = sheet.columns[find_name("file", list(sheet.columns)) or 0]
        x = spectra_source(sheet.rename(columns={files: "file"}), data.parent)
    elif len(y) < len(x):
        x = x.loc[y.index]
    return Loaded(x, y, groups, batches)
