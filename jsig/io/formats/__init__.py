"""One reader for each format, and which of them a file needs."""

import re
from collections.abc import Callable
from pathlib import Path

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import LINES_INSPECTED
from jsig.io.formats import (
    arff,
    counts,
    excel,
    folder,
    genepattern,
    geo,
    h5ad,
    plain,
    tools,
)
from jsig.io.text import extension, read_lines

Reader = Callable[[Request], Dataset]

_BY_EXTENSION: dict[str, Reader] = {
    ".arff": arff.read_arff,
    ".gct": genepattern.read_gct,
    ".h5ad": h5ad.read_h5ad,
    ".res": genepattern.read_res,
    ".soft": geo.read_gds,
    **dict.fromkeys(excel.EXTENSIONS, excel.read_workbook),
}
# These formats mostly come in files that end in .txt.
_BY_FIRST_LINE: dict[str, Reader] = {
    r'"?#1\.[23][\s,;"]*$': genepattern.read_gct,
    r'"?!(series|sample)_': geo.read_series_matrix,
    r'"?\^(database|dataset|series|platform|sample)\b': geo.read_gds,
}
_HAVE_PARTS = (
    excel.read_workbook,
    folder.read_folder,
    h5ad.read_h5ad,
    tools.read_text,
)


def reader_of(path: Path) -> Reader:
    if folder.names_many(path):
        return folder.read_folder
    if extension(path) in _BY_EXTENSION:
        return _BY_EXTENSION[extension(path)]
    head = read_lines(path, LINES_INSPECTED, has_prose=True)
    first = next((line for line in head if line.strip()), "")
    matching = (read for form, read in _BY_FIRST_LINE.items() if re.match(form, first, re.I))
    return next(matching, None) or (
        tools.read_text if tools.reader_for(head, path) else plain.read_text
    )


def read_dataset(request: Request) -> Dataset:
    if extension(request.path) == ".cls":
        raise ValueError(
            f"{request.path} holds labels alone. Read the matrix, and give this file as its "
            "sample sheet: samples= (--samples)."
        )
    read = reader_of(request.path)
    if read not in _HAVE_PARTS:
        request.require_no_part()
    return counts.without_tallies(read(request), request)
