"""Weka's ARFF. SciPy's reader refuses repeated names, which files of genes have."""

import re
from pathlib import Path
from typing import NamedTuple

from _plaintext.spelling import value_of
from jsig.io.dataset import Dataset, Request, row_numbers
from jsig.io.delimited import Records, Table, as_line, find_name, numbered
from jsig.io.formats.headings import sample_id_column
from jsig.io.numbers import parse_numbers
from jsig.io.text import read_lines
from jsig.text.limits import require_size
from jsig.text.wording import counted, warn

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_VALUE = re.compile(rf"{_QUOTED}|[^\s,]+")
_UP_TO_COMMENT = re.compile(rf"(?:{_QUOTED}|[^\s,%{{]+|[\s,{{])*+")
_WEIGHT = re.compile(r"[\s,]\{\s*([\d.eE+-]+)\s*\}$")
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
        return [*_values(self.kind.strip("{} ")), "?"][0] if self.is_nominal else "0"


def read_arff(request: Request) -> Dataset:
    path = request.path
    stripped = (
        (number, line.strip()) for number, line in numbered(read_lines(path, has_free_text=True))
    )
    records = [(number, line) for number, line in stripped if not line.startswith("%")]
    start = next((i for i, (_, line) in enumerate(records) if line[:5].lower() == "@data"), None)
    if start is None:
        raise ValueError(f"{path} has no line @data: it is truncated, or not ARFF.")
    declared = (_ATTRIBUTE.match(line) for _, line in records[:start])
    attributes = [_Attribute(_unquoted(found[1]), _bare(found[2])) for found in declared if found]
    if nested := [own.name for own in attributes if own.kind.lower().startswith("relational")]:
        raise ValueError(f"{path} has several rows for a sample, in the attribute {nested[0]!r}.")
    require_size(len(records) - start - 1, len(attributes) - 1)
    names = [attribute.name for attribute in attributes]
    body = [(n, _row(line, attributes, n, path)) for n, line in _rows(records[start + 1 :], path)]
    table = Table.under(names, body, path)

    ids = sample_id_column(names)
    wanted = [request.label or "label", "class", *request.annotations]
    noted = {at for name in wanted if (at := find_name(name, names)) is not None}
    noted |= {c for c, attribute in enumerate(attributes) if not _NUMERIC.match(attribute.kind)}
    columns = [column for column in range(len(names)) if column not in noted and column != ids]
    if not columns:
        raise ValueError(f"{path} has no numeric attribute.")
    notes = {names[c]: ["" if v == "?" else v for v in table.column(c)] for c in sorted(noted)}
    if find_name("label", names) is None and (name := _class_of(attributes, request)) is not None:
        notes["label"] = notes[name]
    samples = row_numbers(len(body)) if ids is None else table.column(ids)
    values = parse_numbers(table, columns, ".")
    # Only ? is missing, so NA may be a class.
    return Dataset(values, samples, [names[c] for c in columns], notes, {}, frozenset([""]))


def _class_of(attributes: list[_Attribute], request: Request) -> str | None:
    """The format marks none. By Weka's convention it is the last attribute."""
    if (named := find_name("class", [own.name for own in attributes])) is not None:
        return attributes[named].name
    nominal = [own.name for own in attributes if own.is_nominal]
    is_asked_for = request.sheet is None and request.label in (None, "label")
    if nominal and is_asked_for and not attributes[-1].is_nominal:
        warn(
            f"Took {nominal[-1]!r} for the labels of {request.path}, although its last attribute "
            f"is {attributes[-1].name!r}. To choose, give label= (--label) or value= (--value)."
        )
    return nominal[-1] if nominal else None


def _bare(text: str) -> str:
    """Without its comment."""
    found = _UP_TO_COMMENT.match(text) if "%" in text else None
    return found[0].rstrip() if found else text


def _rows(records: Records, path: Path) -> Records:
    """Without their comments and weights."""
    rows, weights = [], []
    for number, line in records:
        line = _bare(line)
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            line = line[: weight.start()].rstrip(", \t")
            weights += [weight[1]] * (value_of(weight[1], ".") != 1)
        rows.append((number, line))
    if weights:
        warn(f"{path} gives {counted(len(weights), 'row')} a weight. Each is read as one sample.")
    return rows


def _row(line: str, attributes: list[_Attribute], number: int, path: Path) -> str:
    if not line.startswith("{"):
        return as_line(_values(line)) if re.search(r"""['"\s]""", line) else line.replace(",", "\t")
    cells, pairs = [attribute.zero for attribute in attributes], _values(line.strip("{}"))
    try:
        for index, value in zip(pairs[::2], pairs[1::2], strict=True):
            if not index.isdecimal():
                raise IndexError(index)
            cells[int(index)] = value
    except (ValueError, IndexError):
        raise ValueError(f"Line {number} of {path} is not a row of 'index value' pairs.") from None
    return as_line(cells)


def _values(text: str) -> list[str]:
    return [_unquoted(value) for value in _VALUE.findall(text)]


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "'\"" and text[-1] == text[0] else text
