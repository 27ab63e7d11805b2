"""Tables of read counts for many samples, from featureCounts and HTSeq."""

import dataclasses
import itertools
import re

from _plaintext.cells import split
from _plaintext.spelling import is_number
from jsig.io.dataset import Dataset, Request, row_numbers
from jsig.io.delimited import Table
from jsig.io.filenames import sample_ids
from jsig.io.formats import headings, metadata, plain
from jsig.io.joining import count_in_sheet
from jsig.io.numbers import MISSING, decimal_of_whole_numbers, is_word, stands_for_a_number
from jsig.text.wording import counted, listed, warn

LOCATION = ("chr", "start", "end", "strand", "length")
# HTSeq's, whose underscores early versions lack and R rewrites; STAR's; featureCounts'; those of
# samtools idxstats and HUMAnN.
_SUMMARY_COUNT = re.compile(
    r"(X?[_.]+|N[ _.-])?(no.?feature|too.low.aQual|not.aligned|alignment.not.unique"
    r"|ambiguous(\[.*)?|un(mapped|aligned|assigned)([ _.]reads)?|multi.?mapp(ing|ed))"
    r"|Unassigned[ _.]\w+|Assigned|\*|UNINTEGRATED|UNGROUPED|__[a-z_]+",
    re.IGNORECASE,
)
_ALIGNMENT = re.compile(r".+\.(bam|sam|cram)", re.IGNORECASE)
_ENSEMBL, _WHOLE = re.compile(r"ENS[A-Z]+\d"), re.compile(r"\d{1,12}(\.0+)?")
_DIGITS = re.compile(r"\d+")


def is_summary_count(name: str) -> bool:
    return bool(_SUMMARY_COUNT.fullmatch(name))


def has_summary_counts(table: Table) -> bool:
    ends = {*range(len(table.rows))[:5], *range(len(table.rows))[-5:]}
    return any(is_summary_count(table.row(row)[0]) for row in ends)


def without_summary_counts(dataset: Dataset, request: Request) -> Dataset:
    """Reads that belong to no gene follow the quality of a library, and often its batch."""
    summaries = set(filter(is_summary_count, dataset.features))
    if list(dataset.features[1:3]) == ["N_multimapping", "N_noFeature"]:
        summaries.add(dataset.features[0])  # STAR's first line, whatever it is called now
    # A signature that was trained on them still needs them.
    summaries -= request.expected_features
    if not (found := [name for name in dataset.features if name in summaries]):
        return dataset
    if len(found) == len(dataset.features):
        raise ValueError(f"{request.path} has no genes, only a summary: {listed(found)}.")
    warn(f"Left out the summary counts in {request.path}, which are no genes: {listed(found, 9)}.")
    return dataset.with_features(
        [i for i, name in enumerate(dataset.features) if name not in summaries]
    )


def is_featurecounts(table: Table) -> bool:
    return table.has_columns("Geneid", *LOCATION)


def names_alignments(table: Table) -> bool:
    return is_featurecounts(table) or any(map(_ALIGNMENT.fullmatch, table.header))


def read_by_alignment(request: Request) -> Dataset:
    """A table whose columns are named after BAM files."""
    table = request.table()
    if table.header[0] == "Status" and "Assigned" in table.column(0):
        raise ValueError(
            f"{request.path} is featureCounts' summary. The counts are in the file of the same "
            "name without .summary."
        )
    files = [
        name
        for c, name in enumerate(table.header)
        if _ALIGNMENT.fullmatch(name) or (c and "/" in name)
    ]
    ids = dict(zip(files, sample_ids(files, request.sheet), strict=True)) if files else {}
    location = [name for name in table.header if name.casefold() in LOCATION]
    samples = [c for c in columns_of_numbers(table) if table.header[c] not in location]
    decimal = request.decimal or decimal_of_whole_numbers(table, samples)
    return plain.read_table(
        dataclasses.replace(table, header=[ids.get(name, name) for name in table.header]),
        dataclasses.replace(
            request, annotations=[*request.annotations, *location], decimal=decimal
        ),
    )


def columns_of_numbers(table: Table) -> list[int]:
    """By the first rows, and leaving the ids aside. A stray word is for the parser to name."""
    return [
        column
        for column, cells in enumerate(zip(*table.first_rows(50), strict=True))
        if column and sum(map(is_number, cells)) > 5 * sum(map(is_word, cells))
    ]


