"""Files that hold the counts of one library: from STAR, GDC, salmon, HTSeq or featureCounts."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import LINES_INSPECTED, Table
from jsig.io.filenames import sample_ids
from jsig.io.formats import counts, plain
from jsig.io.numbers import parse_numbers
from jsig.io.text import composed
from jsig.results.wording import counted, listed, warn
from jsig.verbs.inputs.limits import require_size

UNKNOWN_TOOL = "two-column"
_MOST_COLUMNS = 20
# The unstranded counts suit every protocol, so they are the default.
_STRANDS = ("unstranded", "forward", "reverse")
_GDC_STRANDS = ("unstranded", "stranded_first", "stranded_second")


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
    at = {name.casefold(): column for column, name in enumerate(header)}
    if {"name", "effectivelength", "tpm", "numreads"} <= set(at):
        return Layout("salmon", {"NumReads": at["numreads"], "TPM": at["tpm"]}, ids=at["name"])
    if set(_GDC_STRANDS) <= set(at):
        parts = dict(zip(_STRANDS, (at[name] for name in _GDC_STRANDS), strict=True))
        parts |= {name: column for name, column in at.items() if "stranded" in name}
        described = [at[name] for name in ("gene_name", "gene_type") if name in at]
        return Layout("GDC", parts, described, ids=at.get("gene_id", 0))
    # Unmapped reads have no strand, which tells this from a table of three samples.
    if header[0].casefold() == "n_unmapped" and len(header) == 4 and len(set(header[1:])) == 1:
        return Layout("STAR", dict(zip(_STRANDS, (1, 2, 3), strict=True)), has_header=False)
    numbers, last = counts.columns_of_numbers(head), len(header) - 1
    if counts.is_featurecounts(head):
        is_one = [column for column in numbers if column > at["length"]] == [last]
        return Layout("featureCounts", {"counts": last}, range(1, last)) if is_one else None
    if numbers == [last]:
        return Layout(UNKNOWN_TOOL, {"counts": last}, range(1, last), not counts.lacks_header(head))
    return None


def is_library(head: Table) -> bool:
    """One named column of numbers is a plain table."""
    layout = layout_of(head)
    return layout is not None and not (layout.tool == UNKNOWN_TOOL and layout.has_header)


def read_library(lines: Iterable[str], request: Request) -> Dataset:
    return read_libraries({request.path: lines}, request)


def read_libraries(files: Mapping[Path, Iterable[str]], request: Request) -> Dataset:
    """A sample from each file, with the genes in the order of the first."""
    samples = sample_ids([composed(str(path.absolute())) for path in files], request.sheet)
    strand, shares = None, []
    for row, (path, lines) in enumerate(files.items()):
        table, layout = _table(list(lines), path)
        part = request.chosen(list(layout.parts))
        described = () if row else layout.described_in
        own = Dataset.of_columns(
            table,
            [layout.parts[part]],
            ids=layout.ids,
            described_in=described,
            decimal=request.decimal,
        )
        _require_complete(own, table)
        if row == 0:
            require_size(len(files), len(own.features))
            first, values = own, np.empty((len(files), len(own.features)))
        values[row] = own.values[0, _order(own.features, first.features, path, next(iter(files)))]
        strand = next((s for s in _STRANDS[1:] if layout.parts.get(s) == layout.parts[part]), None)
        if strand:
            shares.append(_forward_share(table, layout, own.features, request))
    source = f"{counted(len(files), f'{layout.tool} file')} in " * (path != request.path)
    if len(layout.parts) > 1:
        warn(
            f"Read {part!r} from {source}{request.path}. For another quantity give part= "
            f"(--part): {listed((name for name in layout.parts if name != part), 9)}."
        )
    elif not layout.has_header and not source:
        warn(f"{path} has no header, so it is read as the one sample {samples[0]!r}.")
    if strand:
        _check_strand(strand, shares, samples)
    return first._replace(values=values, samples=samples)


def _table(lines: list[str], path: Path) -> tuple[Table, Layout]:
    layout = layout_of(Table.find(lines[:LINES_INSPECTED], path, short_rows=True))
    assert layout is not None
    # GDC's summary rows stop after the counts.
    table = Table.find(lines, path, short_rows=layout.tool == "GDC")
    table = table if layout.has_header else counts.headless(lines, table)
    return plain.without_summary_rows(table), layout


def _require_complete(own: Dataset, table: Table) -> None:
    for row in np.flatnonzero(np.isnan(own.values[0])).tolist():
        if not counts.is_tally(own.features[row]):
            raise ValueError(
                f"Line {table.line_numbers[row]} of {table.path} has no count for "
                f"{own.features[row]!r}. Is the file cut short?"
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


def _forward_share(table: Table, layout: Layout, ids: Sequence[str], request: Request) -> float:
    """Of the reads that have a gene on either strand. A few thousand genes tell."""
    rows = [
        row for row in range(len(ids))[:: len(ids) // 5000 + 1] if not counts.is_tally(ids[row])
    ]
    some = table.without_rows(set(range(len(ids))) - set(rows))
    forward, reverse = (
        np.nansum(parse_numbers(some, [layout.parts[strand]], request.decimal))
        for strand in _STRANDS[1:]
    )
    return (forward + 1) / (forward + reverse + 2)


def _check_strand(strand: str, forward_shares: Sequence[float], samples: Sequence[str]) -> None:
    """The wrong strand holds a few reads in a hundred, and still looks like counts."""
    shares = np.array(forward_shares) if strand == "forward" else 1 - np.array(forward_shares)
    if (wrong := np.flatnonzero(shares < 0.7)).size:
        warn(
            f"In {listed(samples[at] for at in wrong.tolist())} the {strand} strand has only "
            f"{shares[wrong].mean():.0%} of the reads, so the protocol was another. "
            "part='unstranded' suits them all."
        )
