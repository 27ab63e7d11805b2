"""Weights as papers print them, and as `formula` and `export_weights` do."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from _plaintext.spelling import cleaned
from jsig.io.delimited import normalized
from jsig.io.formats.excel import EXTENSIONS
from jsig.io.sheets import read_cells
from jsig.io.text import extension, read_lines
from jsig.text.clinical_columns import as_numbers
from jsig.text.limits import require_size
from jsig.text.wording import listed

_NUMBER = r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)"
_SCORE = re.compile(rf"\s*score(?:\((.*)\))? = {_NUMBER}\s*")
_TERM = re.compile(rf"\s*([-+]) {_NUMBER} \* \[(.*)\]\s*")
_INTERCEPTS = ("(intercept)", "intercept", "constant", "(constant)")
# Headings, without their case, spaces and signs.
_NAMES = re.compile(r"(feature|gene|genesymbol|symbol|genename|term|variable|probe|protein|id)s?")
_NO_CLASS = "coef|coefficient|value|factor|score|estimate"
_WEIGHTS = (
    rf"weights?({_NO_CLASS})?(\(.*\))?",
    r"(cox|regression|lasso)?(coef|coeff|coefficient)s?(\(.*\))?|beta|β|(log|ln)\(?(hr|or)\)?",
    r"estimate|b|s\d|lambdamin|lambda1se",
)
_RATIO = r"(a|adj|adjusted)?(hr|or|hazardratio|oddsratio)"
_RATIOS = rf"{_RATIO}|exp\((coef|b)\)", rf"{_RATIO}[(\[]\d*%?(ci|confidenceinterval)[)\]]"
_UNHEADED = "x|[01]"  # as R and pandas head a lone column
# After a number: an interval, a standard error or a p-value, but no power of ten.
_ASIDE = r"[(\[](?:95 ?% ?CI|SE|[Pp])?[-+:=<\s]*\d*[.,·]\d(?:[-+\d\s.,;·\u2013]|to)*[)\]]"


@dataclasses.dataclass
class Printed:
    """Whatever was not told stays None or empty."""

    weights: pd.DataFrame  # a column for each score, under its class if it names one
    intercepts: np.ndarray | None = None
    covariates: list[str] = dataclasses.field(default_factory=list)  # among the weights' terms
    scaling: str | None = None
    outcome: str | None = None
    positive: str | None = None
    negative: str | None = None
    cut_offs: dict[int, list[float]] = dataclasses.field(default_factory=dict)  # by the groups
    survival: dict[float, float] = dataclasses.field(default_factory=dict)
    reference_score: float = 0.0
    follow_up: float | None = None
    unknown: dict[str, float] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)

    def read_meaning(self, text: str) -> None:
        """The sentences of `formula`."""
        if "A rule makes the call" in text:
            raise ValueError("Costs make this signature's calls, and its weights do not hold them.")
        kinds = {
            "relative hazard": "survival",
            "is the predicted value": "continuous",
            "whose probability": "classes",
            "highest score wins": "classes",
        }
        self.outcome = next((kind for words, kind in kinds.items() if words in text), None)
        if found := re.search(
            rf"Above {_NUMBER} (?:the call is (.+), whose prob|is the high)", text
        ):
            self.cut_offs[2], self.positive = [float(found[1])], found[2]
        if found := re.search(
            r"Otherwise the call is (.+?)\.(?= An unknown|\s*$)", text, re.MULTILINE
        ):
            self.negative = found[1]
        for groups, cuts in re.findall(r"cut-offs of (\d) risk groups are ([-+\de., ]+\d)", text):
            self.cut_offs[int(groups)] = list(map(float, cuts.split(",")))
        if found := re.search(rf"exp\(score - \({_NUMBER}\)\)", text):
            self.reference_score = float(found[1])
        if found := re.search(rf"steps up to time {_NUMBER}", text):
            self.follow_up = float(found[1])
        steps = re.findall(rf"S0\({_NUMBER}\) = {_NUMBER}", text)
        self.survival = {float(time): float(chance) for time, chance in steps}
        means = re.findall(rf"An unknown \[(.+?)\] counts as {_NUMBER}", text)
        self.unknown = {term: float(mean) for term, mean in means}

    def read_row(self, name: str, values: np.ndarray) -> bool:
        """Whether it is one of those that are no term."""
        words = " ".join(name.casefold().split())
        if words in _INTERCEPTS:
            if self.intercepts is not None:
                raise ValueError("The weights have two intercepts.")
            self.intercepts = values
        elif re.fullmatch(r"\(?cut[- ]?off( value)?\)?", words):
            self.cut_offs[2] = [values[0]]
        elif words == "(reference score)":
            self.reference_score = values[0]
        elif found := re.fullmatch(r"\((?:baseline )?survival at (\d[\d.,]*)\)", words):
            self.survival[as_numbers([found[1]], name)[0]] = values[0]
        elif found := re.fullmatch(r"(?i)\(unknown (.+)\)", name):
            self.unknown[found[1]] = values[0]
        elif re.fullmatch(r"\([^()]*\)|(baseline )?survival at .*", words):
            raise ValueError(
                f"The row {name!r} is not understood. Beside the terms there may be (intercept), "
                "(cut-off), (survival at TIME), (reference score) and (unknown COVARIATE)."
            )
        else:
            return False
        return True


def read_printed(given: Any, decimal: str | None = None) -> Printed:
    if isinstance(given, str) and "\n" in given:
        return _of_formula(given.splitlines())
    if isinstance(given, Mapping | pd.Series):
        given = pd.DataFrame(list(given.items()), columns=["feature", "weight"])
    if isinstance(given, pd.DataFrame):
        is_indexed = not pd.api.types.is_integer_dtype(given.index) or given.index.name
        return _of_table(given.reset_index() if is_indexed else given, decimal)
    if extension(path := Path(given)) not in EXTENSIONS:
        lines = read_lines(path)
        if any(map(_SCORE.fullmatch, lines)):
            return _of_formula(lines)
    cells = read_cells(path)
    first, *rest = cells.columns
    if (
        len(rest) == 1 and first != "column 1" and re.match(r"[-+]? ?[.,]?\d", cleaned(rest[0]))
    ):  # no header
        cells = pd.DataFrame(
            [list(cells.columns), *cells.to_numpy()], columns=["feature", "weight"]
        )
    return _of_table(cells, decimal)


def _of_formula(lines: list[str]) -> Printed:
    scores: dict[Any, dict[str, float]] = {}
    intercepts, terms = [], dict[str, float]()
    for line in lines:
        if found := _SCORE.fullmatch(line):
            intercepts.append(float(found[2]))
            terms = scores.setdefault(found[1], {})
        elif scores and (found := _TERM.fullmatch(line)):
            terms[found[3]] = float(found[1] + found[2])
    if not scores or len(scores) != len(intercepts):
        raise ValueError("The text must hold one formula, as `jsig show` prints it.")
    text = "\n".join(lines)
    printed = Printed(pd.DataFrame(scores), np.array(intercepts))
    printed.read_meaning(text)
    if printed.outcome is None:
        raise ValueError("The formula is cut short: it does not say what its score means.")
    if found := re.search(r"Each \[feature\] is taken (?:after (.*)|as measured)\.", text):
        printed.scaling = found[1] or ""
    named = re.findall(r"\[(.+)\] is a covariate", text)
    printed.covariates = [own for own in printed.weights.index if own in (*printed.unknown, *named)]
    return printed


def _of_table(table: pd.DataFrame, decimal: str | None) -> Printed:
    require_size(1, len(table))
    table = table.set_axis([str(own).strip() for own in table.columns], axis=1)
    known = {normalized(own): own for own in table.columns[::-1]}
    headed = (own for own in table.columns if _NAMES.fullmatch(normalized(own)))
    counting = [str(number) for number in range(1, len(table) + 1)]
    candidates = (
        own for own in (*headed, *table.columns) if table[own].astype(str).tolist() != counting
    )
    named = next(candidates, table.columns[0])
    columns, are_ratios = _weight_columns([own for own in table.columns if own != named])
    # A spreadsheet's guard against formulas is no part of a name.
    names = table[named].map(
        lambda own: re.sub(r"^'(?=[-+=@])", "", own.strip()) if isinstance(own, str) else own
    )
    cells = table[list(columns)].map(lambda own: _bare(own) if isinstance(own, str) else own)
    values = np.column_stack([as_numbers(cells[own], own, decimal) for own in cells])
    if (is_blank := np.isnan(values).any(axis=1) | names.isna() | (names == "")).any():
        raise ValueError(f"Every row needs a name and a weight, unlike {listed(names[is_blank])}.")

    printed = Printed(pd.DataFrame())
    if "meaning" in known:
        printed.read_meaning(" ".join(table[known["meaning"]].dropna().astype(str)))
    rows = zip(names, values, strict=True)
    is_term = np.array([not printed.read_row(str(name), own) for name, own in rows], bool)
    printed.weights = pd.DataFrame(values[is_term], names[is_term].tolist(), list(columns.values()))
    if are_ratios:
        if (values[is_term] <= 0).any() or printed.intercepts is not None:
            raise ValueError(
                "Ratios lie above 0 and have no intercept. Head coefficients `weight`."
            )
        printed.weights = printed.weights.apply(np.log)
        printed.notes.append(
            f"The column {next(iter(columns))!r} holds ratios, so the weights are their logs."
        )
    if "value" in known and known["value"] not in columns:
        told = table[known["value"]][is_term].fillna("").astype(str).str.strip()
        is_covariate = (told.str.casefold() == "covariate").to_numpy()
        printed.covariates = printed.weights.index[is_covariate].tolist()
        if len(ways := set(told[~is_covariate]) - {""}) > 1:
            raise ValueError(f"All features must be scaled alike, not by {listed(sorted(ways))}.")
        printed.scaling = next((own.replace("as measured", "") for own in ways), None)
    return printed


def _bare(cell: str) -> str:
    """A number without what journals set around it: its interval, stars, and a raised point."""
    if (cell := cleaned(cell)) == ".":
        return "0"  # glmnet's
    found = re.fullmatch(rf"([-+]?)\s*([\d.,·]+(?:[eE][-+]?\d+)?)\**\s*(?:{_ASIDE})?\**", cell)
    return found[1] + found[2].replace("·", ".") if found else cell


def _weight_columns(headings: list[str]) -> tuple[dict[str, Any], bool]:
    """For each column of weights, the class that it names; and whether they are ratios."""
    of_class = re.compile("weight ([^(].*)", re.IGNORECASE)
    named = {own: found[1] for own in headings if (found := of_class.fullmatch(own))}
    is_no_class = re.fullmatch(_NO_CLASS, " ".join(named.values()), re.IGNORECASE)
    if named and not is_no_class and "weight" not in map(normalized, headings):
        return named, False
    for form in (*_WEIGHTS, *_RATIOS, _UNHEADED):
        if found_ones := [own for own in headings if re.fullmatch(form, normalized(own))]:
            if len(found_ones) > 1:
                raise ValueError(f"The weights may be {listed(found_ones)}. Head one `weight`.")
            return {found_ones[0]: None}, form in _RATIOS
    raise ValueError(
        f"Head the coefficients `weight`, or their ratios `HR` or `OR`. Beside the names, the "
        f"table has {listed(headings, 12)}."
    )
