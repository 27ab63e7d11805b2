"""Weka's ARFF. SciPy's reader refuses repeated names, which files of genes have."""

import re
from pathlib import Path
from typing import NamedTuple

from jsig.io.dataset import Dataset, Request, row_numbers
from jsig.io.delimited import Table, as_line, find_name, numbered
from jsig.io.formats.plain import sample_id_column
from jsig.io.numbers import parse_numbers
from jsig.io.text import read_lines
from jsig.verbs.inputs.limits import require_size

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|[^\s,]+")
_NUMERIC = re.compile(r"(numeric|real|integer)\b", re.IGNORECASE)


class _Attribute(NamedTuple):
    name: str
    kind: str

    @property
    def is_nominal(self) -> bool:
        return self.kind.startswith("{")

    @property
    def zero(self) -> str:
        """What a sparse row means by leaving the attribute out."""
        return _values(self.kind.strip("{} "))[0] if self.is_nominal else "0"


def read_arff(request: Request) -> Dataset:
    path = request.path
    stripped = ((number, line.strip()) for number, line in numbered(read_lines(path)))
    records = [(number, line) for number, line in stripped if not line.startswith("%")]
    start = next((i for i, (_, line) in enumerate(records) if line[:5].lower() == "@data"), None)
    if start is None:
        raise ValueError(f"{path} has no line @data: it is truncated, or not ARFF.")
    declared = (_ATTRIBUTE.match(line) for _, line in records[:start])
    attributes = [_Attribute(_unquoted(found[1]), found[2]) for found in declared if found]
    require_size(len(records) - start - 1, len(attributes) - 1)
    names = [attribute.name for attribute in attributes]
    body = [(n, _row(line, attributes, n, path)) for n, line in records[start + 1 :]]
    table = Table.under(names, body, path)

    ids = sample_id_column(names)
    wanted = [request.label or "label", "class", *request.annotations]
    noted = {at for name in wanted if (at := find_name(name, names)) is not None}
    noted |= {c for c, attribute in enumerate(attributes) if not _NUMERIC.match(attribute.kind)}
    columns = [column for column in range(len(names)) if column not in noted and column != ids]
    if not columns:
        raise ValueError(f"{path} has no numeric attribute.")
    notes = {names[c]: ["" if v == "?" else v for v in table.column(c)] for c in sorted(noted)}
    # Weka's convention: the class is the last attribute.
    classes = [a.name for a in attributes if a.is_nominal] or [
        name for name in notes if name.lower() == "class"
    ]
    if classes and find_name("label", names) is None:
        notes["label"] = notes[max(reversed(classes), key=lambda name: name.lower() == "class")]
    samples = row_numbers(len(body)) if ids is None else table.column(ids)
    values = parse_numbers(table, columns, ".")
    return Dataset(values, samples, [names[column] for column in columns], notes, {})


def _row(line: str, attributes: list[_Attribute], number: int, path: Path) -> str:
    if not line.startswith("{"):
        return as_line(_values(line)) if re.search(r"""['"\s]""", line) else line.replace(",", "\t")
    cells, pairs = [attribute.zero for attribute in attributes], _values(line.strip("{}"))
    try:
        for index, value in zip(pairs[::2], pairs[1::2], strict=True):
            cells[int(index)] = value
    except (ValueError, IndexError):
        raise ValueError(f"Line {number} of {path} is not a row of 'index value' pairs.") from None
    return as_line(cells)


def _values(text: str) -> list[str]:
    return [_unquoted(value) for value in _VALUE.findall(text)]


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "'\"" else text
