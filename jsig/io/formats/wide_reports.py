"""Reading a tool's table with a row for each feature and, for each quantity, a column a sample."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from jsig.io.dataset import Dataset, Notes, Request
from jsig.io.delimited import Table, normalized
from jsig.io.filenames import sample_ids
from jsig.io.formats.metadata import (
    columns_of_text,
    say_what_is_text,
    statistics,
    without_summary_rows,
)
from jsig.io.formats.plain import read_table
from jsig.io.joining import as_in_sheet, count_in_sheet, warn_of
from jsig.io.numbers import decimal_of_whole_numbers, parse_numbers
from jsig.text.wording import counted, listed, warn

# In order of preference, each with its samples' names by column.
Quantities = dict[str, dict[int, str]]
_TOP_ROWS = 8


class Headed:
    """Quantities that stand in each heading with the sample's name, as in `{} Intensity`.

    A heading goes to the form that leaves the shortest name. R and spreadsheets rewrite
    punctuation, so any will do. `others` are the forms of columns that only look like these.
    """

    def __init__(self, *forms: str, others: Sequence[str] = ()) -> None:
        self.wanted = [
            (re.sub(r"^[\s:]+|[\s:]+$", "", own.replace("{}", "")), own) for own in forms
        ]
        self.patterns = {own: _pattern(own) for own in (*forms, *others)}

    def __call__(self, table: Table) -> Quantities:
        found: Quantities = {}
        for column, heading in enumerate(table.header):
            fits = ((own.fullmatch(heading), form) for form, own in self.patterns.items())
            if names := {form: "".join(fit.groups()) for fit, form in fits if fit}:
                form = min(names, key=lambda own: len(names[own]))
                found.setdefault(form, {})[column] = names[form]
        return {name: found[form] for name, form in self.wanted if form in found}


def _pattern(form: str) -> re.Pattern[str]:
    sides = [r"[\s._:()]+".join(re.findall(r"\w+", side)) for side in form.split("{}")]
    parts = [sides[0], "(.+?)", sides[1]] if sides[1:] else sides
    return re.compile(r"\)?[\s._:]+".join(filter(None, parts)), re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class WideReport:
    """What there is to know of one tool's table. Of several headings, the first present counts."""

    tool: str
    known_by: Sequence[Sequence[str]]  # it has a heading of each of these groups
    quantities: Callable[[Table], Quantities]
    ids: Sequence[str] = ()
    # For ids that several rows share, the headings of what tells those apart.
    completed_by: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    ion: Sequence[Sequence[str]] = ()  # the headings of m/z and of time, which name the features
    described: Sequence[str] = ()
    totals: Sequence[str] = ()  # headings that mark it even without a column for each sample
    # For each kind of row that is dropped: headings, and what marks it under each.
    dropped: Mapping[str, Mapping[str, str]] = dataclasses.field(default_factory=dict)
    zero_is_missing: bool = False  # but in counts
    # Which columns only add up others, given a quantity and its samples.
    sums: Callable[[str, dict[int, str]], list[int]] | None = None
    short_name: Callable[[str], str] = str
    names_files: bool = False
    notes: Callable[[Table], Notes] | None = None  # on the samples, with a cell for every column

    def is_header(self, cells: list[str]) -> bool:
        present = set(map(normalized, cells))
        return all(present.intersection(map(normalized, group)) for group in self.known_by)

    def suits(self, head: Table) -> bool:
        """With its columns renamed after the samples, it is a plain table."""
        rows = [*head.above, head.header, *head.first_rows(_TOP_ROWS)]
        at = next((at for at, cells in enumerate(rows) if self.is_header(cells)), None)
        if at is None:
            return False
        head = dataclasses.replace(head, header=rows[at], above=rows[:at])
        # One column with a common word in its heading is no sign of a tool.
        fewest = 1 if self.known_by[1:] or self.totals else 2
        has_samples = any(len(own) >= fewest for own in self.quantities(head).values())
        return has_samples or bool(head.find_columns(self.totals))

    def __call__(self, request: Request) -> Dataset:
        table = without_summary_rows(request.tools_table(self.is_header))
        if self._is_reworked(table, request):
            return read_table(table, request)
        quantity, names = self._samples(table, request)
        columns, ids = list(names), _first(table, self.ids or self.ion[0])
        dropped = {kind: _marked(table, marks) for kind, marks in self.dropped.items()}
        # A spreadsheet spills the rest of a very long cell onto a line of its own.
        if self.zero_is_missing and (spilt := _empty_rows(table, columns)):
            dropped["broken line"] = spilt
        table = table.without_rows(set().union(*dropped.values()))
        dataset = Dataset.of_columns(
            table,
            columns,
            ids=ids,
            described_in=[c for c in table.find_columns(self.described).values() if c != ids],
            sample_notes={
                heading: [(*cells, *[""] * (len(table.header) - len(cells)))[c] for c in columns]
                for heading, cells in (self.notes(table) if self.notes else {}).items()
            },
            decimal=request.decimal or decimal_of_whole_numbers(table, columns),
        )
        said = [f"Read {self.tool}'s {quantity} from {request.path}."]
        if counts := [counted(len(rows), kind) for kind, rows in dropped.items() if rows]:
            said.append(f"Dropped {', '.join(counts)}.")
        if self.zero_is_missing and "count" not in quantity.lower():
            said.append(f"Took {counted(dataset.mark_missing(0), 'zero')} for missing values.")
        if np.isnan(dataset.values).all():
            raise ValueError(
                f"{request.path} has no value of {quantity}. Choose with part= (--part) among "
                f"{listed(self.quantities(table), 10)}."
            )
        warn(" ".join(said))
        return dataset._replace(
            samples=self._named(dataset.samples, list(names.values()), request.sheet),
            features=self._ions(table, request) if self.ion else self._ids(table),
        )

    def _is_reworked(self, table: Table, request: Request) -> bool:
        """With a row of labels, or with columns that the sheet names and the tool would not."""
        if request.part is not None:
            return False
        own = {column for names in self.quantities(table).values() for column in names}
        others = [name for column, name in enumerate(table.header) if column not in own]
        has_labels = (request.label or "label").casefold() in map(str.casefold, table.column(0)[:9])
        return has_labels or count_in_sheet(others, request.sheet) > 1

    def _samples(self, table: Table, request: Request) -> tuple[str, dict[int, str]]:
        if not (offered := self.quantities(table)):
            raise ValueError(f"{request.path} has no intensity column for each sample.")
        # A sheet may name whole headings, and so the quantity.
        listed_first = sorted(
            offered,
            key=lambda own: (
                not count_in_sheet([table.header[c] for c in offered[own]], request.sheet)
            ),
        )
        names = offered[quantity := request.chosen(listed_first)]
        sums = self.sums(quantity, names) if self.sums else []
        summed = [table.header[column] for column in sums]
        warn_of("Left out", summed, "sum", f"over channels or experiments in {request.path}")
        declared = {name.strip().casefold() for name in request.annotations}
        notes = {c for c in names if table.header[c].casefold() in declared}
        known = as_in_sheet(table.header, request.sheet) if request.sheet is not None else []
        # Only where the heading is the sample's name alone can it be a statistic's.
        settled = {
            c
            for c, name in enumerate(table.header)
            if names.get(c) != name or any(known[c : c + 1])
        }
        text = sorted(columns_of_text(table) - settled - notes)
        say_what_is_text([table.header[c] for c in text], "column", "features", table)
        notes |= {*sums, *text, *statistics(table, {*settled, *notes, *text})}
        return quantity, {column: name for column, name in names.items() if column not in notes}

    def _named(
        self, headings: Sequence[str], names: list[str], sheet: pd.DataFrame | None
    ) -> list[str]:
        """As the sheet spells them: whole or short, with any punctuation."""
        short = list(map(self.short_name, names))
        short = short if len(set(short)) == len(short) else names
        samples = [] if sheet is None else list(map(str, sheet.index))
        for spell in (str, _bare):
            ids = {spell(own): own for own in samples}
            for spelled in (headings, names, short) if len(ids) == len(samples) else ():
                known = as_in_sheet(list(map(spell, spelled)), pd.DataFrame(index=list(ids)))
                if any(known) and len(set(map(spell, spelled))) == len(spelled):
                    return [ids.get(own, name) for own, name in zip(known, short, strict=True)]
        return sample_ids(short, sheet) if self.names_files else short

    def _ids(self, table: Table) -> list[str]:
        heading, column = next(iter(table.find_columns(self.ids).items()))
        further = table.find_columns(self.completed_by.get(heading, ()))
        parts = zip(*map(table.column, [column, *further.values()]), strict=True)
        return [" ".join(filter(None, own)) for own in parts]

    def _ions(self, table: Table, request: Request) -> list[str]:
        columns = [_first(table, headings) for headings in self.ion]
        values = parse_numbers(table, sorted(columns), request.decimal)
        pairs = values if columns == sorted(columns) else values[:, ::-1]
        return [f"{mz:.4f}@{time:.2f}" for mz, time in pairs]


def _first(table: Table, headings: Sequence[str]) -> int:
    return next(iter(table.find_columns(headings).values()))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip()


def _marked(table: Table, marks: Mapping[str, str]) -> set[int]:
    for heading, column in table.find_columns(marks).items():
        form = re.compile(marks[heading], re.IGNORECASE)
        return {row for row, cell in enumerate(table.column(column)) if form.fullmatch(cell)}
    return set()


def _empty_rows(table: Table, columns: Sequence[int]) -> set[int]:
    first = table.column(columns[0])
    return {r for r, cell in enumerate(first) if not cell and not table.tabbed(r, columns).strip()}
