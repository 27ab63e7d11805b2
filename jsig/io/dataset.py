"""What a reader is asked, and what every reader returns."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from jsig.io.delimited import LINES_INSPECTED, Table, find_name
from jsig.io.numbers import parse_numbers
from jsig.io.text import each_line
from jsig.text.limits import require_size
from jsig.text.wording import listed

_UNKNOWN = frozenset(["", "NA", "N/A", "n/a", "#N/A", "#NA", "NaN", "nan", "NULL", "null"])

# Columns of annotation by heading, an entry for each sample or for each feature.
Notes = Mapping[str, Sequence[str]]


@dataclasses.dataclass(frozen=True)
class Request:
    """A file, and whatever the caller knows that helps to read it. See `jsig.read`."""

    path: Path
    sheet: pd.DataFrame | None = None
    label: str | None = None
    annotations: Sequence[str] = ()
    samples_in: str | None = None
    decimal: str | None = None
    part: str | None = None
    expected_features: frozenset[str] = frozenset()
    worksheet: list[str] | None = None  # of a workbook, as tab-separated lines

    def lines(self, *, any_number: bool = False) -> Iterable[str]:
        if self.worksheet is not None:
            return self.worksheet
        return each_line(self.path, any_number=any_number)

    def table(self, is_header: Callable[[list[str]], bool] | None = None) -> Table:
        return Table.find(self.lines(), self.path, is_header=is_header)

    def tools_table(self, is_header: Callable[[list[str]], bool] | None = None) -> Table:
        """A tool writes whole rows, so those that are short have had their empty ends trimmed."""
        return Table.find(self.lines(), self.path, is_header=is_header, if_trimmed=True)

    def head(self) -> Table:
        """The top of a table that may be too long to hold as text."""
        return Table.find(
            itertools.islice(self.lines(), LINES_INSPECTED), self.path, short_rows=True
        )

    def chosen(self, parts: Sequence[str]) -> str:
        """The part that was asked for, or else the first."""
        position = 0 if self.part is None else find_name(self.part, parts)
        if position is None:
            raise ValueError(
                f"{self.path} has no part {self.part!r}. The choices: {listed(parts, 10)}."
            )
        return parts[position]


class Dataset(NamedTuple):
    values: np.ndarray  # samples in rows
    samples: Sequence[str]
    features: Sequence[str]
    sample_notes: Notes
    feature_notes: Notes
    unknown: frozenset[str] = _UNKNOWN  # what stands for no value in the notes on samples

    @classmethod
    def of_columns(
        cls,
        table: Table,
        columns: Sequence[int],
        *,
        ids: int = 0,
        described_in: Sequence[int] = (),
        sample_notes: Notes | None = None,
        decimal: str | None = None,
    ) -> "Dataset":
        """A table with a feature in each row, and a sample in each of `columns`."""
        if not columns or not table.rows:
            raise ValueError(f"{table.path} has no numbers.")
        require_size(len(columns), len(table.rows))
        features = table.column(ids)
        if "" in features:
            line = table.line_numbers[features.index("")]
            raise ValueError(f"Line {line} of {table.path} has no feature id.")
        return cls(
            parse_numbers(table, columns, decimal).T,
            [table.header[column] for column in columns],
            features,
            sample_notes or {},
            {table.header[c] or f"column {c + 1}": table.column(c) for c in described_in},
        )

    def mark_missing(self, value: float) -> int:
        """Put NaN where a tool writes this for no value. Returns the number of such cells."""
        marked = self.values == value
        self.values[marked] = np.nan
        return int(marked.sum())

    def with_features(self, kept: Sequence[int]) -> "Dataset":
        return self._replace(
            values=self.values[:, kept],
            features=[self.features[at] for at in kept],
            feature_notes={
                heading: [cells[at] for at in kept] for heading, cells in self.feature_notes.items()
            },
        )


def as_sheet(
    notes: Notes, ids: Sequence[str], where: object, unknown: frozenset[str] = _UNKNOWN
) -> pd.DataFrame:
    """Notes on samples as a table of text, in which an empty cell or NA is missing."""
    index = pd.Index(ids, name="sample")
    if "" in index:
        raise ValueError(
            f"Sample {list(ids).index('') + 1} has no id in {where}. Give it one, or remove "
            "the row if it holds units or totals."
        )
    if not index.is_unique:
        raise ValueError(
            f"Sample ids are repeated in {where}: {listed(index[index.duplicated()].unique())}. "
            "Give each replicate an id of its own, and name the patient in another column."
        )
    columns = {
        heading: [np.nan if cell in unknown else cell for cell in cells]
        for heading, cells in notes.items()
    }
    return pd.DataFrame(columns, index, dtype=object)


def row_numbers(count: int) -> list[str]:
    """Ids for samples that have none."""
    return [str(row) for row in range(1, count + 1)]
