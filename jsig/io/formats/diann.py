"""DIA-NN's matrices, in which whatever is no annotation is a run."""

import re

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import Table, find_name
from jsig.io.filenames import sample_ids
from jsig.io.formats import metadata
from jsig.text.wording import counted, warn

# The first that a matrix has are its ids: of precursors, protein groups or gene groups.
_IDS = ("Precursor.Id", "Protein.Group", "Genes")
_DESCRIPTIONS = ("Genes", "Protein.Names", "First.Protein.Description")
_OTHER_NOTES = (
    *("Protein.Ids", "N.Sequences", "N.Proteotypic.Sequences", "Proteotypic"),
    *("Stripped.Sequence", "Modified.Sequence", "Precursor.Charge"),
)
_RUN = re.compile(r".+\.(raw|d|wiff|mzml|dia)", re.IGNORECASE)


def is_matrix(head: Table) -> bool:
    """`Genes` alone heads many a plain table, in which 0 is a value."""
    has_notes = head.find_columns(["First.Protein.Description", "N.Proteotypic.Sequences"])
    return bool(head.find_columns(_IDS) and (has_notes or _RUN.fullmatch(head.header[-1])))


def read_matrix(request: Request) -> Dataset:
    table = metadata.without_summary_rows(request.tools_table())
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
