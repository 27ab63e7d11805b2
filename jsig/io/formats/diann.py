"""DIA-NN's matrices, and its main report, which has a line for each precursor in each run."""

import itertools
import re

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import Table, find_name
from jsig.io.filenames import sample_ids
from jsig.io.formats import metadata
from jsig.io.joining import warn_of
from jsig.io.long import pivoted, read_long
from jsig.text.wording import counted, listed, warn

# The first that a matrix has are its ids: of precursors, protein groups or gene groups.
_IDS = ("Precursor.Id", "Protein.Group", "Genes")
_DESCRIPTIONS = ("Genes", "Protein.Names", "First.Protein.Description")
_OTHER_NOTES = (
    *("Protein.Ids", "N.Sequences", "N.Proteotypic.Sequences", "Proteotypic"),
    *("Stripped.Sequence", "Modified.Sequence", "Precursor.Charge"),
)
_RUN = re.compile(r".+\.(raw|d|wiff|mzml|dia)", re.IGNORECASE)
# In order of preference, each with the column that says what it measures.
_QUANTITIES = {
    **dict.fromkeys(("PG.MaxLFQ", "PG.Normalised", "PG.Quantity"), "Protein.Group"),
    **dict.fromkeys(("Genes.MaxLFQ", "Genes.MaxLFQ.Unique"), "Genes"),
}
# After match-between-runs it is the library's q-value that holds for the whole experiment.
_Q_VALUES, _FDR = ("Q.Value", "Global.PG.Q.Value", "Lib.PG.Q.Value"), 0.01


def is_report(head: Table) -> bool:
    return head.has_columns("Run", "Protein.Group")


def is_matrix(head: Table) -> bool:
    """`Genes` alone heads many a plain table, in which 0 is a value."""
    has_notes = head.find_columns(["First.Protein.Description", "N.Proteotypic.Sequences"])
    return bool(head.find_columns(_IDS) and (has_notes or _RUN.fullmatch(head.header[-1])))


def read_matrix(request: Request) -> Dataset:
    table = metadata.without_summary_rows(request.table())
    heading, ids = next(iter(table.find_columns(_IDS).items()))
    notes = set(table.find_columns([*_IDS, *_DESCRIPTIONS, *_OTHER_NOTES]).values())
    notes |= {at for name in request.annotations if (at := find_name(name, table.header))}
    settled = notes | {c for c, name in enumerate(table.header) if _RUN.fullmatch(name)}
    text = sorted(metadata.columns_of_text(table) - settled)
    metadata.say_what_is_text([table.header[c] for c in text], "column", "features", table)
    notes |= {*text, *metadata.statistics(table, {*settled, *text})}
    nameless = [row for row, name in enumerate(table.column(ids)) if not name]
    dataset = Dataset.of_columns(
        table.without_rows(nameless),
        [c for c, name in enumerate(table.header) if name and c not in notes],
        ids=ids,
        described_in=[c for c in (*table.find_columns(_DESCRIPTIONS).values(), *text) if c != ids],
        decimal=request.decimal,
    )
    if nameless:
        warn(f"Left out {counted(len(nameless), 'row')} of {request.path} with no {heading}.")
    if zeros := dataset.mark_missing(0):
        warn(f"Took {counted(zeros, 'zero')} in {request.path} for missing values.")
    return dataset._replace(samples=sample_ids(dataset.samples, request.sheet))


def read_report(request: Request) -> Dataset:
    pieces = Table.in_pieces(request.lines(any_number=True), request.path)
    first = next(pieces)
    offered = first.find_columns(name for name, of in _QUANTITIES.items() if first.has_columns(of))
    if not offered:
        raise ValueError(f"{request.path} has none of the columns {listed(_QUANTITIES)}.")
    quantity = request.chosen(list(offered))
    heading, q_values = _QUANTITIES[quantity], first.find_columns(_Q_VALUES)
    run, ids = first.find_columns(["Run", heading]).values()
    described = first.find_columns(_DESCRIPTIONS if heading != "Genes" else ())
    rows = read_long(
        itertools.chain([first], pieces),
        {"sample": run, "feature": ids, **described},
        {"value": offered[quantity], **q_values},
        request,
    )
    is_doubtful = (rows[list(q_values)] > _FDR).any(axis=1)
    kept = rows[~is_doubtful & (rows["feature"] != "") & (rows["value"] > 0)]
    remedy = "If the runs are multiplexed, give each channel its own Run."
    dataset = pivoted(kept, described, request, remedy)
    warn(
        f"Read {quantity} from {request.path}. Left out {counted(int(is_doubtful.sum()), 'line')} "
        f"with a q-value above {_FDR}."
    )
    empty = sorted(set(rows["sample"].unique()) - set(dataset.samples))
    warn_of("Left out", empty, "run", "with no quantity")
    return dataset._replace(samples=sample_ids(dataset.samples, request.sheet))
