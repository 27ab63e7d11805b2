"""Times, events and clinical columns as people keep them in a sheet."""

import re
from typing import Any

import numpy as np
import pandas as pd

from _plaintext import spelling
from _plaintext.spelling import decimal_mark, doubtful_point, is_number, value_of
from jsig.text.wording import listed, plain

_UNKNOWN = re.compile(
    r"[-?.]*|#?n/?a|nan|null|<na>|unknown|missing|not (available|applicable|reported|evaluated)"
    r"|not known|discrepancy"
)
_FEWEST_GAPS = 3
MINUS, NEGATIVE = ("-", "\N{MINUS SIGN}", "\N{EN DASH}"), "(-)"
_EVENT = re.compile(
    r"1|\+|t|true|y|yes|dead|deceased|died|death|event|relapsed?|recurr(ed|ence)|progress(ed|ion)"
    r"|metastasis"
)
_CENSORED = re.compile(
    r"0|\( \)|f|false|n|no|alive|living|censor(ed)?"  # the second is NEGATIVE, less its dash
    r"|(disease|event|relapse|progression|recurrence) ?free"
    r"|no (event|relapse|recurrence|progression|metastasis)"
)
# In a column with such a heading, 1 and yes may mean either.
_TWO_FACED = re.compile(
    r"(?<![a-z])(is|right)?(cens(or(ed|ing|ship)?)?|cnsr|alive|living|survived)(?![a-z])"
)


def folded(cell: Any) -> str | None:
    """A cell without regard to case, spacing or the spelling of a whole number; None if unknown."""
    if pd.isna(cell):
        return None
    text = " ".join(str(plain(cell)).casefold().replace("_", " ").split())
    if _UNKNOWN.fullmatch(text.strip("[]'")):
        return None
    return re.sub(r"^([+-]?\d+)[.,]0{1,2}$", r"\1", text)


def with_signs_in_words(values: Any) -> Any:
    """A dash means unknown, but not in a column that has a plus too."""
    cells = pd.Series(np.ravel(values), dtype=object).map(lambda cell: str(cell).strip())
    if (
        not cells.str.fullmatch(r"\++|[123]\+|\+/-").any()
        or not (is_minus := cells.isin(MINUS)).any()
    ):
        return values
    spelled = np.where(
        is_minus.to_numpy().reshape(np.shape(values)), NEGATIVE, np.asarray(values, object)
    )
    return (
        pd.Series(spelled, values.index, name=values.name)
        if isinstance(values, pd.Series)
        else spelled
    )


def is_unknown(values: Any) -> np.ndarray:
    """For labels and ids, by the rule that events and covariates follow."""
    codes, distinct = pd.factorize(np.asarray(values, object))
    unknown = [folded(cell) is None for cell in with_signs_in_words(distinct)]
    return np.array([*unknown, True])[codes]


def require_whole_follow_up(time: np.ndarray, event: np.ndarray, names: tuple[str, str]) -> None:
    """Leaving out patients with a gap is fair only if the gap does not tell their fate."""
    kinds = {"censored patients": event == 0, "patients with an event": event == 1}
    lacking = {whom: np.isnan(time[rows]) for whom, rows in kinds.items() if rows.any()}
    for whom, own in lacking.items():
        others = [other.mean() for name, other in lacking.items() if name != whom]
        if own.sum() >= _FEWEST_GAPS and own.mean() >= 0.5 + max(others, default=1) / 2:
            raise ValueError(
                f"{names[0]} is empty for {own.sum():,} of the {len(own):,} {whom}, and leaving "
                "those out would distort survival. Give one column with the time to the event or, "
                "without one, to the last follow-up (at the GDC, days_to_last_follow_up)."
            )
    blank = (np.isnan(event) & ~np.isnan(time)).sum()
    if blank >= max(_FEWEST_GAPS, len(time) / 10) and (event == 1).any() and not (event == 0).any():
        raise ValueError(
            f"{names[1]} is empty for {blank:,} patients who have a time, and marks nobody as "
            "censored. If they had no event, write 0; if nothing is known of them, remove them."
        )


def called(values: Any, otherwise: str) -> str:
    name = getattr(values, "name", None)
    return otherwise if name is None else f"Column {name!r}"


def as_numbers(values: Any, what: str, decimal: str | None = None) -> np.ndarray:
    """Floats, with NaN where unknown. `decimal` settles what the cells themselves cannot."""
    cells, where = np.asarray(values), called(values, what)
    if cells.dtype.kind in "mM":
        raise ValueError(f"{where} holds dates or durations. Give numbers, such as days or months.")
    if cells.dtype.kind not in "biuf":
        texts = ["" if folded(cell) is None else str(cell) for cell in cells.ravel()]
        mark, doubtful = decimal_mark(filter(None, texts))
        if mark is None and doubtful is None:
            doubtful = doubtful_point(filter(None, texts))
        if mark is None and doubtful is not None and decimal is None:
            cell = list(filter(None, texts))[doubtful]
            sign = "comma" if "," in cell else "point"
            raise ValueError(
                f"{where} has {cell!r}, whose {sign} may mark "
                "decimals or thousands. Say which with decimal= (--decimal), or write it plainly."
            )
        numbers = [value_of(text, mark or decimal or ".") if text else np.nan for text in texts]
        if wrong := [text for text, own in zip(texts, numbers, strict=True) if own is None]:
            raise ValueError(
                f"{where} must hold numbers with one decimal mark, but it has "
                f"{listed(dict.fromkeys(wrong))}. Leave an unknown one empty or NA."
            )
        cells = np.reshape(np.array(numbers, float), cells.shape)
    if (np.abs(cells := cells.astype(float)) > 1e15).any():
        raise ValueError(f"{where} has a value that is infinite, or beyond 1e15.")
    return cells


