"""MaxQuant's proteinGroups.txt, as it writes it or as R saves it again, with dots for spaces."""

import re

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import Table
from jsig.io.formats.metadata import without_summary_rows
from jsig.io.joining import count_in_sheet, warn_of
from jsig.io.numbers import decimal_of_whole_numbers
from jsig.text.wording import counted, warn

# In order of preference.
_QUANTITIES = (
    "LFQ intensity",
    "Reporter intensity corrected",
    "Reporter intensity",
    "Intensity",
    "iBAQ",
)
_NOT_SAMPLES = {"iBAQ": "peptides$", "Reporter intensity": "(count|corrected|not corrected) "}
_IDS = ("protein ids", "majority protein ids")
_DROPPED = {
    "decoy": ("REV__", "reverse", "decoy"),
    "contaminant": ("CON__", "potential contaminant", "contaminant"),
}
_DESCRIPTIONS = ("gene names", "protein names", "only identified by site")


def _headings(table: Table) -> list[str]:
    return [re.sub(r"[._]", " ", name).lower() for name in table.header]


def is_protein_groups(head: Table) -> bool:
    """With its columns renamed after the samples, it is a plain table."""
    headings = _headings(head)
    has_intensities = bool(_offered(headings)) or "intensity" in headings
    return has_intensities and any(name in headings for name in _IDS)


def read_protein_groups(request: Request) -> Dataset:
    path = request.path
    table = without_summary_rows(request.table())
    headings = _headings(table)
    if not (offered := _offered(headings)):
        raise ValueError(f"{path} has no intensity column for each sample.")
    quantity = request.chosen(list(offered))
    columns = offered[quantity]
    names = {column: table.header[column][len(quantity) + 1 :] for column in columns}
    sums = _sums(names, quantity)
    summed = [table.header[column] for column in sums]
    warn_of("Left out", summed, "sum", f"over channels or experiments in {path}")
    columns = [column for column in columns if column not in sums]
    ids = next(headings.index(name) for name in _IDS if name in headings)

    dropped = {kind: _marked(table, headings, ids, *marks) for kind, marks in _DROPPED.items()}
    # A spreadsheet spills the rest of a very long cell onto a line of its own.
    if spilt := {row for row, cell in enumerate(table.column(columns[0])) if not cell}:
        dropped["broken line"] = {row for row in spilt if not table.tabbed(row, columns).strip()}
    dataset = Dataset.of_columns(
        table.without_rows(set.union(*dropped.values())),
        columns,
        ids=ids,
        described_in=[headings.index(name) for name in _DESCRIPTIONS if name in headings],
        decimal=request.decimal or decimal_of_whole_numbers(table, columns),
    )
    zeros = dataset.mark_missing(0)
    warn(
        f"Read {quantity} from {path}. Dropped "
        f"{', '.join(counted(len(rows), kind) for kind, rows in dropped.items())}, "
        f"and took {counted(zeros, 'zero')} for missing values."
    )
    if count_in_sheet(dataset.samples, request.sheet):
        return dataset
    return dataset._replace(samples=[names[column] for column in columns])


def _sums(names: dict[int, str], quantity: str) -> list[int]:
    """Beside `L A` and `H A`, the columns `A`, `L` and `H`; beside TMT's `1 A`, the column `1`."""
    channel = r"\d+" if quantity.startswith("Reporter") else "[LMH]"
    found = (re.fullmatch(rf"({channel})[ .](.+)", name.upper()) for name in names.values())
    pairs = {(own[1], own[2]) for own in found if own}
    if quantity.startswith("Reporter"):
        sums = {own for own, _ in pairs}
    else:
        labelled = {name for own, name in pairs if own == "L" and ("H", name) in pairs}
        sums = {part for pair in pairs if pair[1] in labelled for part in pair}
    return [column for column, name in names.items() if name.upper() in sums]


def _offered(headings: list[str]) -> dict[str, list[int]]:
    """The samples' columns, for each quantity that has any."""
    offered = {}
    for quantity in _QUANTITIES:
        form = re.compile(rf"{quantity.lower()} (?!{_NOT_SAMPLES.get(quantity, '$')})")
        if columns := [c for c, heading in enumerate(headings) if form.match(heading)]:
            offered[quantity] = columns
    return offered


def _marked(table: Table, headings: list[str], ids: int, prefix: str, *names: str) -> set[int]:
    """By the column of + signs, or by the ids where that was removed."""
    if columns := [headings.index(name) for name in names if name in headings]:
        return {row for c in columns for row, cell in enumerate(table.column(c)) if cell == "+"}
    return {row for row, name in enumerate(table.column(ids)) if name.startswith(prefix)}
