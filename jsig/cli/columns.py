"""What the flags say of a sample sheet's columns."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import pandas as pd

from jsig.io.outcomes import OutcomeColumns
from jsig.io.sheets import column, raw_column
from jsig.results.wording import listed
from jsig.verbs.inputs.spelled import as_numbers, folded, is_numeric, is_unknown


@dataclasses.dataclass(frozen=True)
class Columns:
    outcome: OutcomeColumns
    group: str | None = None
    batch: str | None = None
    cohort: str | None = None
    covariate: Sequence[str] = ()
    categorical: Sequence[str] = ()
    keep: Sequence[str] = ()

    @classmethod
    def of(cls, flags: dict[str, Any]) -> Self:
        """From a command's arguments, by their names."""

        def given(kind: Any) -> dict[str, Any]:
            names = (field.name for field in dataclasses.fields(kind))
            return {name: flags[name] for name in names if flags.get(name) not in (None, [], ())}

        return cls(OutcomeColumns(**given(OutcomeColumns)), **given(cls))

    def __post_init__(self) -> None:
        taken = [name.casefold() for name in self.outcome.names]
        if circular := [name for name in self.covariates if name.casefold() in taken]:
            raise ValueError(f"{circular[0]!r} is the outcome, so it cannot be a covariate too.")
        if self.batch and self.cohort:
            raise ValueError("A cohort is a batch already: give --batch or --cohort.")
        if bare := [own for own in self.keep if "=" not in own]:
            raise ValueError(f"--keep takes COLUMN=VALUE, not {bare[0]!r}.")

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys([*self.covariate, *self.categorical]))

    @property
    def beside_the_outcome(self) -> list[str]:
        """Columns that are no features, if they stand in the matrix itself."""
        kept = [own.partition("=")[0].strip() for own in self.keep]
        named = filter(None, (self._group_column, self.batch, self.cohort))
        return list(dict.fromkeys([*self.outcome.names[1:], *named, *self.covariates, *kept]))

    @property
    def _group_column(self) -> str | None:
        return None if str(self.group).casefold() == "none" else self.group

    def groups_in(self, sheet: pd.DataFrame) -> Any:
        """As the verbs take them: None to find them, and False for none."""
        if self._group_column is None:
            return None if self.group is None else False
        groups = column(sheet, self._group_column)
        return groups.mask(is_unknown(groups))

    def kept(self, sheet: pd.DataFrame) -> pd.DataFrame:
        """Rows with one of the values of every column that `keep` names."""
        wanted: dict[Any, list[str]] = {}
        for name, _, value in (own.partition("=") for own in self.keep):
            wanted.setdefault(raw_column(sheet, name.strip()).name, []).append(value)
        chosen = pd.Series(True, sheet.index)
        for name, values in wanted.items():
            cells = sheet[name].map(folded).fillna("")
            if absent := [own for own in values if (folded(own) or "") not in set(cells)]:
                known = listed(sheet[name].dropna().unique(), 20)
                raise ValueError(f"No sample has {name}={absent[0]}. The values: {known}.")
            chosen &= cells.isin([folded(own) or "" for own in values])
        if not chosen.any():
            raise ValueError(f"No sample has all of {listed(self.keep, 20)}.")
        return sheet[chosen]

    def covariates_in(self, sheet: pd.DataFrame, decimal: str | None) -> pd.DataFrame | None:
        columns = []
        for name in self.covariates:
            cells = raw_column(sheet, name)
            if name in self.categorical:
                cells = cells.astype("category")
            elif is_numeric(cells):
                cells = pd.Series(as_numbers(cells, name, decimal), cells.index, name=cells.name)
            columns.append(cells)
        return pd.concat(columns, axis=1) if columns else None
