"""Olink's long export of NPX values, with a line for each assay in each sample."""

import itertools
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jsig.io.dataset import Dataset, Notes, Request
from jsig.io.delimited import Table, normalized
from jsig.io.formats.metadata import without_summary_rows
from jsig.io.joining import as_in_sheet, warn_of
from jsig.io.long import notes_on, pivoted, read_long
from jsig.text.wording import counted, listed, warn

# The headings that Olink's products give each column, in lower case and without separators.
_TEXT = {
    "sample": ("sampleid",),
    "feature": ("olinkid",),
    "Assay": ("assay",),
    "UniProt": ("uniprot",),
    "Panel": ("panel",),
    "SampleType": ("sampletype",),
    "AssayType": ("assaytype",),
    "SampleQC": ("sampleqc", "qcwarning"),
    "AssayQC": ("assayqc", "assaywarning"),
}
_NUMBERS = {"value": ("npx",), "LOD": ("lod", "platelod", "lodnpx", "maxlod")}
_DESCRIPTIONS = ("Assay", "UniProt", "Panel", "AssayQC")
# Any other column, such as PlateID or a user's Treatment, is about the samples.
_NOT_ABOUT_SAMPLES = re.compile(
    r"|.*(npx|lod|loq|count|cv|version|freq)|index|block|panel.*|normalization|qcdeviation.*"
    r"|dataanalysisrefid|quantified.*"
)
# A bare "control" may be a healthy donor.
_CONTROL_SAMPLE = r"(control[ _]?sample|(neg(ative)?|plate|sample)[ _]?(control|ctrl)|ipc\b).*"
_CONTROL_ASSAY = r"(inc|amp|ext|det)\w*[ _](control|ctrl).*"


def is_long_export(head: Table) -> bool:
    return head.has_columns("OlinkID") and bool(head.find_columns(["SampleID", "NPX"]))


def is_wide_export(head: Table) -> bool:
    return {"assay", "olinkid"} <= set(map(normalized, [head.header[0], *head.column(0)]))


def refuse_wide_export(request: Request) -> Dataset:
    raise ValueError(
        f"{request.path} is Olink's wide export, which mixes NPX values with limits and controls. "
        "Export the long format, which has the columns SampleID, OlinkID and NPX."
    )


def read_npx(request: Request) -> Dataset:
    rows, about_samples = _rows(request)
    part = request.chosen(["NPX", "detected"] if rows["LOD"].notna().any() else ["NPX"])
    rows, controls = _without_controls(rows, request)
    rows = _without_missing(rows, request)
    described = [heading for heading in _DESCRIPTIONS if (rows[heading] != "").any()]
    remedy = "Give each well, such as a bridging sample's, its own SampleID."
    dataset = pivoted(rows, described, request, remedy)
    below = rows[rows["value"] < rows["LOD"]]
    fate = "kept as measured; part='detected' (--part) makes them missing"
    if part == "detected":
        down = pd.Index(dataset.samples).get_indexer(pd.Index(below["sample"]))
        across = pd.Index(dataset.features).get_indexer(pd.Index(below["feature"]))
        dataset.values[down, across], fate = np.nan, "missing"
    limit = f" Values below the limit of detection ({len(below):,}) are {fate}." * (len(below) > 0)
    warn(f"Read NPX from {request.path}. Left out {controls}.{limit}")
    for key, noun, flag in [("sample", "sample", "SampleQC"), ("feature", "assay", "AssayQC")]:
        flagged = rows[key][_matches(rows[flag], ".*warn.*")].unique().tolist()
        warn_of("Kept", flagged, noun, "with a QC warning")
    return dataset._replace(sample_notes=_sample_notes(dataset.samples, rows, about_samples))


def _rows(request: Request) -> tuple[pd.DataFrame, list[str]]:
    """With every column that any product has, and the names of those about the samples."""
    lines = request.lines(any_number=True)
    pieces = map(without_summary_rows, Table.in_pieces(lines, request.path))
    first = next(pieces)
    at = first.headings
    text, numbers = (
        {key: at[name] for key, names in wanted.items() for name in names[::-1] if name in at}
        for wanted in (_TEXT, _NUMBERS)
    )
    if "value" not in numbers or "sample" not in text:
        lacking = "NPX" if "sample" in text else "SampleID"
        raise ValueError(f"{request.path} has no column {lacking}: {listed(first.header, 30)}.")
    others = {
        first.header[column]: column
        for name, column in at.items()
        if column not in text.values() and not _NOT_ABOUT_SAMPLES.fullmatch(name)
        if first.header[column] not in (*_TEXT, *_NUMBERS)
    }
    rows = read_long(itertools.chain([first], pieces), text | others, numbers, request)
    absent = {key: "" if key in _TEXT else np.nan for key in _TEXT | _NUMBERS if key not in rows}
    return rows.assign(**absent), list(others)


def _matches(cells: pd.Series, form: str) -> pd.Series:
    return cells.isin([cell for cell in cells.unique() if re.fullmatch(form, cell, re.IGNORECASE)])


def _without_controls(rows: pd.DataFrame, request: Request) -> tuple[pd.DataFrame, str]:
    """Older exports tell controls only by their names."""
    by_name = _matches(rows["sample"], _CONTROL_SAMPLE) & (rows["SampleType"] == "")
    if request.sheet is not None:
        names = rows["sample"][by_name].unique().tolist()
        known = zip(names, as_in_sheet(names, request.sheet), strict=True)
        by_name &= ~rows["sample"].isin([name for name, own in known if own is not None])
    of_sample = by_name | _matches(rows["SampleType"], "(sample|plate|negative)?[ _]?control")
    of_assay = _matches(rows["AssayType"], _CONTROL_ASSAY) | _matches(rows["Assay"], _CONTROL_ASSAY)
    samples = rows["sample"][of_sample].unique()
    named = f" ({listed(samples, 3)})" if len(samples) else ""
    assays = counted(rows["feature"][of_assay].nunique(), "control assay")
    said = f"{counted(len(samples), 'control sample')}{named} and {assays}"
    return rows[~of_sample & ~of_assay], said


def _without_missing(rows: pd.DataFrame, request: Request) -> pd.DataFrame:
    """The lines that have a value and passed QC."""
    failed = _matches(rows["SampleQC"], "fail|excluded") | _matches(rows["AssayQC"], "excluded")
    if not (unmeasured := failed | rows["value"].isna()).any():
        return rows
    values = counted(int(unmeasured.sum()), "value")
    said = f"Missing in {request.path}, or failed by its QC: {values}."
    for key, noun in [("sample", "sample"), ("feature", "assay")]:
        if lost := sorted(set(rows[key].unique()) - set(rows[key][~unmeasured].unique())):
            said += f" Left out {counted(len(lost), noun)} with no value at all: {listed(lost)}."
    warn(said)
    return rows[~unmeasured]


def _sample_notes(ids: Iterable[str], rows: pd.DataFrame, headings: list[str]) -> Notes:
    """A column that varies within a sample is no label. Plates and flags vary by panel."""
    by_sample = rows.groupby("sample")
    steady = [
        heading
        for heading in headings
        if normalized(heading) == "plateid" or by_sample[heading].nunique().max() == 1
    ]
    return notes_on(ids, rows, "sample", [*steady, "SampleQC"])
