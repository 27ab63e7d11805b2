"""Text with a column of m/z and a column of intensities, as instruments and people save it."""

import io
import re

import numpy as np
import pandas as pd

from _plaintext.cells import separator_of, split
from _plaintext.spelling import decimal_mark, is_number, value_of
from spectra.reading.files import File, text_bytes
from spectra.reading.spectrum import Spectrum, shared_axis

_MOST_TITLE_LINES = 1000

_MZ_TITLE = re.compile(r"m[\W_]?z|mass|m/q|da(lton)?s?\b", re.I)
_INTENSITY_TITLE = re.compile(r"inten|abund|count|height|signal|\bint\b", re.I)
_MZ_WORD = re.compile(r"\b(m[\W_]?z|mass)\b", re.I)
_UNIT = re.compile(r" +(\([^()]*\)|\[[^][]*\])")
# Any run of white space, but for a no-break space that groups digits.
_GAP = re.compile(r"(?!(?<=\d)[\u00a0\u202f]\d{3})\s+")
_HEADER = re.compile(rf"[\s\"]*({_MZ_TITLE.pattern}).*({_INTENSITY_TITLE.pattern})", re.I)


def read_text(file: File, name: str) -> Spectrum:
    """Read the table that starts at the first line of numbers; titles above it are skipped."""
    content = io.BytesIO(text_bytes(file))
    text = io.TextIOWrapper(content, "utf-8-sig", errors="replace").read()
    lines = text.replace("\N{MINUS SIGN}", "-").split("\n")
    start, separator = _find_table(lines)
    titles = [line for line in lines[:start] if re.search(r"\w", line)]
    if start == len(lines):
        if titles and _MZ_TITLE.search(titles[-1]) and len(titles) == 1:
            return Spectrum(np.empty(0), np.empty(0), name)
        raise ValueError("no line holds an m/z and an intensity (expected two columns, in UTF-8)")
    if start and _is_damaged_row(lines[start - 1], lines[start], separator):
        raise _bad_line(start, lines[start - 1])
    columns = _choose_columns(titles[-1] if titles else "", lines[start], separator)
    mz, intensity = _parse(lines, start, separator, columns)
    with np.errstate(over="ignore"):  # Spectrum names what is not finite
        return Spectrum(shared_axis(mz), intensity.astype(np.float32), name)


def _cells(line: str, separator: str) -> list[str]:
    line = _GAP.sub(" ", line).strip() if separator == " " else line
    return [cell.strip("'") for cell in split(line, separator)]


def _is_finite(cell: str) -> bool:
    return is_number(cell) and "inf" not in cell.lower()


def _find_table(lines: list[str]) -> tuple[int, str]:
    # Numbers above a row of column titles belong to the preamble.
    headers = (i for i, line in enumerate(lines[:100]) if _HEADER.match(line))
    first = next(headers, 0)
    for index, line in enumerate(lines[first:_MOST_TITLE_LINES], first):
        for separator in (separator_of([line.replace("'", "").strip(" ")])[0], " "):
            filled = [cell for cell in _cells(line, separator) if cell]
            if len(filled) >= 2 and all(map(_is_finite, filled[:2])):
                return index, separator
    return len(lines), " "


def _is_damaged_row(line: str, first_row: str, separator: str) -> bool:
    """Whether the line above the table is a first row gone wrong, rather than a title."""
    cells = _cells(line, separator)
    is_title = re.match(
        r"#( |$)|(?!inf|nan|null)[^\W\d]{3}[^\d]*$", cells[0] if cells else "", re.I
    )
    alike = len(cells) == len(_cells(first_row, separator))
    return alike and not is_title and any(is_number(cell) for cell in cells)


def _bad_line(number: int, line: str) -> ValueError:
    return ValueError(f"line {number} is not an m/z and an intensity: {line[:60]!r}")


def _choose_columns(header: str, first_row: str, separator: str) -> list[int]:
    """The positions of m/z and intensity: by title, or else the only two columns."""
    header, cells = header.lstrip("# "), _cells(first_row, separator)
    titles = _cells(header, separator)
    if len(titles) != len(cells):
        titles = _cells(_UNIT.sub("", header), separator)
    filled = [i for i, cell in enumerate(cells) if _is_finite(cell)]
    titled = filled if len(titles) == len(cells) else []
    intensity = [i for i in titled if _INTENSITY_TITLE.search(titles[i])]
    mz = [i for i in titled if _MZ_TITLE.match(titles[i])]
    mz = mz or [i for i in titled if _MZ_WORD.search(titles[i]) and i not in intensity]
    mz = [i for i in mz if i not in intensity] or mz
    intensity = [i for i in intensity if i not in mz[:1]]
    if mz and intensity:
        return [mz[0], intensity[0]]
    if len(filled) != 2:
        raise ValueError(
            f"it has {len(filled)} columns of numbers; keep two, or title them 'mz' and 'intensity'"
        )
    # Of two columns, a title for either settles both.
    return filled[::-1] if mz == filled[1:] or intensity == filled[:1] else filled


def _decimal_mark(lines: list[str], start: int, separator: str, columns: list[int]) -> str:
    """As the first number that can be read one way only says."""
    doubtful = ""
    for number, line in enumerate(lines[start:], start + 1):
        if "." in line or (("," in line) and (separator != "," or '"' in line)):
            row = _cells(line, separator)
            cells = [row[i] for i in columns if i < len(row)]
            mark, unsure = decimal_mark(cells)
            if mark:
                return mark
            if unsure is not None and not doubtful:
                doubtful = f"{cells[unsure]!r} on line {number}"
    if doubtful:
        raise ValueError(
            f"{doubtful} is ambiguous: the comma may mark decimals or thousands; "
            "save the file with decimal points, and without thousands separators"
        )
    return "."


def _parse(
    lines: list[str], start: int, separator: str, columns: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    decimal = _decimal_mark(lines, start, separator, columns)
    try:
        table = pd.read_csv(
            io.StringIO("\n".join(lines[start:])),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            decimal=decimal,
            dtype=np.float64,
        )[columns].to_numpy()
        if np.isfinite(table).all():
            return table[:, 0], table[:, 1]
    except (ValueError, KeyError):
        pass
    return _parse_line_by_line(lines, start, separator, columns, decimal)


def _parse_line_by_line(
    lines: list[str], start: int, separator: str, columns: list[int], decimal: str
) -> tuple[np.ndarray, np.ndarray]:
    """The slow path: allows comments, empty rows and grouped digits, and names a bad line."""
    n_cells = max(len(_cells(lines[start], separator)), 2)
    points = []
    for number, line in enumerate(lines[start:], start + 1):
        cells = _cells(line, separator)
        if not any(cells) or cells[0].startswith(("#", "```")):
            continue
        point = [value_of(cells[i], decimal) if i < len(cells) else None for i in columns]
        if not np.isfinite(np.array(point, float)).all() or any(cells[n_cells:]):
            raise _bad_line(number, line)
        points.append(point)
    mz, intensity = np.array(points).reshape(-1, 2).T
    return mz, intensity
