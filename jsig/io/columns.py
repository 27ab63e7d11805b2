"""What the options say of a sample sheet's columns."""

from typing import Any

import pandas as pd

from jsig.io.outcomes import OutcomeColumns
from jsig.io.sheets import column, raw_column
from jsig.options import Options
from jsig.text.clinical_columns import as_numbers, folded, is_numeric, is_unknown
from jsig.text.wording import listed


class Columns:
    def __init__(self, options: Options) -> None:
        self.options, events = options, list(options.event_value) or None
        self.outcome = OutcomeColumns(
            options.label, options.time, options.event, options.value, events
        )
        self.covariates = list(dict.fromkeys([*options.covariates, *options.categorical]))
        self.group = None if str(options.group).casefold() == "none" else options.group
        taken = [name.casefold() for name in self.outcome.names]
        if circular := [name for name in self.covariates if name.casefold() in taken]:
            raise ValueError(f"{circular[0]!r} is the outcome, so it cannot be a covariate too.")
        if options.batch and options.cohort:
            raise ValueError("A cohort is a batch already: give --batch or --cohort.")
        if bare := [own for own in options.keep if "=" not in own]:
            raise ValueError(f"--keep takes COLUMN=VALUE, not {bare[0]!r}.")

    @property
    def beside_the_outcome(self) -> list[str]:
        """Columns that are no features, if they stand in the matrix itself."""
        kept = [own.partition("=")[0].strip() for own in self.options.keep]
        named = filter(None, (self.group, self.options.batch, self.options.cohort))
        return list(dict.fromkeys([*self.outcome.names[1:], *named, *self.covariates, *kept]))

    @property
    def reading(self) -> dict[str, Any]:
        """For `read_with_sheet`."""
        names = ("features", "part", "codes", "samples_in", "decimal")
        reading = {name: getattr(self.options, name) for name in names}
        return reading | {"annotations": [*self.beside_the_outcome, *self.options.annotations]}

    def groups_in(self, sheet: pd.DataFrame) -> Any:
        """As the verbs take them: None to find them, and False for none."""
        if self.group is None:
            return None if self.options.group is None else False
        groups = column(sheet, self.group)
        return groups.mask(is_unknown(groups))

    def kept(self, sheet: pd.DataFrame) -> pd.DataFrame:
        """Rows with one of the values of every column that `keep` names."""
        wanted: dict[Any, list[str]] = {}
        for name, _, value in (own.partition("=") for own in self.options.keep):
            wanted.setdefault(raw_column(sheet, name.strip()).name, []).append(value)
        chosen = pd.Series(True, sheet.index)
        for name, values in wanted.items():
            cells = sheet[name].map(folded).fillna("")
            if absent := [own for own in values if (folded(own) or "") not in set(cells)]:
                known = listed(sheet[name].dropna().unique(), 20)
                raise ValueError(f"No sample has {name}={absent[0]}. The values: {known}.")
            chosen &= cells.isin([folded(own) or "" for own in values])
        if not chosen.any():
            raise ValueError(f"No sample has all of {listed(self.options.keep, 20)}.")
        return sheet[chosen]

    def covariates_in(self, sheet: pd.DataFrame) -> pd.DataFrame | None:
        columns = []
        for name in self.covariates:
            cells = raw_column(sheet, name)
            if name in self.options.categorical:
                cells = cells.astype("category")
            elif is_numeric(cells):
                cells = pd.Series(
                    as_numbers(cells, name, self.options.decimal), cells.index, name=cells.name
                )
            columns.append(cells)
        return pd.concat(columns, axis=1) if columns else None
