"""Files that hold the counts of one library: from STAR, salmon, HTSeq and their like."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from _plaintext.spelling import decimal_mark, value_of
from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import LINES_INSPECTED, Table, normalized
from jsig.io.filenames import sample_ids
from jsig.io.formats import counts, metadata
from jsig.io.numbers import decimal_of_whole_numbers, is_word, parse_numbers
from jsig.io.text import in_nfc
from jsig.text.limits import require_size
from jsig.text.wording import counted, listed, warn

UNKNOWN_TOOL = "two-column"
_MOST_COLUMNS = 20
# The unstranded counts suit every protocol, so they are the default.
_STRANDS = ("unstranded", "forward", "reverse")
_GDC_STRANDS = ("unstranded", "stranded_first", "stranded_second")
# The headings of the ids, of a column that marks the tool, and of the quantities.
_BY_HEADINGS = {
    "salmon": ("Name", "EffectiveLength", "NumReads", "TPM"),
    "kallisto": ("target_id", "eff_length", "est_counts", "tpm"),
    "RSEM transcript": ("transcript_id", "IsoPct", "expected_count", "TPM", "FPKM"),
    "RSEM": ("gene_id", "effective_length", "expected_count", "TPM", "FPKM"),
    "StringTie": ("Gene ID", "Coverage", "TPM", "FPKM"),
}
_RATE = re.compile("tpm|pkm")


class Layout(NamedTuple):
    tool: str
    parts: Mapping[str, int]  # the column of each quantity; the first is the default
    described_in: Sequence[int] = ()
    has_header: bool = True
    ids: int = 0


def layout_of(head: Table) -> Layout | None:
    """None unless the table holds one sample."""
    if len(header := head.header) > _MOST_COLUMNS:
        return None
    for tool, (ids, mark, *quantities) in _BY_HEADINGS.items():
        if head.has_columns(ids, mark, *quantities):
            return Layout(tool, head.find_columns(quantities), ids=head.headings[normalized(ids)])
    gene_ids = head.headings.get("geneid", 0)
    if head.has_columns(*_GDC_STRANDS):
        parts = dict(zip(_STRANDS, head.find_columns(_GDC_STRANDS).values(), strict=True))
        parts |= head.find_columns(name for name in map(str.lower, header) if "stranded" in name)
        described = list(head.find_columns(["gene_name", "gene_type"]).values())
        return Layout("GDC", parts, described, ids=gene_ids)
    numbers, last = counts.columns_of_numbers(head), len(header) - 1
    if len(header) == 4 and _is_star(head):
        strands = dict(zip(_STRANDS, (1, 2, 3), strict=True))
        return Layout("STAR", strands, has_header=all(map(is_word, header[1:])))
    if counts.is_featurecounts(head):
        located = {gene_ids, *head.find_columns(counts.LOCATION).values()}
        first_is_sample = not any(map(is_word, head.column(0)))
        samples = sorted({*numbers, *[0] * first_is_sample} - located)
        if len(samples) != 1:
            return None
        described = [c for c in range(len(header)) if c not in (gene_ids, *samples)]
        return Layout("featureCounts", {"counts": samples[0]}, described, ids=gene_ids)
    if numbers == [last]:
        return Layout(UNKNOWN_TOOL, {"counts": last}, range(1, last), not counts.lacks_header(head))
    return None


def _is_star(head: Table) -> bool:
    """Whether three columns of counts are one library by strand, and not three samples."""
    header = head.header
    if all(map(is_word, header[1:])):
        return "unstranded" in header[1].casefold()
    if not counts.lacks_header(head) and not counts.is_summary_count(head.row(0)[0]):
        return False
    rows = [header, *head.first_rows()]
    # Reads that are unmapped, or mapped to many places, have no strand.
    strandless = (row for row in rows if normalized(row[0]) in ("nunmapped", "nmultimapping"))
    if "ReadsPerGene" in head.path.name or any(map(_is_constant, strandless)):
        return True
    # With those lines cut off: a gene's reads are on one strand or the other, bar overlaps.
    genes = [[value_of(cell, ".") or 0 for cell in row[1:]] for row in rows]
    sums = [abs(both - one - other) <= 0.02 * both for both, one, other in genes if both >= 10]
    return len(sums) >= 5 and sum(sums) >= 0.7 * len(sums)


def _is_constant(row: list[str]) -> bool:
    return len({value_of(cell, ".") for cell in row[1:]}) == 1


def is_one_sample(head: Table) -> bool:
    """One named column of numbers is a plain table."""
    layout = layout_of(head)
    return layout is not None and not (layout.tool == UNKNOWN_TOOL and layout.has_header)


def read_file(request: Request) -> Dataset:
    return read_files({request.path: request.lines()}, request)


def read_files(files: Mapping[Path, Iterable[str]], request: Request) -> Dataset:
    """A sample from each file, with the genes in the order of the first."""
    samples = sample_ids([in_nfc(str(path.absolute())) for path in files], request.sheet)
    strand, shares = None, []
    for row, (path, lines) in enumerate(files.items()):
        table, layout = _table(list(lines), path)
        part = request.chosen(list(layout.parts))
        decimal = request.decimal or _decimal(table, layout, part)
        described = () if row else layout.described_in
        column = layout.parts[part]
        own = Dataset.of_columns(
            table, [column], ids=layout.ids, described_in=described, decimal=decimal
        )
        _require_complete(own, table)
        if row == 0:
            require_size(len(files), len(own.features))
            first, values = own, np.empty((len(files), len(own.features)))
        values[row] = own.values[0, _order(own.features, first.features, path, next(iter(files)))]
        strand = next((s for s in _STRANDS[1:] if layout.parts.get(s) == column), None)
        if strand:
            shares.append(_share_on(strand, table, layout, own.features, request))
    source = f"{counted(len(files), f'{layout.tool} file')} in " * (path != request.path)
    if len(layout.parts) > 1:
        warn(
            f"Read {part!r} from {source}{request.path}. For another quantity give part= "
            f"(--part): {listed((name for name in layout.parts if name != part), 9)}."
        )
    elif not layout.has_header and not source:
        warn(f"{path} has no header, so it is read as the one sample {samples[0]!r}.")
    if strand:
        _check_strand(strand, np.array(shares), samples)
    return first._replace(values=values, samples=samples)


def _table(lines: list[str], path: Path) -> tuple[Table, Layout]:
    layout = layout_of(Table.find(lines[:LINES_INSPECTED], path, short_rows=True))
    if layout is None:
        raise ValueError(f"{path} begins like one sample's counts, but goes on otherwise.")
    # GDC's summary rows stop after the counts.
    table = Table.find(lines, path, short_rows=layout.tool == "GDC")
    table = table if layout.has_header else counts.without_header(lines, table)
    return metadata.without_summary_rows(table), layout


def _decimal(table: Table, layout: Layout, part: str) -> str | None:
    """Where the tool settles what one column alone cannot, such as 4,000 or 156,000."""
    if layout.tool in _BY_HEADINGS:
        return decimal_mark(row[c] for row in table.first_rows() for c in layout.parts.values())[0]
    is_of_reads = (
        counts.has_summary_counts(table) if layout.tool == UNKNOWN_TOOL else not _RATE.search(part)
    )
    return decimal_of_whole_numbers(table, [layout.parts[part]]) if is_of_reads else None


def _require_complete(own: Dataset, table: Table) -> None:
    gaps = np.flatnonzero(np.isnan(own.values[0])).tolist()
    if not (gaps := [row for row in gaps if not counts.is_summary_count(own.features[row])]):
        return
    if gaps[-1] == len(table.rows) - 1:
        raise ValueError(
            f"Line {table.line_numbers[-1]} of {table.path} has no count for "
            f"{own.features[-1]!r}. Is the file cut short?"
        )
    warn(
        f"{table.path} has no count for {listed(own.features[row] for row in gaps)}: taken "
        "as missing."
    )


def _order(genes: Sequence[str], wanted: Sequence[str], path: Path, first: Path) -> np.ndarray:
    if genes == wanted:
        return np.arange(len(genes))
    if differing := sorted(set(genes) ^ set(wanted)):
        raise ValueError(
            f"{path} and {first} do not list the same genes: only one has {listed(differing, 3)}. "
            "Is one cut short, counted against another annotation, or no sample at all?"
        )
    if not len(genes) == len(wanted) == len(set(genes)):
        raise ValueError(f"{path} and {first} repeat gene ids, and not in the same order.")
    return pd.Index(genes).get_indexer(pd.Index(wanted))


def _share_on(
    strand: str, table: Table, layout: Layout, ids: Sequence[str], request: Request
) -> float:
    """Of the reads that have a gene on either strand. A few thousand genes tell."""
    rows = range(len(ids))[:: len(ids) // 5000 + 1]
    some = table.with_rows([row for row in rows if not counts.is_summary_count(ids[row])])
    reads = {}
    for own in _STRANDS[1:]:
        decimal = request.decimal or _decimal(table, layout, own)
        reads[own] = np.nansum(parse_numbers(some, [layout.parts[own]], decimal)) + 1
    return reads[strand] / sum(reads.values())


def _check_strand(strand: str, shares: np.ndarray, samples: Sequence[str]) -> None:
    """The wrong strand holds a few reads in a hundred, and still looks like counts."""
    if (wrong := np.flatnonzero(shares < 0.7)).size:
        raise ValueError(
            f"In {listed(samples[at] for at in wrong.tolist())} the {strand} strand has only "
            f"{shares[wrong].mean():.0%} of the reads, so the protocol was another. "
            "part='unstranded' suits them all."
        )
