"""Gene Expression Omnibus: series matrix files, and DataSets in SOFT."""

import collections
import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from _plaintext.cells import split
from jsig.io.dataset import Dataset, Notes, Request
from jsig.io.delimited import Records, Table, numbered, separator_in
from jsig.io.text import read_lines
from jsig.text.wording import listed


class _Entries(collections.UserDict[str, dict[str, list[str]]]):
    """What each field says of each sample; it may say several things."""

    def add(self, field: str, sample: str, value: str) -> None:
        if value:
            self.setdefault(field, {}).setdefault(sample, []).append(value)

    def notes(self, samples: Iterable[str]) -> Notes:
        return {
            field: ["; ".join(values.get(sample, [])) for sample in samples]
            for field, values in self.items()
        }


def read_series_matrix(request: Request) -> Dataset:
    path = request.path
    head, body = _head_and_table(_records(path), "!series_matrix_table", path)
    if len(body) < 2:
        raise ValueError(
            f"{path} has no values: its table is empty, as is usual for sequencing. Download the "
            "counts from the series' supplementary files; jsig.read_samples gives this file's "
            "sample annotations."
        )
    table = Table.of(body, path)
    columns = [column for column, name in enumerate(table.header) if column and name]
    notes = _series_entries(head, path)[1].notes([table.header[column] for column in columns])
    return Dataset.of_columns(table, columns, sample_notes=notes, decimal=request.decimal)


def read_series_samples(path: Path) -> tuple[list[str], Notes]:
    samples, entries = _series_entries(_records(path), path)
    return samples, entries.notes(samples)


def _records(path: Path) -> Records:
    return numbered(read_lines(path, has_free_text=True))


def _bare(line: str) -> str:
    """Without the quotes and the padding that a spreadsheet adds."""
    return line.strip(' \t",;')


def _whole_lines(records: Records) -> list[str]:
    """Those above the table. Each begins with !, so any other is what a break in a cell cut off."""
    pieces: list[list[str]] = [[]]
    for _, line in records:
        if _bare(line).startswith("!series_matrix_table_begin"):
            break
        if _bare(line).startswith("!"):
            pieces.append([])
        pieces[-1].append(line)
    return [" ".join(own) for own in pieces]


def _series_entries(records: Records, path: Path) -> tuple[list[str], _Entries]:
    """The characteristics, each cell by its own key, then the other fields that vary."""
    lines = [line for line in _whole_lines(records) if _bare(line).startswith("!Sample_")]
    ids = (cells[1:] for cells in map(_fields, lines) if cells[0] == "!Sample_geo_accession")
    if (samples := next(ids, None)) is None:
        raise ValueError(f"{path} has no line !Sample_geo_accession. Is it truncated?")
    samples = [sample for sample in samples if sample]
    characteristics, others = _Entries(), _Entries()
    for line in lines:
        heading, *cells = _fields(line)
        if any(cells[len(samples) :]):  # A tab in a cell would shift the later samples' labels.
            cells = split(line, separator_in(line))[1:]
        if any(cells[len(samples) :]) and "characteristics" in heading:
            raise ValueError(
                f"A line {heading} of {path} has more cells than samples: {listed(cells)}."
            )
        field = heading.removeprefix("!Sample_")
        for sample, cell in zip(samples, cells, strict=False):
            key, colon, value = cell.partition(":")
            if not field.startswith("characteristics"):
                others.add(field, sample, cell)
            elif colon:
                channel = "" if field.endswith("ch1") else f" ({field.rpartition('_')[2]})"
                characteristics.add(key.strip() + channel, sample, value.strip())
            else:
                characteristics.add(field, sample, cell)
    for field, said in others.notes(samples).items():
        if len(set(said)) > 1:
            characteristics.setdefault(field, others[field])
    return samples, characteristics


def _fields(line: str) -> list[str]:
    """GEO quotes every cell but escapes nothing, so a CSV parser would trip over inner quotes."""
    if (separator := separator_in(line)) != "\t":
        return split(line, separator)
    return [cell.strip().removeprefix('"').removesuffix('"').strip() for cell in line.split("\t")]


def read_gds(request: Request) -> Dataset:
    path = request.path
    records = _records(path)
    if not any(_bare(line).lower().startswith("^dataset") for _, line in records):
        raise ValueError(
            f"{path} is not a GEO DataSet (GDS). For a series, download its series matrix file."
        )
    if any(_bare(line).startswith("!dataset_table_begin") for _, line in records):
        head, body = _head_and_table(records, "!dataset_table", path)
    else:  # Files from before 2005 have no markers.
        head = list(itertools.takewhile(lambda record: record[1][0] in "^!#", records))
        body = records[len(head) :]
    if len(body) < 2:
        raise ValueError(f"{path} has no values: it is truncated before its table.")
    table = Table.of(body, path)
    columns = [c for c, name in enumerate(table.header) if name.startswith("GSM")]
    described = [c for c, name in enumerate(table.header) if c and not name.startswith("GSM")]
    notes = _subsets(head).notes([table.header[column] for column in columns])
    return Dataset.of_columns(
        table, columns, described_in=described[:2], sample_notes=notes, decimal=request.decimal
    )


def _subsets(head: Records) -> _Entries:
    blocks: list[dict[str, str]] = [{}]
    for _, line in head:
        key, _, value = _bare(line).partition("=")
        if key.startswith("^"):
            blocks.append({})
        blocks[-1][key.strip().lower().removeprefix("!subset_")] = value.strip()
    entries = _Entries()
    for block in blocks:
        if {"type", "description", "sample_id"} <= block.keys():
            for sample in re.findall(r"\w+", block["sample_id"]):
                entries.add(block["type"], sample, block["description"])
    return entries


def _head_and_table(records: Records, marker: str, path: Path) -> tuple[Records, Records]:
    begin, end = (
        next((i for i, (_, line) in enumerate(records) if _bare(line).startswith(mark)), None)
        for mark in (f"{marker}_begin", f"{marker}_end")
    )
    if begin is None or end is None:
        lacking = f"{marker}_{'begin' if begin is None else 'end'}"
        raise ValueError(f"{path} is truncated: it has no line {lacking}. Download it again.")
    return records[:begin], records[begin + 1 : end]
