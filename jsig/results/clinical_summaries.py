"""Effects, calibration, pooled cohorts and rival signatures: in words, and for JSON."""

from typing import Any

import numpy as np
import pandas as pd

from jsig.numerics.pooling import FEWEST_TO_PREDICT, Pooled
from jsig.outcomes import known_metrics
from jsig.outcomes.figures import Metric, Row, for_json, with_nones
from jsig.results.effects import LEVEL, PER_SD, Effect
from jsig.results.usefulness import decision_curve
from jsig.text.wording import counted

_SLOPE = Metric("calibration_slope", "calibration slope", digits=".2f")
_THRESHOLDS_IN_JSON = np.arange(1, 20) / 20


def _number(value: float, ends: Any) -> str:
    """With the decimals that it takes to tell the ends of its interval apart."""
    decimals = int(np.clip(1.5 - np.log10(max(ends[1] - ends[0], 1e-9)), 2, 8))
    return f"{value:.{decimals}f}" if 10 ** (1 - decimals) <= abs(value) < 1e5 else f"{value:.2g}"


def span(ends: Any) -> str:
    return f"{_number(ends[0], ends)} to {_number(ends[1], ends)}"


def in_a_cell(effect: Any) -> str:
    if np.isnan(effect.estimate):
        return "undefined"
    if np.isnan(effect.interval[0]):
        return "unbounded"
    return f"{_number(effect.estimate, effect.interval)} ({span(effect.interval)})"


def p_in_a_cell(p_value: float | None) -> str:
    return "-" if p_value is None else f"{p_value:.2g}" if p_value > 1e-16 else "<1e-16"


def p_in_words(p_value: float) -> str:
    return f"p = {p_in_a_cell(p_value)}".replace("= <", "< ")


def effect_tables(result: Any) -> dict[str, pd.DataFrame]:
    """By caption."""
    if (effects := result._effects) is None:
        return {}
    label, rows = effects.regression.label, effects.rows
    has_p = any(own.p_value is not None for both in rows.values() for own in both)
    headings = [own for name in (label, "adjusted") for own in (name, "p")[: 1 + has_p]]
    cells = [
        [cell for own in both for cell in (in_a_cell(own), p_in_a_cell(own.p_value))[: 1 + has_p]]
        for both in rows.values()
    ]
    test = effects.regression.test if effects.has_usual_tests else "permutation"
    caption = "Effects with 95% CIs" + ", within cohorts" * result._names.has_cohorts
    caption += f"; p by {test}" if has_p else "; p takes permutations"
    return {caption: pd.DataFrame(cells, list(rows), headings[: len(cells[0])])}


def calibration_rows(result: Any) -> list[Row]:
    if (effects := result._effects) is None:
        return []
    slope, rows = effects.slope, []
    if np.isfinite(slope.estimate):
        rows.append(
            Row(
                _SLOPE,
                slope.estimate,
                slope.interval,
                "1 is right; below 1, scores are too extreme",
            )
        )
    if (found := effects.regression.in_the_large()) and np.isfinite(found[2]):
        label, gloss, estimate, interval = found
        digits = ".2f" if effects.regression.is_ratio else "#.3g"
        rows.append(Row(Metric("", label, digits=digits), estimate, interval, gloss))
    return rows


def on_adding(adds: bool) -> str:
    return "The features add" if adds else "It is not clear that the features add anything"


def verdict(result: Any) -> str | None:
    """On whether the score adds to the covariates."""
    if (effects := result._effects) is None or (effect := effects.adjusted) is None:
        return None
    names = ", ".join(own.name for own in result._adjusted_for)
    if not effects.adjusted_patients:
        return f"Nobody here has all of {names}, so this cohort cannot tell what adds to them."
    figure = f"the adjusted {effects.regression.label} is {in_a_cell(effect)}"
    figure += " for one SD of their own part of the score" * bool(result._names.covariates)
    if np.isnan(effect.estimate):
        figure = "the score tells nothing that those do not"
    test = "" if effect.p_value is None else f", {p_in_words(effect.p_value)}"
    size, whole = effects.adjusted_patients, int(result._figures._counts_in.any(axis=0).sum())
    among = f", among the {counted(size, result._figures._unit)} with all of them known"
    advice = " Permutations give a sharper test." * (
        not effects.adds and not effects.has_usual_tests and not test
    )
    said = f"{on_adding(effects.adds)} to {names}"
    if effects.has_usual_tests and effect.interval[1] < float(effects.regression.is_ratio):
        said = f"Beside {names}, the score points the wrong way"
    return f"{said}: {figure}{test}{among * (size < whole)}.{advice}"


def on_effects(result: Any) -> list[str]:
    """Sentences under the table."""
    if (effects := result._effects) is None:
        return []
    sentences = list(filter(None, [verdict(result)]))
    if any(in_a_cell(own) == "unbounded" for both in effects.rows.values() for own in both):
        sentences.append("A ratio is unbounded where its term separates the outcomes.")
    if (p_value := effects.proportional_hazards) is not None:
        told = "The score's hazard ratio changes with time, so it is a mean over the follow-up"
        told = told if p_value <= LEVEL else "Nothing speaks against proportional hazards"
        sentences.append(f"{told} ({p_in_words(p_value)}).")
    return sentences


