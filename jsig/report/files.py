"""A page's figures and tables, each in a file of its own."""

import collections
import re
from pathlib import Path

import pandas as pd

from _plaintext.files import write_whole
from jsig.io.writing import table_text
from jsig.report.blocks import Figure, Section, Table

_WORDS_OF_A_NAME = 4


def files_of(sections: list[Section]) -> dict[str, bytes]:
    """By name. A figure is named for its plot, and a table for the start of its caption."""
    files, seen = dict[str, bytes](), collections.Counter[str]()

    def named(kind: str, text: str) -> str:
        words = re.findall(
            r"[a-z0-9]+", re.split(r"[.,:;]| (with|up|in|to|on|of|that|has) ", text.lower())[0]
        )
        seen[name := "-".join([kind, *words[:_WORDS_OF_A_NAME]])[:80]] += 1
        return name + f"-{seen[name]}" * (seen[name] > 1)

    for block in (own for section in sections for own in section.blocks):
        if isinstance(block, Figure):
            name = named("figure", block.name)
            files |= {f"{name}.{ending}": block.file(ending) for ending in ("svg", "pdf")}
        elif isinstance(block, Table):
            cells = pd.DataFrame(block.rows, columns=range(len(block.headings)))
            cells = (
                cells.set_index(0)
                .rename_axis(block.headings[0])
                .set_axis(block.headings[1:], axis=1)
            )
            files[f"{named('table', block.caption)}.tsv"] = table_text(cells).encode(
                errors="replace"
            )
    return files


def write_files(files: dict[str, bytes], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        write_whole(folder / name, content)
