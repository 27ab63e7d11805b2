"""SomaScan's ADAT: samples in rows, with notes on them to the left and on the aptamers above."""

import collections
import itertools
import re
from collections.abc import Sequence

from _plaintext.cells import separator_of, split
from _plaintext.spelling import folded
from jsig.io.dataset import Dataset, Notes, Request
from jsig.io.delimited import Table, normalized, numbered
from jsig.io.joining import count_in_sheet, warn_of
from jsig.io.numbers import parse_numbers
from jsig.text.limits import require_size
from jsig.text.wording import counted, listed, warn

_IDS = ("SampleId", "SampleName", "ExtIdentifier", "Barcode2d", "Barcode", "TubeUniqueID")
_DESCRIPTIONS = ("Target", "EntrezGeneSymbol", "TargetFullName", "UniProt", "ColCheck")


def is_adat(head: list[str]) -> bool:
    return any(_opens("HEADER", line) for line in head)


def _opens(section: str, line: str) -> bool:
    return line.lstrip(' "').upper().startswith(f"^{section}")


def read_adat(request: Request) -> Dataset:
    table, aptamers, start = _table(request)
    notes = {name: table.column(c) for c, name in enumerate(table.header[: start - 1]) if name}
    kinds = notes.get("SampleType", ["Sample"] * len(table.rows))
    rows = [row for row, kind in enumerate(kinds) if folded(kind) == "sample"]
    proteins = _human_proteins(aptamers)
    if not rows or not proteins:
        raise ValueError(f"{request.path} has no row of type Sample, or no human protein.")
    require_size(len(rows), len(proteins))
    notes = {name: [cells[row] for row in rows] for name, cells in notes.items()}
    study = table.with_rows(rows)
    heading = _id_column(notes, request)
    dataset = Dataset(
        parse_numbers(study, range(start, start + len(aptamers["SeqId"])), request.decimal),
        notes[heading],
        # Older files add the version of the reagent, as in 2182-54_1.
        [re.sub(r"_\d+$", "", name) for name in aptamers["SeqId"]],
        notes,
        {name: aptamers[name] for name in _DESCRIPTIONS if name in aptamers},
    ).with_features(proteins)

    controls = collections.Counter(kind for kind in kinds if folded(kind) != "sample")
    of_kinds = ", ".join(f"{count} {kind or 'untyped'}" for kind, count in controls.items())
    warn(
        f"Read RFU from {request.path}, by {heading}. Left out "
        f"{counted(controls.total(), 'control row')}{f' ({of_kinds})' * bool(controls)} and "
        f"{counted(len(aptamers['SeqId']) - len(proteins), 'aptamer')} for no human protein."
    )
    _say_flagged(dataset.samples, notes, "sample", "RowCheck")
    _say_flagged(dataset.features, dataset.feature_notes, "aptamer", "ColCheck")
    return dataset


def _table(request: Request) -> tuple[Table, Notes, int]:
    """The samples' rows, the notes on the aptamers, and the column where the values start."""
    path, lines = request.path, request.lines()
    records = list(itertools.dropwhile(lambda r: not _opens("TABLE_BEGIN", r[1]), numbered(lines)))
    records = [record for record in records[1:] if record[1].strip('\t,;"` ')]
    separator = separator_of([text for _, text in records[:3]])[0]
    above = list(
        itertools.takewhile(lambda row: not row[0], (split(r[1], separator) for r in records))
    )
    seq_ids = next((row for row in above if "seqid" in map(normalized, row)), None)
    if seq_ids is None or len(above) == len(records):
        raise ValueError(
            f"{path} has no row SeqId and samples under ^TABLE_BEGIN. Is it cut short?"
        )
    start = list(map(normalized, seq_ids)).index("seqid") + 1
    seq_ids[start - 1] = "SeqId"
    # A column that was added on the right has a word for its heading.
    width = max((c + 1 for c, cell in enumerate(seq_ids) if re.search(r"\d", cell)), default=0)
    aptamers = {row[start - 1]: (row + [""] * width)[start:width] for row in above if row[start:]}
    if width <= start:
        raise ValueError(f"The row SeqId of {path} names no aptamer.")
    (_, headings), *body = records[len(above) :]
    header = (split(headings, separator) + [""] * start)[:start] + seq_ids[start:]
    return Table.under(header, body, path, separator), aptamers, start


def _human_proteins(aptamers: Notes) -> list[int]:
    """Those that SomaLogic's own preprocessing keeps. The others are controls of the assay."""
    kinds, organisms, names = (
        [folded(cell) for cell in aptamers.get(heading, [usual] * len(aptamers["SeqId"]))]
        for heading, usual in [("Type", "Protein"), ("Organism", "Human"), ("TargetFullName", "")]
    )
    return [
        at
        for at, name in enumerate(names)
        if (kinds[at], organisms[at]) == ("protein", "human")
        and not name.startswith("internal use only")
    ]


def _id_column(notes: Notes, request: Request) -> str:
    """SampleId may name the subject, so the sheet may go by the tube."""
    usable = [h for h in _IDS if h in notes and len(set(notes[h]) - {""}) == len(notes[h])]
    if not usable:
        repeated = [s for s, n in collections.Counter(notes.get("SampleId", ())).items() if n > 1]
        raise ValueError(
            f"None of {listed(_IDS, 6)} gives each sample of {request.path} an id of its own."
            + f" SampleId repeats {listed(repeated)}." * bool(repeated)
        )
    return max(usable, key=lambda heading: count_in_sheet(notes[heading], request.sheet))


def _say_flagged(ids: Sequence[str], notes: Notes, noun: str, check: str) -> None:
    flagged = [ids[at] for at, cell in enumerate(notes.get(check, ())) if cell.upper() == "FLAG"]
    warn_of("Kept", flagged, noun, f"flagged in {check}")
