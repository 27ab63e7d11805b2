"""DIA-NN's matrices, and its main report, which has a line for each precursor in each run."""

import itertools
import re
from collections.abc import Iterable

import numpy as np

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import Table, find_name
from jsig.io.filenames import sample_ids
from jsig.io.formats import extras
from jsig.io.formats.headings import plainly
from jsig.io.long import notes_on, read_long, widened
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


def _found(names: Iterable[str], table: Table) -> dict[str, int]:
    at = {plainly(name): column for column, name in enumerate(table.header)}
    return {name: at[plainly(name)] for name in names if plainly(name) in at}


def is_report(head: Table) -> bool:
    return len(_found(("Run", "Protein.Group"), head)) == 2


def is_matrix(head: Table) -> bool:
    """`Genes` alone heads many a plain table, in which 0 is a value."""
    has_notes = _found(("First.Protein.Description", "N.Proteotypic.Sequences"), head)
    return bool(_found(_IDS, head) and (has_notes or _RUN.fullmatch(head.header[-1])))


def read_matrix(request: Request) -> Dataset:
    table = extras.without_summary_rows(request.table())
    heading, ids = next(iter(_found(_IDS, table).items()))
    notes = set(_found((*_IDS, *_DESCRIPTIONS, *_OTHER_NOTES), table).values())
    notes |= {at for name in request.annotations if (at := find_name(name, table.header))}
    settled = notes | {c for c, name in enumerate(table.header) if _RUN.fullmatch(name)}
    text = sorted(extras.columns_of_text(table) - settled)
    extras.say_what_is_text([table.header[c] for c in text], "column", "features", table)
    notes |= {*text, *extras.statistics(table, {*settled, *text})}
    nameless = [row for row, name in enumerate(table.column(ids)) if not name]
    dataset = Dataset.of_columns(
        table.without_rows(nameless),
        [c for c, name in enumerate(table.header) if name and c not in notes],
        ids=ids,
        described_in=[c for c in (*_found(_DESCRIPTIONS, table).values(), *text) if c != ids],
        decimal=request.decimal,
    )
    if nameless:
        warn(f"Left out {counted(len(nameless), 'row')} of {request.path} with no {heading}.")
    if (zeros := dataset.values == 0).any():
        dataset.values[zeros] = np.nan
        warn(f"Took {counted(int(zeros.sum()), 'zero')} in {request.path} for missing values.")
    return dataset._replace(samples=sample_ids(dataset.samples, request.sheet))


def read_report(request: Request) -> Dataset:
    pieces = Table.in_pieces(request.lines(any_number=True), request.path)
    first = next(pieces)
    offered = _found((name for name, of in _QUANTITIES.items() if _found([of], first)), first)
    if not offered:
        raise ValueError(f"{request.path} has none of the columns {listed(_QUANTITIES)}.")
    quantity = request.chosen(list(offered))
    heading, q_values = _QUANTITIES[quantity], _found(_Q_VALUES, first)
    run, ids = _found(("Run", heading), first).values()
    described = _found(_DESCRIPTIONS if heading != "Genes" else (), first)
    rows = read_long(
        itertools.chain([first], pieces),
        {"sample": run, "feature": ids, **described},
        {"value": offered[quantity], **q_values},
        request,
    )
    is_doubtful = (rows[list(q_values)] > _FDR).any(axis=1)
    kept = rows[~is_doubtful & (rows["feature"] != "") & (rows["value"] > 0)]
    wide = widened(kept, request, "If the runs are multiplexed, give each channel its own Run.")
    warn(
        f"Read {quantity} from {request.path}. Left out {counted(int(is_doubtful.sum()), 'line')} "
        f"with a q-value above {_FDR}."
    )
    if empty := sorted(set(rows["sample"].unique()) - set(wide.index)):
        warn(f"Left out {counted(len(empty), 'run')} with no quantity: {listed(empty)}.")
    return Dataset(
        wide.to_numpy(copy=True),
        sample_ids(wide.index.tolist(), request.sheet),
        wide.columns.tolist(),
        {},
        notes_on(wide.columns, kept, "feature", described),
    )
