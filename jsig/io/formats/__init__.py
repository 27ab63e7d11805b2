"""One reader for each format, and which of them a file needs."""

import dataclasses
import re
from collections.abc import Callable
from pathlib import Path

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import LINES_INSPECTED, Table
from jsig.io.formats import (
    arff,
    counts,
    diann,
    excel,
    folder,
    genepattern,
    geo,
    h5ad,
    olink,
    per_sample_counts,
    plain,
    somascan,
    tools,
)
from jsig.io.packed import is_parquet
from jsig.io.text import extension, read_lines

Reader = Callable[[Request], Dataset]

_BY_EXTENSION: dict[str, Reader] = {
    ".arff": arff.read_arff,
    ".gct": genepattern.read_gct,
    ".h5ad": h5ad.read_h5ad,
    ".res": genepattern.read_res,
    ".soft": geo.read_gds,
    **dict.fromkeys(excel.EXTENSIONS, plain.read_plain),  # unless the worksheet is a tool's
}
# These formats mostly come in files that end in .txt.
_BY_FIRST_LINE: dict[str, Reader] = {
    r'"?#1\.[23][\s,;"]*$': genepattern.read_gct,
    r'"?!(series|sample)_': geo.read_series_matrix,
    r'"?\^(database|dataset|series|platform|sample)\b': geo.read_gds,
}
# The tables of tools, however they were saved since.
_BY_HEADER: dict[Callable[[Table], object], Reader] = {
    olink.is_long_export: olink.read_npx,
    olink.is_wide_export: olink.read_npx,
    **{report.suits: report for report in tools.REPORTS},
    diann.is_matrix: diann.read_matrix,
    counts.names_alignments: counts.read_by_alignment,
    per_sample_counts.is_one_sample: per_sample_counts.read_file,
    counts.lacks_header: counts.read_unnamed,
}
_HAVE_PARTS = (
    *tools.REPORTS,
    folder.read_folder,
    h5ad.read_h5ad,
    per_sample_counts.read_file,
    olink.read_npx,
)
_FEWEST_LINES, _MOST_CHARACTERS = 6, 300_000


def reader_of(path: Path) -> Reader:
    if folder.names_many(path):
        return folder.read_folder
    if extension(path) in _BY_EXTENSION:
        return _BY_EXTENSION[extension(path)]
    head = read_lines(path, LINES_INSPECTED, has_free_text=True)
    first = next((line for line in head if line.strip()), "")
    matching = (read for form, read in _BY_FIRST_LINE.items() if re.match(form, first, re.I))
    return next(matching, None) or _reader_of_table(head, path)


def _reader_of_table(head: list[str], path: Path) -> Reader:
    if somascan.is_adat(head):
        return somascan.read_adat
    # Of a very wide table, a few lines must do.
    count = max(_FEWEST_LINES, _MOST_CHARACTERS // max(map(len, [" ", *head])))
    table = Table.peek(head[:count], path)
    matching = (read for suits, read in _BY_HEADER.items() if table and suits(table))
    return next(matching, plain.read_plain)


def read_dataset(request: Request) -> Dataset:
    if extension(request.path) == ".cls":
        raise ValueError(
            f"{request.path} holds labels alone. Read the matrix, and give this file as its "
            "sample sheet: samples= (--samples)."
        )
    if extension(request.path) in (".tar", ".tgz"):
        raise ValueError(f"{request.path} is an archive. Unpack it, and name the folder or a file.")
    read = reader_of(request.path)
    if read is plain.read_plain and extension(request.path) in excel.EXTENSIONS:
        lines = excel.worksheet_lines(request.path, request.part, excel.has_numbers)
        request = dataclasses.replace(request, worksheet=lines, part=None)
        read = _reader_of_table(lines[:LINES_INSPECTED], request.path)
    if read is not folder.read_folder and not request.worksheet and is_parquet(request.path):
        request = dataclasses.replace(request, decimal=request.decimal or ".")
    if request.part is not None and read not in _HAVE_PARTS:
        raise ValueError(f"{request.path} holds one matrix, so it has no part {request.part!r}.")
    return counts.without_summary_counts(read(request), request)
