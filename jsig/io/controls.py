"""Pooled QC runs and blanks in a sample sheet, and what they tell of a feature table."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jsig.io.sheets import raw_column
from jsig.results.annotation import annotate, carried_by, unpack
from jsig.text.clinical_columns import folded
from jsig.text.decided import DECIDED
from jsig.text.wording import counted, listed

_YES, _NO = ("yes", "true", "1", "qc"), ("no", "false", "0", "", "blank")
_OF_KIND = re.compile(r"(sample|injection|run|file)?type|qc")
_OF_CLASS = ("label", "class", "group")
_WORDS = {
    "qc": r"(pool(ed)?|s)?qcs?(pool(ed)?|sample)?|qualitycontrol",
    "pool": r"pool(ed)?(sample)?",
    "blank": r"[a-z]*blanks?(extraction|sample)?|blk",
}
_LARGEST_LOG = 50


def controls_in(
    sheet: pd.DataFrame, outcome: Sequence[str] = (), x: pd.DataFrame | None = None
) -> pd.Series:
    """For each row "qc", "blank" or "".

    A column `qc` may as well say who passed, and "blank" may be an untreated group. So unless a
    column of types says so, a row with an outcome is a sample, and so is a class of the usual size.
    """
    named = _headings(sheet, outcome[:1])
    heading = next(
        iter(named or [own for name in _OF_CLASS for own in _headings(sheet, [name])]), None
    )
    y = pd.Series(None, sheet.index, object) if heading is None else sheet[heading].map(folded)
    marks = words_in(y)
    sizes = y[marks == ""].value_counts()
    for word in ("pool", "blank"):
        is_class = (rows := marks == word).sum() >= max(3, sizes.min() / 2) and len(sizes)
        if is_class and not (word == "blank" and x is not None and _are_low(x, rows.to_numpy())):
            marks[rows] = ""
    if len(sizes) < 1 + bool(named):  # they are what is to be told apart
        marks[:] = ""
    is_free = y.isna() | (marks != "")
    for name in sheet.columns.drop([heading], errors="ignore"):
        if (plain := re.sub(r"[\W_]", "", str(name).casefold())) in ("qc", "blank"):
            is_yes = sheet[name].map(folded).isin(_YES[:3]) & is_free
            marks[is_yes & (y.notna().any() or 2 * is_yes.sum() <= len(sheet))] = plain
        if (is_kind := _OF_KIND.fullmatch(plain)) or plain in _OF_CLASS:
            words = words_in(sheet[name])
            marks = words.where(
                (words != "") & (is_free | ((words != "pool") & bool(is_kind))), marks
            )
    return marks.replace("pool", "qc")


def words_in(cells: pd.Series) -> pd.Series:
    """Without regard to case, spacing or a number at the end."""
    text = (
        cells.astype(object)
        .fillna("")
        .astype(str)
        .str.casefold()
        .str.replace(r"[\W_]|\d+$", "", regex=True)
    )
    found = np.select(
        [text.str.fullmatch(own).to_numpy(bool) for own in _WORDS.values()], list(_WORDS), ""
    )
    return pd.Series(found, cells.index, object)


def _are_low(x: pd.DataFrame, rows: np.ndarray) -> bool:
    blanks, others = (x[own].fillna(0).mean() for own in (rows, ~rows))
    return bool((blanks / others.where(others > 0)).median() < 0.5)


def controls_for_drift(sheet: pd.DataFrame) -> pd.Series:
    """The user has asked for a correction by QC runs, so a column `qc` means those."""
    marks = controls_in(sheet)
    if not _headings(sheet, ["qc"]):
        return marks
    cells = raw_column(sheet, "qc").map(folded).fillna("")
    if len(strange := cells[~cells.isin([*_YES, *_NO])].unique()):
        raise ValueError(f"Column 'qc' must hold yes or no, not {listed(strange)}.")
    return marks.mask(marks == "qc", "").mask(cells.isin(_YES), "qc")


def _headings(sheet: pd.DataFrame, names: Sequence[str]) -> list[str]:
    wanted = {name.casefold() for name in names}
    return [own for own in sheet.columns if str(own).casefold() in wanted]


def without_controls(
    x: pd.DataFrame,
    sheet: pd.DataFrame,
    outcome: Sequence[str],
    controls: bool = True,
    **limits: float,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The samples alone, and the features that are precise in the QC runs and low in the blanks."""
    if not controls or not (marks := controls_in(sheet, outcome, x).to_numpy()).any():
        return x, sheet
    from spectra.core import precision as of_table

    samples, qc, blanks = (x[marks == own] for own in ("", "qc", "blank"))
    said = [f"Set apart {counted(len(qc), 'QC run')} and {counted(len(blanks), 'blank')}."]
    values = samples.to_numpy()
    above = values[values > 0]
    if (
        (values < 0).mean() > 0.01
        or not len(above)
        or above.max() < min(_LARGEST_LOG, 10 * np.median(above))
    ):
        said.append("They judge no feature, as the values look like logs or ratios and not areas.")
    else:
        limits = {"max_cv": of_table.MAX_CV, "min_blank_ratio": of_table.MIN_BLANK_RATIO} | limits
        found = of_table.precision(samples, qc, blanks, **limits)
        of_table.require_kept(found)
        samples = samples.loc[:, (found["filter"] == "").to_numpy()]
        described = unpack(carried_by(x), x.columns).assign(**of_table.describe_precision(found))
        annotate(samples, described.loc[samples.columns])
        said += of_table.filters_in_words(found, **limits)
    said.append("To overrule, give --max-cv, --min-blank-ratio or --no-controls.")
    samples.attrs[DECIDED] = " ".join(said)
    return samples, sheet[marks == ""]
