"""A folder, or a pattern such as `salmon/*/quant.sf`, with a file for each sample."""

import collections
import glob
from os.path import commonprefix
from pathlib import Path

from jsig.io.dataset import Dataset, Request
from jsig.io.delimited import Table, find_name
from jsig.io.formats.per_sample_counts import UNKNOWN_TOOL, layout_of, read_files
from jsig.io.joining import warn_of
from jsig.io.text import each_line, extension
from jsig.text.wording import listed, warn

_BY_GENE = "quant.genes.sf"


def names_many(path: Path) -> bool:
    return path.is_dir() or ("*" in str(path) and not path.exists())


def read_folder(request: Request) -> Dataset:
    by_tool: dict[str | None, list[Path]] = collections.defaultdict(list)
    for path in _files(request.path):
        by_tool[_tool_of(path, request)].append(path)
    others = by_tool.pop(None, [])
    if {"RSEM", "RSEM transcript"} <= by_tool.keys():
        del by_tool["RSEM transcript"]
        warn(f"Read RSEM's files of genes in {request.path}, and not those of transcripts.")
    if len(by_tool) > 1:
        others += by_tool.pop(UNKNOWN_TOOL, [])
    if not by_tool:
        raise ValueError(
            f"Found no file in {request.path} with the counts of one sample, as STAR, salmon, "
            "HTSeq and featureCounts write them. If one table holds all samples, name that file."
        )
    if len(by_tool) > 1:
        raise ValueError(
            f"{request.path} has counts from more than one tool: "
            f"{listed(str(paths[0]) for paths in by_tool.values())}. Choose with a pattern, in "
            f"quotes on the command line, such as '{request.path / '*' / 'quant.sf'}'."
        )
    (paths,) = by_tool.values()
    # With a map of genes, salmon writes two files for each sample.
    if 2 * len(by_gene := [path for path in paths if _BY_GENE in path.name]) == len(paths):
        warn(f"Read the files {_BY_GENE} in {request.path}, and not those of transcripts.")
        paths = by_gene
    # Logs and sheets go unremarked, but a file that is named like a sample's may be a broken one.
    ending = commonprefix([path.name[::-1] for path in paths])[::-1]  # noqa: RUF071
    alike = [str(path) for path in others if path.name.endswith(ending)]
    warn_of("Left out", alike, "file", "with no counts of one sample")
    return read_files({path: each_line(path) for path in paths}, request)


def count_files(path: Path) -> list[Path]:
    """Those of a folder or pattern that hold a sample's counts."""
    return [own for own in _files(path) if _tool_of(own, Request(path))]


def _files(path: Path) -> list[Path]:
    """Those in the folder or one level down, but for the summaries of featureCounts."""
    inside = glob.escape(str(path))
    patterns = [f"{inside}/*", f"{inside}/*/*"] if path.is_dir() else [str(path)]
    found = sorted(Path(name) for pattern in patterns for name in glob.glob(pattern))
    return [f for f in found if f.is_file() and extension(f) != ".summary"]


def _tool_of(path: Path, request: Request) -> str | None:
    if (head := Table.peek(each_line(path), path)) is None:
        return None
    names = (request.label or "label", "sample", "sample_id")
    is_sheet = any(find_name(name, head.header) is not None for name in names)
    layout = None if is_sheet else layout_of(head)
    return layout and layout.tool
