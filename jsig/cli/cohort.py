"""From DATA and the cohort flags to what the verbs take."""

from __future__ import annotations

import dataclasses
import functools
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import jsig
from jsig.cli.columns import Columns
from jsig.cli.process import import_jax_while_reading, keep_programs_of_spectra
from jsig.cli.spectra_flags import SpectraFlags
from jsig.cli.steps import with_imputation
from jsig.io.cohorts import stacked
from jsig.io.expression import read_cohort
from jsig.io.sheets import column, lists_files, raw_column, read_samples
from jsig.verbs.inputs.cohort_scaling import scale_cohorts

if TYPE_CHECKING:
    from jsig.core import Learner, Step
    from jsig.core.plans import Plan


@dataclasses.dataclass(frozen=True)
class Loaded:
    x: Any
    y: Any
    groups: Any  # False if no samples are to be grouped
    batch: pd.Series | None
    covariates: pd.DataFrame | None = None
    has_cohorts: bool = False  # which are the batches
    gaps: str = "auto"  # how to fill them

    @property
    def given(self) -> dict[str, Any]:
        return {"groups": self.groups, "batch": self.batch, "covariates": self.covariates}

    @functools.cached_property
    def scaled(self) -> Any:
        return scale_cohorts(self.x, self.batch)

    def x_for(self, learner: Learner) -> Any:
        """Cohorts are put on one scale, unless the learner ranks the features of each sample."""
        from jsig.steps.selection.orders import ranks_within_samples

        return self.scaled if self.has_cohorts and not ranks_within_samples(learner) else self.x

    def plan(self, folds: int, repeats: int) -> Plan:
        if self.has_cohorts:
            return jsig.leave_one_batch_out()
        return jsig.kfold(folds, repeats=repeats)

    def imputing(self, steps: list[Step]) -> list[Step]:
        """The steps, with room for every batch, and with imputation if needed."""
        if self.has_cohorts and any(isinstance(step, jsig.log | jsig.clip) for step in steps):
            raise ValueError(
                "Cohorts are compared by ranks, which are the same for logs and raw values. Leave "
                "out --log, --floor and --ceiling."
            )
        of_counts = jsig.log_cpm | jsig.size_factors | jsig.count_filter
        if self.has_cohorts and any(isinstance(step, of_counts) for step in steps):
            say("note: counts are divided by library size and ranked, in place of their steps.")
            steps = [step for step in steps if not isinstance(step, of_counts)]
        if self.batch is not None:
            sized = jsig.combat(max_batches=max(2, self.batch.nunique()))
            steps = [sized if isinstance(step, jsig.combat) else step for step in steps]
        has_gaps = isinstance(self.x, pd.DataFrame) and self.x.isna().to_numpy().any()
        return with_imputation(steps, self.gaps) if has_gaps else steps


def say(message: str) -> None:
    print(message, file=sys.stderr)


def reading_of(flags: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """Those of a command's arguments that go to `read_cohort`."""
    names = ("features", "part", "codes", "samples_in", "decimal")
    reading = {name: flags[name] for name in names if name in flags}
    return reading | {
        "annotations": [*columns.beside_the_outcome, *(flags.get("annotation") or ())]
    }


def load(
    data: Sequence[Path],
    samples: Sequence[Path] | None,
    columns: Columns,
    for_spectra: SpectraFlags | None = None,
    **reading: Any,
) -> Loaded:
    import_jax_while_reading(data[0])
    x: Any = None
    first, cohort = columns.outcome.names[0], None
    if len(data) > 1:
        x, sheet, cohort = _several(data, samples or [], columns, reading)
    elif samples and len(samples) > 1:
        raise ValueError(f"There are {len(samples)} sample sheets for one DATA.")
    elif not samples and lists_files(data[0]):
        sheet = read_samples(data[0])
    else:
        x, sheet = read_cohort(data[0], samples[0] if samples else None, first, **reading)
    if x is not None and for_spectra and for_spectra.given:
        raise ValueError(f"{for_spectra.given[0]} is for a sheet of spectra, and DATA is a matrix.")
    controls = sheet[:0]
    if for_spectra and for_spectra.correct_drift:
        from jsig.io.spectra import is_qc

        controls = sheet[is_qc(sheet)]
    sheet = columns.kept(sheet.drop(controls.index))
    y = columns.outcome.known_in(sheet, reading.get("decimal"))
    sheet = sheet.loc[y.index]
    groups, batches = columns.groups_in(sheet), columns.batch or columns.cohort
    batch = None if batches is None else column(sheet, batches)
    if cohort is not None and batch is None:
        batch = cohort.loc[y.index]
    has_cohorts = cohort is not None or columns.cohort is not None
    if x is None:
        from jsig.io.spectra import source_of

        if has_cohorts:
            raise ValueError("Spectra cannot be scaled by cohort. Name the column with --batch.")
        keep_programs_of_spectra()
        options = for_spectra.options if for_spectra else {}
        x = source_of(pd.concat([sheet, controls]), data[0].parent, options, True)
    elif len(y) < len(x):
        x = x.loc[y.index]
    covariates = columns.covariates_in(sheet, reading.get("decimal"))
    # Olink's own limits of detection made these gaps.
    gaps = "minimum" if str(reading.get("part")).casefold() == "detected" else "auto"
    return Loaded(x, y, groups, batch, covariates, has_cohorts, gaps)


def _several(
    data: Sequence[Path], samples: Sequence[Path], columns: Columns, reading: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """The joined matrix and sheet, and each sample's cohort, which is named after its file."""
    if len(samples) not in (0, 1, len(data)):
        raise ValueError(f"For {len(data)} matrices give one sample sheet, or one for each.")
    if columns.batch:
        raise ValueError("Several matrices are the batches. To name them, use --cohort.")
    spellings = (lambda path: path.name.split(".")[0], lambda path: path.parent.name, str)
    names = max(([spell(path) for path in data] for spell in spellings), key=lambda n: len(set(n)))
    if len({path.resolve() for path in data}) < len(data):
        raise ValueError("A matrix is given twice.")
    first, matrices, sheets = columns.outcome.names[0], {}, []
    for position, (name, path) in enumerate(zip(names, data, strict=True)):
        with warnings.catch_warnings():
            if len(samples) == 1:  # it lists the other cohorts too
                warnings.filterwarnings("ignore", "Left out .* that the matrix lacks")
            own = samples[position % len(samples)] if samples else None
            matrices[name], sheet = read_cohort(path, own, first, **reading)
        headings = dict.fromkeys([first, *columns.beside_the_outcome])
        try:
            sheets.append(pd.DataFrame({own: raw_column(sheet, own) for own in headings}))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    x, cohort = stacked(matrices)
    sheet = pd.concat(sheets).set_axis(x.index)
    sheet.attrs = {}  # its ids have changed
    return x, sheet, cohort
