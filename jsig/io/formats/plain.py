"""Matrices laid out by people, with samples in rows or in columns."""

import collections
import dataclasses
import re
from collections.abc import Collection, Sequence

import pandas as pd

from _plaintext.spelling import is_number
from jsig.io.dataset import Dataset, Notes, Request, row_numbers
from jsig.io.delimited import Table, find_name, normalized
from jsig.io.formats import headings, metadata
from jsig.io.joining import as_in_sheet, count_in_sheet
from jsig.io.numbers import is_word, parse_numbers
from jsig.text.limits import MOST_SAMPLES, require_size
from jsig.text.patients import PUBLIC_SAMPLE
from jsig.text.wording import counted, listed, warn
from jsig.verbs.inputs.ensembl import without_version


def read_plain(request: Request) -> Dataset:
    return read_table(request.table(), request)


def read_table(table: Table, request: Request) -> Dataset:
    table = _named_as_in_sheet(metadata.without_summary_rows(_without_empty_margin(table)), request)
    if (request.samples_in or _orientation(table, request)) == "columns":
        return _samples_in_columns(table, request)
    return _samples_in_rows(table, request)


def _without_empty_margin(table: Table) -> Table:
    """Spreadsheets often leave column A empty."""
    if table.header[0]:
        return table
    margin = min(
        next((column for column, name in enumerate(table.header) if name), 0),
        *(len(row) - len(row.lstrip(table.separator)) for row in table.rows),
    )
    rows = [row[margin:] for row in table.rows]
    return dataclasses.replace(table, header=table.header[margin:], rows=rows)


def _named_as_in_sheet(table: Table, request: Request) -> Table:
    """The sheet has `s1` where Illumina's software writes `s1.AVG_Signal`."""
    if request.sheet is None or count_in_sheet(table.header, request.sheet):
        return table
    known = as_in_sheet(list(map(headings.without_quantity, table.header)), request.sheet)
    for column in headings.statistics_in(table.header):
        known[column] = None
    header = [
        name if own is None else str(own) for name, own in zip(table.header, known, strict=True)
    ]
    return dataclasses.replace(table, header=header)


def _orientation(table: Table, request: Request) -> str:
    header, first = table.header, table.column(0)
    if request.sheet is not None:
        return _where_the_sheet_ids_are(table, request.sheet)
    expected = set(map(without_version, request.expected_features))
    across, down = (
        len(expected.intersection(map(without_version, ids))) for ids in (header, first)
    )
    if across != down:
        return "rows" if across > down else "columns"
    for names, orientation in [(header, "rows"), (first, "columns")]:
        if find_name(request.label or "label", names) is not None:
            return orientation
    named = (name for name in (header[0], header[-1]) if headings.SAMPLE.fullmatch(name))
    is_headed = any("sample" in name.casefold() for name in named)
    return "rows" if is_headed and not _are_genes(first, header) else "columns"


def _are_genes(side: Sequence[str], top: Sequence[str]) -> bool:
    """Xena heads its genes `sample`."""

    def share(form: re.Pattern[str], ids: Sequence[str]) -> float:
        return sum(bool(form.fullmatch(own)) for own in ids) / len(ids)

    if share(PUBLIC_SAMPLE, side) or share(headings.KNOWN_FEATURE, top):
        return False
    return (
        share(PUBLIC_SAMPLE, top[1:]) > 0.5
        or share(headings.KNOWN_FEATURE, side) > 0
        or len(side) > MOST_SAMPLES
    )


def _where_the_sheet_ids_are(table: Table, sheet: pd.DataFrame) -> str:
    header = table.header
    side = table.column(headings.sample_id_column(table.header) or 0)
    top = [*header, *(table.row(0) if not header[0] and not side[0] else [])]
    across, down = (count_in_sheet(ids, sheet) for ids in (top, side))
    if across == down == 0:
        raise ValueError(
            f"No sample id of the sheet ({listed(sheet.index, 3)}) is in {table.path}, neither "
            f"across the top ({listed(header[1:], 3)}) nor down the side ({listed(side, 3)}). "
            "If it lists patients, give also a sheet that has each sample's patient."
        )
    if across != down:
        return "columns" if across > down else "rows"
    # Numbered genes contain the ids of numbered samples too, and many more.
    if len(side) == len(header) - 1:
        raise ValueError(
            f"The sample ids stand both across the top of {table.path} and down its side. "
            "Say which are the samples with samples_in='rows' or 'columns' (--samples-in)."
        )
    return "columns" if len(side) >= len(header) else "rows"


def _positions(request: Request, names: Sequence[str]) -> list[int]:
    """Where the label and the declared annotations stand. They must never become features."""
    wanted = [request.label or "label", *request.annotations]
    return sorted({at for name in wanted if (at := find_name(name, names)) is not None})


def _say_if_a_feature_is_lost(notes: Notes, request: Request, table: Table) -> None:
    """A sheet's column `AR` or `PGR` has the name of a gene."""
    if request.sheet is None:
        return
    for heading, known in request.sheet.items():
        cells = next((notes[n] for n in notes if n.casefold() == str(heading).casefold()), [])
        if len(set(filter(is_number, cells))) > known.nunique():
            warn(
                f"Left {heading!r} out of the features of {table.path}, because the sample sheet "
                "has a column of that name. If it is a gene, rename the sheet's column."
            )