def lacks_header(table: Table) -> bool:
    """Whether the first line is a gene with its counts, and not a heading with numbered samples."""
    name, below = table.header[0], table.row(0)
    if is_summary_count(name) or (_ENSEMBL.match(name) and _ENSEMBL.match(below[0])):
        return not is_word(below[-1])
    if stands_for_a_number(table.header[-1]):
        return _is_like_the_ids(name, table)
    if not name or is_word(table.header[-1]) or _is_heading(name):
        return False
    cells = [table.header[column] for column in columns_of_numbers(table)]
    if not cells or any(map(is_word, cells)) or (is_number(name) and not name.isdecimal()):
        return False
    if not MISSING.isdisjoint(cells):
        return _is_like_the_ids(name, table)
    if len(cells) == 1:
        return True
    known = [cell for cell in below[-len(cells) :] if cell not in MISSING]
    if not all(map(_WHOLE.fullmatch, [*cells, *known])):
        return has_summary_counts(table) and _is_like_the_ids(name, table)
    numbers = [int(float(cell)) for cell in cells]
    is_numbering = numbers[0] <= 1 and all(b == a + 1 for a, b in itertools.pairwise(numbers))
    return len(set(numbers)) < len(numbers) or (_is_like_the_ids(name, table) and not is_numbering)


def _is_heading(name: str) -> bool:
    return bool(headings.FEATURE.fullmatch(name) or headings.SAMPLE.fullmatch(name))


def _is_like_the_ids(name: str, table: Table) -> bool:
    if " " in name or _is_heading(name):
        return False
    ids = table.column(0)
    is_numbered = _DIGITS.search(name) and any(map(_DIGITS.search, ids))
    return bool(is_numbered) or _capitals(name) in map(_capitals, ids)


def _capitals(name: str) -> str:
    """What the symbols of one species share: `A` for TP53 and MYC, `Aa` for Trp53 and Myc."""
    return re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", _DIGITS.sub("", name)))


def without_header(lines: list[str], table: Table) -> Table:
    """The table again, with the rows that were taken for its header, or for titles above it."""
    separator, padding = table.separator, table.separator * (len(table.header) - 1)
    skipped = (line.strip(" ") for line in lines[: table.line_numbers[0] - 1])
    above = [
        (number, line if separator in line else line + padding)
        for number, line in enumerate(skipped, 1)
        if _is_a_row(split(line, separator), table)
    ]
    body = [*above, *zip(table.line_numbers, table.rows, strict=True)]
    return Table.under([""] * len(table.header), body, table.path, separator)


def _is_a_row(cells: list[str], table: Table) -> bool:
    """And no title. A gene with no count has only its id to tell by."""
    name, width = cells[0], len(table.header)
    if len(cells) < width:
        # An editor may have trimmed the line.
        form = _DIGITS.sub("9", name)
        return len(cells) == 1 and "9" in form and form == _DIGITS.sub("9", table.header[0])
    if name == table.header[0] or is_summary_count(name) or is_number(cells[width - 1]):
        return True
    is_id = bool(name) and not name.startswith("#") and _is_like_the_ids(name, table)
    return is_id and cells[width - 1] in MISSING


def read_unnamed(request: Request) -> Dataset:
    """What htseq-count writes for several BAM files, unless it is asked for a header."""
    table = Table.find(lines := list(request.lines()), request.path)
    columns = range(min(columns_of_numbers(table), default=1), len(table.header))
    first, ids = [table.header[column] for column in columns], row_numbers(len(columns))
    if count_in_sheet(first, request.sheet) == len(first) or request.samples_in == "rows":
        return plain.read_table(table, request)
    remedy = "Add a first line of sample ids, as htseq-count does with --with-header."
    if request.sheet is not None:
        raise ValueError(
            f"{request.path} begins with the counts of {table.header[0]!r}, so nothing tells "
            f"which sample of the sheet each column is. {remedy}"
        )
    warn(
        f"{request.path} has no header, so its {counted(len(ids), 'sample')} are numbered. {remedy}"
    )
    table = metadata.without_summary_rows(without_header(lines, table))
    decimal = request.decimal or (
        decimal_of_whole_numbers(table, columns) if has_summary_counts(table) else None
    )
    dataset = Dataset.of_columns(table, columns, described_in=range(1, columns[0]), decimal=decimal)
    return dataset._replace(samples=ids)