def as_times(values: Any, decimal: str | None = None) -> np.ndarray:
    times = as_numbers(values, "time", decimal)
    if (negative := times < 0).any():
        owners = f", for {listed(values.index[negative])}" if isinstance(values, pd.Series) else ""
        raise ValueError(
            f"{called(values, 'time')} has negative times: {listed(times[negative])}{owners}. A "
            "time runs from the start of follow-up. Correct them, or leave them empty if unknown."
        )
    return times


def as_events(values: Any, event_value: Any = None) -> np.ndarray:
    """1 for an event, 0 for a censored time, NaN where unknown."""
    cells, where = np.asarray(with_signs_in_words(values)), called(values, "event")
    codes, distinct = pd.factorize(cells.ravel())
    spellings = [folded(cell) for cell in distinct]
    known = list(dict.fromkeys(own for own in spellings if own is not None))
    remedy = "Name the value that marks an event with event_value= (--event-value)."
    meaning: dict[str, bool | None]
    if event_value is not None:
        wanted = [folded(own) for own in np.ravel(np.array(event_value, object))]
        meaning = {own: any(name in _parts(own) for name in wanted) for own in known}
        if not any(meaning.values()):
            raise ValueError(f"{where} has no {listed(wanted)}. Its values: {listed(known, 10)}.")
    else:
        meaning = {own: _means_event(own) for own in known}
        if "2" in known and set(known) <= {"1", "2"}:
            raise ValueError(
                f"{where} is coded 1 and 2, and either may be the event: in R's survival it is 2, "
                f"and in many sheets 1. {remedy}"
            )
        if unclear := [own for own in known if meaning[own] is None]:
            raise ValueError(
                f"{where} has {listed(unclear)}, where 0 and 1, true and false, yes and no, or "
                f"dead and alive are understood. {remedy} All others then count as censored."
            )
        is_bare = all(re.fullmatch(r"[01tfyn]|true|false|yes|no", own) for own in known)
        if is_bare and _TWO_FACED.search(str(getattr(values, "name", "")).casefold()):
            raise ValueError(
                f"{where} has {listed(known)}, but by its name it may mark the patients without an "
                f"event. {remedy}"
            )
    table = [np.nan if own is None else float(bool(meaning[own])) for own in spellings]
    return np.array([*table, np.nan])[codes].reshape(cells.shape)


def _parts(cell: str) -> list[str]:
    """cBioPortal writes a code and a word: `1:DECEASED`."""
    return [cell, *(part.strip() for part in cell.split(":", 1))]


def _means_event(cell: str) -> bool | None:
    said = {
        is_event
        for part in _parts(cell.replace("-", " "))
        for is_event, form in [(True, _EVENT), (False, _CENSORED)]
        if form.fullmatch(part) and not cell.startswith("-")
    }
    return said.pop() if len(said) == 1 else None


def is_numeric(values: pd.Series) -> bool:
    """Whether a clinical column is a measurement. A word among many numbers is a mistake in one."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return False
    if values.dtype.kind in "biufmM":
        return True
    distinct = {folded(cell) for cell in values.unique()} - {None}
    numbers = sum(is_number(str(cell)) for cell in distinct)
    return numbers == len(distinct) or numbers > 8


def joined_by_id(values: pd.Series, samples: pd.Index, what: str) -> pd.Series:
    if values.index.equals(samples):
        return values
    for ids, owner in [(samples, "x"), (values.index, what)]:
        if not ids.is_unique:
            raise ValueError(
                f"{what} is joined to the samples by id, but ids are repeated in {owner}: "
                f"{listed(ids[ids.duplicated()].unique())}."
            )
    unmatched = samples.difference(values.index, sort=False)
    if len(unmatched):
        spare = values.index.difference(samples, sort=False)
        instead = f"; it has {listed(spare)} instead" if len(spare) else ""
        raise ValueError(
            f"{what} is joined to the samples by id, and has no entry for {listed(unmatched)}"
            f"{instead}. To match by position, pass an array."
        )
    return values.loc[samples]


def loosely(label: object) -> str:
    """Without regard to case, spacing, a full stop, or the spelling of a whole number."""
    return re.sub(r"^\+?(-?\d+)[.,]0+$", r"\1", spelling.folded(label))


def require_distinct(labels: Any, what: str) -> None:
    spellings = pd.Series(list(labels), dtype=object)
    if len(clashing := spellings[spellings.map(loosely).duplicated(keep=False)]):
        raise ValueError(
            f"{what} has values that differ only in letter case, spacing, a full stop or the "
            f"spelling of a number: {listed(clashing)}. Spell them alike, or further apart."
        )
