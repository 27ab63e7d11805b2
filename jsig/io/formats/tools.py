"""Which tool wrote a table, to judge by its first lines, however it was saved since."""

from collections.abc import Callable, Iterable
from pathlib import Path

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import LINES_INSPECTED, Table
from jsig.io.formats import counts, diann, libraries, maxquant, olink, somascan
from jsig.io.text import each_line, read_lines

LineReader = Callable[[Iterable[str], Request], Dataset]

_READERS: dict[Callable[[Table], object], LineReader] = {
    olink.is_long_export: olink.read_npx,
    olink.is_wide_export: olink.refuse_wide_export,
    maxquant.is_protein_groups: maxquant.read_protein_groups,
    diann.is_report: diann.read_report,
    diann.is_matrix: diann.read_matrix,
    counts.names_alignments: counts.read_by_alignment,
    libraries.is_library: libraries.read_library,
    counts.lacks_header: counts.read_unnamed,
}
_FEWEST_LINES, _MOST_CHARACTERS = 6, 300_000
_LONG = (olink.read_npx, diann.read_report)


def reader_for(head: list[str], path: Path) -> LineReader | None:
    if somascan.is_adat(head):
        return somascan.read_adat
    # Of a very wide table, a few lines must do.
    count = max(_FEWEST_LINES, _MOST_CHARACTERS // max(map(len, [" ", *head])))
    try:
        table = Table.find(head[:count], path, short_rows=True)
    except ValueError:  # The reader of plain tables says what is wrong with it.
        return None
    return next((read for suits, read in _READERS.items() if suits(table)), None)


def read_text(request: Request) -> Dataset:
    read = reader_for(read_lines(request.path, LINES_INSPECTED), request.path)
    assert read is not None
    return read(each_line(request.path, any_number=read in _LONG), request)
