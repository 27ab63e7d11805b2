"""Sample ids from the names of files, which is all that most tools know of a sample."""

import collections
import re
from collections.abc import Sequence

import pandas as pd

from jsig.io.joining import as_in_sheet
from jsig.text.wording import counted, listed, warn

# What tools and pipelines add to a sample's name. STAR adds its part with no separator.
_ENDINGS = re.compile(
    r"((^|[._-])(bam|sam|cram|sorted|markdup|htseq|featurecounts|counts?|quant|genes|sf|"
    r"txt|tsv|csv|tab|xlsx|gz)|\.(raw|d|wiff|mzml|mzxml|cdf|htrms|dia)|"
    r"\.(genes|isoforms)\.results|(^|[._-])abundance\.tsv|"
    r"[._-]?(Aligned(\.\w+)?\.out|ReadsPerGene\.out))+$",
    re.IGNORECASE,
)
_LONGEST_ENDING = 200
_FILE_HEADING = re.compile(r"file|path|bam", re.IGNORECASE)


def sample_ids(files: Sequence[str], sheet: pd.DataFrame | None) -> list[str]:
    """The sheet's id for each file, where it has one; otherwise the file's short name."""
    paths = [_parts(file) for file in files]
    short = _short_names(paths)
    if sheet is None:
        return short
    found: dict[int, str] = {}
    spellings = [files, _listed_in(sheet, paths), [path[-1] for path in paths], short]
    for names in [*spellings, [_stem(path[-1]) for path in paths], [_folder(p) for p in paths]]:
        _claim(found, as_in_sheet(names, sheet))
    settled = set(found)
    for names in ([path[-1] for path in paths], [_folder(path) for path in paths]):
        _claim(found, _by_beginning(names, sheet))
    if guessed := sorted(set(found) - settled):
        warn(
            f"Matched {counted(len(guessed), 'file')} to the sample sheet by how the name begins, "
            f"such as {files[guessed[0]]!r} to {found[guessed[0]]!r}."
        )
    ids = [found.get(at, name) for at, name in enumerate(short)]
    counts = collections.Counter(ids)
    if repeated := [file for file, own in zip(files, ids, strict=True) if counts[own] > 1]:
        raise ValueError(
            f"Several files have the same sample's name: {listed(repeated)}. Name each sample's "
            "file in a column `file` of the sample sheet."
        )
    return ids


def _claim(found: dict[int, str], ids: Sequence[object]) -> None:
    """Give the files that have no id yet those that are free, and that only one of them wants."""
    wanted = {at: str(own) for at, own in enumerate(ids) if own is not None and at not in found}
    claims = collections.Counter([*wanted.values(), *found.values()])
    found.update({at: own for at, own in wanted.items() if claims[own] == 1})


def _parts(file: str) -> list[str]:
    """The tool may have run on Windows."""
    return re.split(r"[/\\]+", file.rstrip("/\\"))


def _stem(name: str) -> str:
    return name[:-_LONGEST_ENDING] + _ENDINGS.sub("", name[-_LONGEST_ENDING:])


def _folder(path: list[str]) -> str:
    return path[-2] if len(path) > 1 else ""


def _short_names(paths: list[list[str]]) -> list[str]:
    """Files that are all called `quant.sf` go by their folders."""
    depth = _telling_depth(paths)
    for names in (
        [_stem(path[-1]) for path in paths],
        [_stem(_folder(path)) or _folder(path) for path in paths],
    ):
        if all(names) and len(set(names)) == len(names):
            return names
    return ["/".join(path[-depth:]) for path in paths]


def _telling_depth(paths: list[list[str]]) -> int:
    """How many of the last parts it takes to tell the paths apart."""
    depths = range(1, max(map(len, paths)) + 1)
    return next((d for d in depths if len({tuple(p[-d:]) for p in paths}) == len(paths)), 1)


def _listed_in(sheet: pd.DataFrame, paths: list[list[str]]) -> list[str]:
    """The id of the row that names each file, as in GDC's sample sheet; or ""."""
    depth = _telling_depth(paths)
    rows = collections.defaultdict(set)
    for heading, cells in sheet.items():
        for sample, cell in cells.dropna().items() if _FILE_HEADING.search(str(heading)) else ():
            rows[tuple(_parts(str(cell))[-depth:])].add(str(sample))
    owners = (rows[tuple(path[-depth:])] for path in paths)
    return [min(own) if len(own) == 1 else "" for own in owners]


def _by_beginning(names: Sequence[str], sheet: pd.DataFrame) -> list[str | None]:
    """The longest id that begins each name: `s1` begins `s1_L001.bam`, but not `s10.bam`."""
    known = {str(sample).casefold(): str(sample) for sample in sheet.index}
    starts = (
        [name[: mark.start()].casefold() for mark in re.finditer(r"[._ -]", name)] for name in names
    )
    return [next((known[start] for start in own[::-1] if start in known), None) for own in starts]
