"""Reading a tool's report with a line for each precursor or fragment in each run."""

import dataclasses
from collections.abc import Mapping, Sequence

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
    runs: Sequence[str]
    # In order of preference, each with the headings of what it measures.
    quantities: Mapping[str, Sequence[str]]
    q_values: Mapping[str, float]  # the most that each may be
    decoy: str
    described: Sequence[str] = ()  # of what the first quantity measures
    about_runs: Sequence[str] = ()

    def suits(self, head: Table) -> bool:
        ids = (name for names in self.quantities.values() for name in names)
        return bool(head.find_columns(self.runs) and head.find_columns(n for n in ids if "." in n))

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
        text = {"sample": run, "feature": ids, **head.find_columns([self.decoy])}
        numbers = {"value": offered[quantity], **q_values}
        rows = read_long(request, head, text | described | about_runs, numbers)
        is_doubtful = (rows[list(q_values)] > [self.q_values[own] for own in q_values]).any(axis=1)
        if self.decoy in rows:
            is_doubtful |= matches(rows[self.decoy], r"1([.,]0*)?|true|wahr|vrai")
        kept = rows[~is_doubtful & (rows["feature"] != "") & (rows["value"] > 0)]
        remedy = f"If the runs are multiplexed, give each channel its own {head.header[run]}."
        dataset = pivoted(kept, described, request, remedy)
        warn(
            f"Read {self.tool}'s {quantity} from {path}. Left out "
            f"{counted(int(is_doubtful.sum()), 'line')} of decoys, or with too high a q-value."
        )
        empty = sorted(set(rows["sample"].unique()) - set(dataset.samples))
        warn_of("Left out", empty, "run", "with no quantity")
        return dataset._replace(
            samples=sample_ids(dataset.samples, request.sheet),
            sample_notes=notes_on(dataset.samples, kept, "sample", steady(kept, about_runs)),
        )
