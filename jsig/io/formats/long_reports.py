"""Reading a tool's report with a line for each precursor, fragment or gene in each run."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import Table
from jsig.io.filenames import sample_ids
from jsig.io.formats.long import matches, notes_on, pivoted, read_long, steady
from jsig.io.joining import warn_of
from jsig.text.wording import counted, listed, warn


@dataclasses.dataclass(frozen=True)
class LongReport:
    """What there is to know of one tool's report. Of several headings, the first present counts."""

    tool: str
    known_by: Sequence[str]  # it has one of these headings, and one of `runs`
    runs: Sequence[str]
    # In order of preference, each with the headings of what it measures.
    quantities: Mapping[str, Sequence[str]]
    q_values: Mapping[str, float] = dataclasses.field(default_factory=dict)  # the most allowed
    decoy: Sequence[str] = ()
    zero_is_missing: bool = True
    described: Sequence[str] = ()  # of what the first quantity measures
    about_runs: Sequence[str] = ()

    def suits(self, head: Table) -> bool:
        return bool(head.find_columns(self.runs) and head.find_columns(self.known_by))

    def __call__(self, request: Request) -> Dataset:
        head, path = request.head(), request.path
        offered = head.find_columns(n for n, of in self.quantities.items() if head.find_columns(of))
        if not offered:
            raise ValueError(
                f"{path} has none of the columns {listed(self.quantities, 9)}. Export one of them."
            )
        measured = self.quantities[quantity := request.chosen(list(offered))]
        is_described = measured == next(iter(self.quantities.values()))
        described = head.find_columns(self.described if is_described else ())
        q_values, about_runs = map(head.find_columns, (self.q_values, self.about_runs))
        run, ids = (next(iter(head.find_columns(own).values())) for own in (self.runs, measured))
        text = {"sample": run, "feature": ids, **(decoy := head.find_columns(self.decoy))}
        numbers = {"value": offered[quantity], **q_values}
        rows = read_long(request, head, text | described | about_runs, numbers)
        is_doubtful = (rows[list(q_values)] > [self.q_values[own] for own in q_values]).any(axis=1)
        for heading in decoy:
            is_doubtful |= matches(rows[heading], r"1([.,]0*)?|true|wahr|vrai")
        is_nameless = rows["feature"] == ""
        is_measured = rows["value"] > (0 if self.zero_is_missing else -np.inf)
        kept = rows[~is_doubtful & ~is_nameless & is_measured]
        remedy = f"Give each channel or replicate its own {head.header[run]}."
        dataset = pivoted(kept, described, request, remedy)
        said = f"Read {self.tool}'s {quantity} from {path}."
        if count := int(is_doubtful.sum()):
            said += f" Left out {counted(count, 'line')} of decoys, or with too high a q-value."
        if count := int((is_nameless & ~is_doubtful).sum()):
            said += f" Left out {counted(count, 'line')} with no {head.header[ids]}."
        warn(said)
        empty = sorted(set(rows["sample"].unique()) - set(dataset.samples))
        warn_of("Left out", empty, "run", "with no quantity")
        return dataset._replace(
            samples=sample_ids(dataset.samples, request.sheet),
            sample_notes=notes_on(dataset.samples, kept, "sample", steady(kept, about_runs)),
        )
