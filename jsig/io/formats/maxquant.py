"""MaxQuant's proteinGroups.txt, as it writes it or as R saves it again, with dots for spaces."""

import re

import numpy as np

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import Table, find_name, numbered
from jsig.io.text import read_lines
from jsig.results.wording import counted, listed, warn

# In order of preference.
_QUANTITIES = ("LFQ intensity", "Reporter intensity corrected", "Intensity", "iBAQ")
_NOT_SAMPLES = ("ibaq peptides",)
_DROPPED = {"decoy": ("reverse", "decoy"), "contaminant": ("potential contaminant", "contaminant")}
_DESCRIPTIONS = ("gene names", "protein names", "only identified by site")


def read_protein_groups(request: Request) -> Dataset:
    path = request.path
    table = Table.of(numbered(read_lines(path)), path)
    headings = [re.sub(r"[._]", " ", name).lower() for name in table.header]
    offered = {
        quantity: columns
        for quantity in _QUANTITIES
        if (columns := _columns_of(quantity.lower(), headings))
    }
    position = find_name(request.part, list(offered)) if request.part else 0
    if position is None or not offered:
        raise ValueError(
            f"{path} has no {request.part or 'intensity'} column for each sample. "
            f"The choices: {listed(offered) or 'none'}."
        )
    quantity, columns = list(offered.items())[position]

    dropped = {
        kind: {row for name in names for row in _marked(table, headings, name)}
        for kind, names in _DROPPED.items()
    }
    # A spreadsheet spills the rest of a very long cell onto a line of its own.
    if spilt := {row for row, cell in enumerate(table.column(columns[0])) if not cell}:
        dropped["broken line"] = {row for row in spilt if not table.tabbed(row, columns).strip()}
    dataset = Dataset.of_columns(
        table.without_rows(set.union(*dropped.values())),
        columns,
        ids=headings.index("protein ids" if "protein ids" in headings else "majority protein ids"),
        described_in=[headings.index(name) for name in _DESCRIPTIONS if name in headings],
        decimal=request.decimal,
    )
    zeros = dataset.values == 0
    dataset.values[zeros] = np.nan
    warn(
        f"Read {quantity} from {path}. Dropped "
        f"{', '.join(counted(len(rows), kind) for kind, rows in dropped.items())}, "
        f"and took {counted(int(zeros.sum()), 'zero')} for missing values."
    )
    return dataset._replace(samples=[name[len(quantity) + 1 :] for name in dataset.samples])


def _columns_of(quantity: str, headings: list[str]) -> list[int]:
    return [
        column
        for column, heading in enumerate(headings)
        if heading.startswith(f"{quantity} ") and heading not in _NOT_SAMPLES
    ]


def _marked(table: Table, headings: list[str], name: str) -> list[int]:
    cells = table.column(headings.index(name)) if name in headings else []
    return [row for row, cell in enumerate(cells) if cell == "+"]