def _known_by_name(
    form: re.Pattern[str], names: Sequence[str], settled: Collection[int | None], request: Request
) -> list[int]:
    """Where there are numbers whose heading says that they are no measurements."""
    found = [
        at
        for at, name in enumerate(names)
        if form.fullmatch(name) and at not in settled and name not in request.expected_features
    ]
    if found:
        warn(
            f"Took {listed(names[at] for at in found)} in {request.path} for notes, not for "
            "measurements, to judge by the name. Rename what is a sample or a feature."
        )
    return found


def _headed(table: Table, columns: Sequence[int]) -> list[int]:
    for column in columns:
        if not table.header[column] and any(table.column(column)):
            raise ValueError(f"Column {column + 1} of {table.path} has numbers but no heading.")
    return [column for column in columns if table.header[column]]


def _samples_in_columns(table: Table, request: Request) -> Dataset:
    table, note_rows = _split_off_notes(table, request)
    header, sheet = table.header, request.sheet
    known = [] if sheet is None else as_in_sheet(header, sheet)
    samples = {column for column, sample in enumerate(known) if sample is not None}
    text = metadata.columns_of_text(table) - samples
    ids = _feature_id_column(table, text, samples)
    _require_wide(table, ids)
    declared = _declared(header, request)
    unused = metadata.statistics(table, {ids, *samples, *declared, *text})
    settled = {ids, *text, *samples, *declared, *unused}
    declared.update(_known_by_name(headings.ABOUT_FEATURES, header, settled, request))
    described = [c for c in range(len(header)) if c != ids and (c in text or c in declared)]
    columns = _headed(table, sorted(set(range(len(header))) - {ids, *described, *unused}))
    columns = _without_repeated_headings(table, columns, samples)
    undeclared = [header[c] or f"column {c + 1}" for c in described if c not in declared]
    metadata.say_what_is_text(undeclared, "column", "features", table)
    notes = {name: [cells[column] for column in columns] for name, cells in note_rows.items()}
    _say_if_a_feature_is_lost(notes, request, table)
    if (
        sheet is None
        and columns
        and all(metadata.is_fractional(header[column]) for column in columns)
    ):
        warn(f"The sample ids of {table.path} look like measurements. Does it lack its header?")
    return Dataset.of_columns(
        _without_nameless_rows(table, ids),
        columns,
        ids=ids,
        described_in=described,
        sample_notes=notes,
        decimal=request.decimal,
    )


def _require_wide(table: Table, ids: int) -> None:
    """In a long table, the columns of charges and scores would pass for samples."""
    named = [
        name for c, name in enumerate(table.header) if c != ids and headings.RUN.fullmatch(name)
    ]
    if named and 2 * len(set(table.column(ids))) <= len(table.rows):
        raise ValueError(
            f"{table.path} has a line for each {table.header[ids]!r} in each {named[0]!r}. Pivot "
            "it to a column for each sample, or give the tool's own table of features."
        )


def _without_repeated_headings(table: Table, columns: list[int], samples: set[int]) -> list[int]:
    """A flag or a score may stand beside each sample. Only a sheet tells it from a replicate."""
    counts = collections.Counter(table.header[c] for c in columns if c not in samples)
    if not (repeated := [name for name, count in counts.items() if count > 1]):
        return columns
    if not samples:
        raise ValueError(
            f"Sample ids are repeated in {table.path}: {listed(repeated)}. Give each replicate an "
            "id of its own. If those columns are no samples, name them in annotations= "
            "(--annotation)."
        )
    warn(f"Left out the columns {listed(repeated)} of {table.path}, which the sample sheet lacks.")
    return [column for column in columns if table.header[column] not in repeated]


def _declared(header: Sequence[str], request: Request) -> set[int]:
    """A heading may come back beside every sample."""
    columns: set[int] = set()
    for name in request.annotations:
        exact = {c for c, own in enumerate(header) if own == name.strip()}
        columns |= exact or {
            c for c, own in enumerate(header) if own.lower() == name.strip().lower()
        }
    return columns


def _without_nameless_rows(table: Table, ids: int) -> Table:
    """Probes with no gene symbol. If most rows have no id, the reader refuses the first."""
    nameless = [row for row, name in enumerate(table.column(ids)) if not name]
    if not nameless or 2 * len(nameless) > len(table.rows):
        return table
    warn(
        f"Left out {counted(len(nameless), 'row')} of {table.path} with no feature id, on line "
        f"{listed(table.line_numbers[row] for row in nameless)}."
    )
    return table.without_rows(nameless)


