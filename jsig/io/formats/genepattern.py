"""GCT, RES and CLS: the formats of GenePattern, GSEA and the Connectivity Map."""

import re
from pathlib import Path

from _plaintext.cells import split
from jsig.io.dataset import Dataset, Notes, Request
from jsig.io.delimited import Table, numbered, separator_in
from jsig.io.text import read_lines
from jsig.text.limits import require_size
from jsig.text.wording import listed, warn

_CMAP_MISSING = -666
_COUNT = re.compile(r"\d{1,18}")
# A spreadsheet pads the short lines at the top with separators, and may quote them.
_WORD = re.compile(r'[^\s,;"]+')


def read_gct(request: Request) -> Dataset:
    path = request.path
    head = [_WORD.findall(line) for _, line in numbered(read_lines(path, 10))[:2]]
    version, sizes = [*head, [], []][0][:1], [*head, [], []][1]
    expected = {"#1.2": 2, "#1.3": 4}.get("".join(version))
    if len(sizes) != expected or not all(map(_COUNT.fullmatch, sizes)):
        raise ValueError(
            f"{path} is not GCT 1.2 or 1.3: its first line must be #1.2 or #1.3, and its second "
            "the numbers of rows and columns (in 1.3 also of row and column annotations)."
        )
    features, samples, described, noted = [*map(int, sizes), 1, 0][:4]
    require_size(samples, features)
    table = Table.of(numbered(read_lines(path))[2:], path)
    width = max(column for column, name in enumerate(table.header, 1) if name or column == 1)
    if width <= 1 + described:
        raise ValueError(f"The third line of {path} must name the samples, as GCT's header does.")
    _require_count(path, "samples", samples, width - 1 - described)
    _require_count(path, "features", features, len(table.rows) - noted)
    columns = range(1 + described, width)
    notes = {cells[0]: cells[columns.start : width] for cells in table.first_rows(noted)}
    dataset = Dataset.of_columns(
        table.without_rows(range(noted)),
        columns,
        described_in=range(1, 1 + described),
        sample_notes=notes,
        decimal=request.decimal,
    )
    if version == ["#1.2"]:
        return dataset
    if marked := dataset.mark_missing(_CMAP_MISSING):
        warn(f"Took {_CMAP_MISSING} for a missing value in {marked:,} cells of {path}.")
    return dataset._replace(
        sample_notes=_unmarked(notes), feature_notes=_unmarked(dataset.feature_notes)
    )


def _unmarked(notes: Notes) -> Notes:
    mark = str(_CMAP_MISSING)
    return {name: ["" if c == mark else c for c in cells] for name, cells in notes.items()}


def read_res(request: Request) -> Dataset:
    """A description, an id, then a value and a call for each sample. The calls are not used."""
    path = request.path
    records = numbered(read_lines(path))
    # The line of sample descriptions may be blank.
    top = [" ".join(_WORD.findall(line)) for _, line in records[:3]]
    count = next((i for i, words in enumerate(top) if i and _COUNT.fullmatch(words)), None)
    if count is None:
        raise ValueError(f"{path} is not a RES file: its third line must be the number of rows.")
    separator = separator_in(records[0][1])
    names = [name for name in split(records[0][1], separator)[2:] if name]
    header = ["Description", "Accession", *(cell for name in names for cell in (name, "call"))]
    table = Table.under(header, records[count + 1 :], path, separator)
    _require_count(path, "features", int(top[count]), len(table.rows))
    columns = range(2, len(header), 2)
    return Dataset.of_columns(table, columns, ids=1, described_in=[0], decimal=request.decimal)


def read_cls(path: Path, codes: str | None) -> list[str]:
    """The labels, in the order of the matrix's samples."""
    if codes not in (None, "index", "appearance"):
        raise ValueError(f"codes must be 'index' or 'appearance', not {codes!r}.")
    lines = [line.strip() for _, line in numbered(read_lines(path))]
    if lines and lines[0].lower().startswith("#numeric"):
        raise ValueError(f"{path} holds a continuous phenotype, and jsig predicts classes.")
    sizes = lines[0].split()[:2] if len(lines) > 2 and lines[1].startswith("#") else []
    if len(sizes) < 2 or not all(map(_COUNT.fullmatch, sizes)):
        raise ValueError(
            f"{path} is not a CLS file. Its three lines must be like '4 2 1', '# tumour normal' "
            "and '0 0 1 1'."
        )
    names, given = lines[1][1:].split(), " ".join(lines[2:]).split()
    _require_count(path, "samples", int(sizes[0]), len(given))
    _require_count(path, "class names", int(sizes[1]), len(names))
    meaning = _meaning(list(dict.fromkeys(given)), names, codes, path)
    return [meaning[code] for code in given]


def _meaning(used: list[str], names: list[str], codes: str | None, path: Path) -> dict[str, str]:
    """GSEA names the classes in order of first appearance; GenePattern's codes are indices."""
    are_numbers, as_written = all(map(_COUNT.fullmatch, used)), {code: code for code in used}
    if not are_numbers:
        folded = {name.casefold(): name for name in names}
        if set(used) <= set(names):
            return as_written
        if len(folded) == len(names) and all(code.casefold() in folded for code in used):
            return {code: folded[code.casefold()] for code in used}
    if len(used) > len(names):
        raise ValueError(f"{path} names {len(names)} classes, but its labels are {listed(used)}.")

    readings = {"appearance": dict(zip(used, names, strict=False))}
    if are_numbers:
        start = 1 if max(map(int, used)) == len(names) else 0
        if all(0 <= int(code) - start < len(names) for code in used):
            readings["index"] = {code: names[int(code) - start] for code in used}
    if codes is None and set(used) <= set(names):
        if "index" not in readings or as_written in readings.values():
            return as_written
        raise ValueError(
            f"The class codes of {path} are ambiguous. They are also its class names, but as "
            f"indices of those they mean {readings['index']}. Choose with codes='index' or "
            "codes='appearance' (--codes), or put the names on its second line in order."
        )
    if codes is not None and codes not in readings:
        raise ValueError(f"The labels of {path}, {listed(used)}, are not indices of its classes.")
    if codes is None and "index" not in readings:
        warn(f"Named the labels of {path} in order of first appearance: {readings['appearance']}.")
    elif codes is None and readings["index"] != readings["appearance"]:
        raise ValueError(
            f"The class codes of {path} are ambiguous. As indices of the names they mean "
            f"{readings['index']}; in order of first appearance, {readings['appearance']}. "
            "Choose with codes='index' or codes='appearance' (--codes)."
        )
    return readings[codes or "appearance"]


def _require_count(path: Path, what: str, declared: int, found: int) -> None:
    if declared != found:
        raise ValueError(
            f"{path} declares {declared:,} {what} but has {found:,}. It is truncated, or was "
            "edited without correcting the count at its top."
        )
