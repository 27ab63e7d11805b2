"""Olink's NPX values: the long export, with a line for each assay in each sample, and the wide."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jsig.io.dataset import Dataset, Notes, Request
from jsig.io.delimited import Table, normalized
from jsig.io.formats.long import matches, notes_on, pivoted, read_long, steady
from jsig.io.formats.metadata import without_summary_rows
from jsig.io.joining import as_in_sheet, warn_of
from jsig.io.numbers import MISSING, parse_numbers
from jsig.text.limits import require_size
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
_CONTROL_TYPE = r"\w+[ _]?(control|ctrl).*"
_CONTROL_ASSAY = r"(inc|amp|ext|det)\w*[ _](control|ctrl).*"

# The rows of the wide export that are no samples, without separators.
_WIDE_TOP = ("panel", "assay", "uniprotid", "olinkid", "unit")
_WIDE_FOOT = re.compile(
    r"(max|plate)?lod|[lu]loq|missingdatafreq|normalization|assaywarning|lowestquantifiablelevel"
)


def is_long_export(head: Table) -> bool:
    return head.has_columns("OlinkID") and bool(head.find_columns(["SampleID", "NPX"]))


def is_wide_export(head: Table) -> bool:
    names = [*(cells[0] for cells in head.above), head.header[0], *head.column(0)]
    return {"assay", "olinkid"} <= set(map(normalized, names))


def read_npx(request: Request) -> Dataset:
    head = request.head()
    rows, about_samples = _wide_rows(request) if is_wide_export(head) else _rows(request, head)
    absent = {key: "" if key in _TEXT else np.nan for key in _TEXT | _NUMBERS if key not in rows}
    rows = rows.assign(**absent)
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
        flagged = rows[key][matches(rows[flag], ".*warn.*")].unique().tolist()
        warn_of("Kept", flagged, noun, "with a QC warning")
    return dataset._replace(sample_notes=_sample_notes(dataset.samples, rows, about_samples))


def _rows(request: Request, first: Table) -> tuple[pd.DataFrame, list[str]]:
    """Under the names in `_TEXT` and `_NUMBERS`; and the other columns, about the samples."""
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
    return read_long(request, first, text | others, numbers), list(others)


def _wide_rows(request: Request) -> tuple[pd.DataFrame, list[str]]:
    """As `_rows`. After the assays, each panel has a column of plates and one of QC warnings."""
    table = without_summary_rows(request.table(lambda cells: normalized(cells[0]) in _WIDE_TOP))
    kinds = list(map(normalized, table.column(0)))
    top = {normalized(table.header[0]): table.header}
    top |= {kind: table.row(row) for row, kind in enumerate(kinds) if kind in _WIDE_TOP}
    about = pd.DataFrame(top, dtype=object).reindex(columns=_WIDE_TOP, fill_value="")[1:]
    assays = about[~about["olinkid"].isin(MISSING)]
    wells = table.with_rows(
        [r for r, kind in enumerate(kinds) if kind not in top and not _WIDE_FOOT.fullmatch(kind)]
    )
    if assays.empty or not wells.rows:
        raise ValueError(f"{request.path} has no assay with an OlinkID, or no sample.")
    require_size(len(wells.rows), len(assays))
    columns, count = assays.index.tolist(), len(wells.rows)
    names = {"olinkid": "feature", "assay": "Assay", "uniprotid": "UniProt", "panel": "Panel"}
    rows = assays.rename(columns=names).loc[columns * count, list(names.values())]
    rows["sample"] = np.repeat(np.array(wells.column(0), object), len(columns))
    rows["value"] = parse_numbers(wells, columns, request.decimal).ravel()
    # Limits by plate have a row each, and are not used.
    if limits := [row for row, kind in enumerate(kinds) if kind in ("lod", "maxlod")]:
        limit = parse_numbers(table.with_rows(limits[:1]), columns, request.decimal)[0]
        rows["LOD"] = np.tile(limit, count)
    for key, heading in [("PlateID", "plateid"), ("SampleQC", "qcwarning")]:
        own = about[about["assay"].map(normalized) == heading]
        cells = {panel: wells.column(at) for at, panel in own["panel"].items()}
        by_assay = [cells.get(panel, [""] * count) for panel in assays["panel"]]
        rows[key] = np.array(by_assay, object).T.ravel()
    # A user's own column, such as Treatment, has a heading in one of the rows at the top.
    headed = about[(about != "").sum(axis=1) == 1].drop(assays.index, errors="ignore")
    added = {max(cells): at for at, *cells in headed.itertuples() if max(cells) not in rows}
    rows = rows.assign(
        **{
            name: np.repeat(np.array(wells.column(at), object), len(columns))
            for name, at in added.items()
        }
    )
    return rows.set_axis(np.repeat(wells.line_numbers, len(columns))), ["PlateID", *added]


def _without_controls(rows: pd.DataFrame, request: Request) -> tuple[pd.DataFrame, str]:
    """Only a well of type SAMPLE is one. Older exports tell controls only by their names."""
    is_sample = matches(rows["SampleType"], "sample")
    has_type = (rows["SampleType"] != "") & is_sample.any()
    if (rows["SampleType"] != "").any() and not is_sample.any():
        warn(f"No well of {request.path} is of type SAMPLE, so controls were told by their names.")
    by_name = matches(rows["sample"], _CONTROL_SAMPLE) & ~has_type
    if (sheet := request.sheet) is not None:
        # Olink's own sheets list the controls too, and say nothing of them.
        described = sheet.dropna(how="all") if len(sheet.columns) else sheet
        names = rows["sample"][by_name].unique().tolist()
        known = zip(names, as_in_sheet(names, described), strict=True)
        by_name &= ~rows["sample"].isin([name for name, own in known if own is not None])
    of_sample = by_name | (has_type & ~is_sample) | matches(rows["SampleType"], _CONTROL_TYPE)
    of_assay = matches(rows["AssayType"], _CONTROL_ASSAY) | matches(rows["Assay"], _CONTROL_ASSAY)
    samples = rows["sample"][of_sample].unique()
    named = f" ({listed(samples, 3)})" if len(samples) else ""
    assays = counted(rows["feature"][of_assay].nunique(), "control assay")
    said = f"{counted(len(samples), 'control sample')}{named} and {assays}"
    return rows[~of_sample & ~of_assay], said


def _without_missing(rows: pd.DataFrame, request: Request) -> pd.DataFrame:
    """The lines that have a value and passed QC."""
    failed = matches(rows["SampleQC"], "fail|excluded") | matches(rows["AssayQC"], "excluded")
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
    """Plates and flags may vary by panel."""
    same = steady(rows, headings)
    kept = [own for own in headings if own in same or normalized(own) == "plateid"]
    return notes_on(ids, rows, "sample", [*kept, "SampleQC"])