def pooled_tables(result: Any) -> dict[str, pd.DataFrame]:
    """Each cohort's figures with their 95% intervals, and what they come to together."""
    if (pooled := result.pooled) is None:
        return {}
    metric, each = result._main.metric, {name: own._main for name, own in result._parts.items()}

    def ends(interval: Any) -> str:
        return " to ".join(f"{own:{metric.digits}}" for own in interval)

    def column(
        parts: Any, whole: Pooled | None, cell: Any = in_a_cell, both: Any = span
    ) -> list[str]:
        if whole is None:
            return [*map(cell, parts.values()), *"----"]
        ahead = whole.prediction_interval and both(whole.prediction_interval)
        ahead = ahead or f"takes {FEWEST_TO_PREDICT} cohorts"
        return [
            *map(cell, parts.values()),
            cell(whole.common),
            cell(whole),
            ahead,
            f"{whole.i2:.0%}",
        ]

    def figure(own: Any) -> str:
        return metric.shown(own.estimate, own.interval).replace("95% CI ", "")

    columns = {metric.label: column(each, pooled, figure, ends)}
    for key, parts in result._cohort_effects.items():
        label = key.replace("_", " ")
        columns[label + " per SD" * (key != "calibration_slope")] = column(*parts)
    names = [*map(str, each), "these cohorts", "pooled", "next cohort", "I squared"]
    table = pd.DataFrame(columns, names)
    caption = "Pooled, allowing for how cohorts differ. I squared is their spread beyond chance"
    return {caption: table if result._names.has_cohorts else table.iloc[-4:]}


def rival_tables(result: Any) -> dict[str, pd.DataFrame]:
    if not result.against:
        return {}
    rows, metrics = {}, known_metrics()
    for (name, key), row in result.differences.iterrows():
        metric, rival = metrics[key], result.against[name]
        ends = row["interval_low"], row["interval_high"]
        rows[f"{name}: {metric.label}"] = {
            "this": metric.shown(getattr(result, key)),
            "other": metric.shown(getattr(rival, key)),
            "difference": metric.shown(row["difference"], ends).replace("95% CI ", ""),
            "p": p_in_a_cell(row["p_value"]),
        } | ({"Holm's p": p_in_a_cell(row["p_holm"])} if len(result.against) > 1 else {})
    tables = {"Against other signatures, paired by patient": pd.DataFrame(rows).T} if rows else {}
    if result._effects is not None:
        cells = {
            name: [
                cell for own in both.values() for cell in (in_a_cell(own), p_in_a_cell(own.p_value))
            ]
            for name, both in _mutual(result).items()
        }
        caption = (
            f"What each score adds to the other: the adjusted {result._effects.regression.label}"
        )
        tables[f"{caption} per SD"] = pd.DataFrame(cells, ["this", "p", "other", "p"]).T
    return tables


def _mutual(result: Any) -> dict[str, dict[str, Effect]]:
    own = result._effects
    return {
        name: {"this": own.beside(rival._effects), "other": rival._effects.beside(own)}
        for name, rival in result.against.items()
    }


def to_dict(result: Any) -> dict[str, Any]:
    told: dict[str, Any] = {}
    if (effects := result._effects) is not None:
        told[effects.regression.name] = for_json(effects.alone)
        if effects.adjusted is not None:
            names = [own.name for own in result._adjusted_for]
            more = {"covariates": names, "n_patients": effects.adjusted_patients}
            told["adjusted"] = for_json(effects.adjusted) | more
        told["effects"] = with_nones(effects.table().drop(PER_SD)).to_dict("index")
        if effects.proportional_hazards is not None:
            told["proportional_hazards_p_value"] = effects.proportional_hazards
        told["calibration_slope"] = for_json(effects.slope)
        del told["calibration_slope"]["p_value"]
        told["calibration_in_the_large"] = for_json(result.calibration_in_the_large)
        if effects.has_risks:
            curve = decision_curve(result, _THRESHOLDS_IN_JSON).reset_index()
            told["decision_curve"] = with_nones(curve).to_dict("list")
    if result.adds_to_covariates is not None:
        told["adds_to_covariates"] = result.adds_to_covariates
    if result.pooled is not None:
        others = {key: whole for key, (_, whole) in result._cohort_effects.items()}
        told["pooled"] = for_json(result.pooled._asdict() | others)
    if result.against:
        told["against"] = {name: for_json(own) for name, own in _against(result).items()}
    return told


def _against(result: Any) -> dict[str, Any]:
    found = {name: dict[str, Any]() for name in result.against}
    for (name, key), row in result.differences.iterrows():
        ends = [row.pop("interval_low"), row.pop("interval_high")]
        found[name][key] = row.to_dict() | {"interval": ends}
    for name, both in _mutual(result).items() if result._effects else ():
        found[name]["adjusted_for_each_other"] = both
    return found