def _feature_id_column(table: Table, text: set[int], samples: set[int]) -> int:
    header = table.header
    named = [c for c, name in enumerate(header) if headings.FEATURE.fullmatch(name)]
    if table.has_columns("Geneid", "Strand", "Length"):  # featureCounts, in any order
        return list(map(normalized, header)).index("geneid")
    if 0 in text and not (named and _cannot_be_ids(table, 0)):
        return 0
    if 0 not in samples and not header[0]:
        return 0
    # Beside a first column of numbers, only distinct text with no heading can be the ids.
    unheaded = [
        c for c in text if not header[c] and not _has_repeats(table.column(c)) and table.row(0)[c]
    ]
    if named or unheaded or (0 in samples and text):
        by_ensembl = [c for c in unheaded if table.row(0)[c].startswith("ENS")]
        return min(named or by_ensembl or unheaded or text)
    if 0 in samples:
        raise ValueError(f"{table.path} has no column of feature ids: its first is a sample.")
    if any(map(metadata.is_fractional, table.column(0))):
        raise ValueError(
            f"{table.path} has no column of feature ids: its first, {table.header[0]!r}, looks "
            "like measurements. If they are ids, head it 'feature'; if the samples are in rows, "
            "say samples_in='rows' (--samples-in)."
        )
    warn(f"Took the numbers in column {table.header[0]!r} of {table.path} for feature ids.")
    return 0


def _cannot_be_ids(table: Table, column: int) -> bool:
    name = table.header[column]
    if headings.FEATURE.fullmatch(name):
        return False
    return bool(headings.DESCRIPTION.fullmatch(name)) or len(set(table.column(column))) == 1


def _split_off_notes(table: Table, request: Request) -> tuple[Table, Notes]:
    """Rows about the samples: those asked for, and those at the top with no id or no number."""
    first = table.column(0)
    named = _positions(request, first)
    named += _known_by_name(headings.ABOUT_SAMPLES, first, named, request)
    leading = 0
    while leading < len(first) - 1 and (leading in named or _is_note(table.row(leading), first)):
        leading += 1
    notes = {first[row]: table.row(row) for row in [*range(leading), *named] if first[row]}
    unasked = [first[row] for row in range(leading) if first[row] and row not in named]
    metadata.say_what_is_text(unasked, "row", "samples", table)

    header, unnamed = table.header, [table.row(row) for row in range(leading) if not first[row]]
    if unnamed:
        # PAM's layout: batches perhaps, then sample ids, then classes, all without headings.
        if _has_repeats(header) and not _has_repeats(unnamed[0]):
            notes["batch"], header = header, unnamed.pop(0)
        for position, cells in enumerate(reversed(unnamed)):
            is_label = position == 0 and not header[0] and "label" not in notes
            notes["label" if is_label else f"row {len(unnamed) - position}"] = cells
        ids = set(first)
        taken = listed(name for name in notes if name not in ids)
        warn(f"Took the rows with no id at the top of {table.path} for the samples' {taken}.")
    table = dataclasses.replace(table, header=header)
    return table.without_rows([*range(leading), *named]), notes


def _is_note(cells: list[str], ids: list[str]) -> bool:
    if not cells[0]:
        return bool(ids[-1]) and all("." not in cell or is_word(cell) for cell in cells)
    words = [cell for cell in cells[1:] if is_word(cell) and not cell.startswith("#")]
    return 2 * len(words) > len(cells) and not any(map(is_number, cells[1:]))


def _has_repeats(cells: list[str]) -> bool:
    present = [cell for cell in cells if cell]
    return len(set(present)) < len(present)


def _samples_in_rows(table: Table, request: Request) -> Dataset:
    header = table.header
    require_size(len(table.rows), len(header) - 1)
    noted, text = _positions(request, header), metadata.columns_of_text(table)
    ids = headings.sample_id_column(table.header)
    if ids is None:
        ids = _unheaded_id_column(table, noted, text, request)
    noted += _known_by_name(headings.ABOUT_SAMPLES, header, {ids, *noted, *text}, request)
    others = sorted(text - {ids, *noted})
    metadata.say_what_is_text(
        [header[c] or f"column {c + 1}" for c in others], "column", "samples", table
    )
    columns = _headed(table, sorted(set(range(len(header))) - {ids, *noted, *others}))
    if not columns:
        raise ValueError(f"{table.path} has no numbers.")
    samples = row_numbers(len(table.rows)) if ids is None else table.column(ids)
    if "" in samples:
        line = table.line_numbers[samples.index("")]
        raise ValueError(f"Line {line} of {table.path} has no sample id. Remove rows of units.")
    notes = {header[column]: table.column(column) for column in [*noted, *others] if header[column]}
    _say_if_a_feature_is_lost(notes, request, table)
    values = parse_numbers(table, columns, request.decimal)
    return Dataset(values, samples, [header[column] for column in columns], notes, {})


def _unheaded_id_column(
    table: Table, noted: list[int], text: set[int], request: Request
) -> int | None:
    """The first column, if it can be ids. Without any, rows are numbered."""
    first = table.column(0)
    if request.sheet is not None or not table.header[0]:
        return 0
    if 0 in noted or len(set(first)) < len(first) or table.header[0] in request.expected_features:
        return None
    if all(cell.isdigit() for cell in first):
        warn(f"Took the distinct whole numbers of column {table.header[0]!r} for sample ids.")
        return 0
    return 0 if 0 in text else None
