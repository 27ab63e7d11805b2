"""What each layer is worth, from the same fits as the whole."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jsig.numerics.intervals import NORMAL_975
from jsig.outcomes.figures import Metric, for_json
from jsig.outcomes.measures import gain
from jsig.results.effects import AddedValue, Permuted
from jsig.results.tally import tally
from jsig.text.wording import listed

_MOST_SETS_SHOWN = 3
# In fewer fits, a layer changes the scores of too few patients for the tests to hold.
_LEAST_USE = 0.25


class ByLayers(NamedTuple):
    scores: Any  # (kinds, sets, repeats, rows, scores), with the first two as from `without_layers`
    has: Any  # (layers, rows)
    told: Any  # (fits, 2, layers), from each fit's `Summary`


class LayerWorth(NamedTuple):
    """What a layer is worth, among the patients who have it. Any covariates stay in throughout.

    Attributes:
        alone: The `Performance` from this layer and no other.
        added_value: What is lost without it, in AUC, concordance or RMSE, with a paired interval.
        adds: The verdict: that interval lies above 0, or, which is more often so, the loss is above
            0 and the layer's part of the score predicts the outcome beside the rest. A quarter
            of the fits or more must use it.
        used: The share of the fits that gave it weight beside all the others.
    """

    alone: Any
    added_value: AddedValue
    adds: bool
    used: float


def _result_of(result: Any, which: int, among: Any = True) -> Any:
    """The result from one of the sets of layers."""
    whole, is_test_set = result._tally, result.error_kind == "conditional"
    fold = np.where(among, whole.held_out.fold, -1)

    def counted(scores: Any) -> Any:
        own = tally(np.asarray(scores), fold, result._rows, is_test_set=is_test_set)
        patients = np.asarray(own.held_out.counts).any(axis=0).sum()
        size = patients * whole.interval_size / np.asarray(whole.held_out.counts).any(axis=0).sum()
        return own._replace(patients=patients, interval_size=size, inflation=whole.inflation)

    calls, *plain = map(counted, result._by_layers.scores[:, which])
    blank = dict.fromkeys(
        ("_calibrate", "clinical", "_by_layers", "_adjusters", "_sets", "_components")
    )
    found = dataclasses.replace(
        result,
        _tally=calls,
        _calibrated=next(iter(plain), None),
        _names=dataclasses.replace(result._names, batches=()),
        _permuted=Permuted(),
        _adjusted_for=(),
        notes=(),
        against={},
        **blank,
    )
    try:
        _ = found._horizon and found.horizon
    except ValueError:  # these patients' follow-up does not reach it
        return dataclasses.replace(found, _horizon=None)
    return found


def worth_of_each(result: Any) -> dict[str, LayerWorth]:
    if result._by_layers is None:
        return {}
    found, (_, has, told), metric = {}, result._by_layers, metric_of(result)
    is_tested = (np.asarray(result._tally.held_out.fold) >= 0).any(axis=0)
    for at, (name, _) in enumerate(result._names.layers):
        if (has[at] & is_tested).any():
            whole, alone, without = (
                _result_of(result, own, has[at]) for own in (0, 1 + at, 1 + len(has) + at)
            )
            ours, theirs = (own._figures.measure(metric.name) for own in (whole, without))
            estimate, spread = gain(ours, theirs, whole._figures._inflation)
            interval = estimate - NORMAL_975 * spread, estimate + NORMAL_975 * spread
            adds = interval[0] > 0 or (
                estimate > 0 and whole._effects and whole._effects.adds_to(without._effects)
            )
            used = float((told[:, 0, at] > 0).mean())
            adds = adds and used >= _LEAST_USE
            found[name] = LayerWorth(
                alone, AddedValue(estimate, interval, metric.name), bool(adds), used
            )
    return found


def metric_of(result: Any) -> Metric:
    outcome = result._names.outcome
    # Under leave-one-out, a fit with nothing to go by has an AUC near 0.
    return outcome.metric(
        "brier" if getattr(result, "auc_is_pooled", False) else outcome.order_metric
    )


def from_fewest(result: Any) -> Any:
    return None if result._by_layers is None else _result_of(result, -1)


def fewest(result: Any) -> pd.Series:
    names = [name for name, _ in result._names.layers]
    marks = [] if result._by_layers is None else np.asarray(result._by_layers.told)[:, 1] > 0
    sets = [tuple(name for name, is_in in zip(names, own, strict=True) if is_in) for own in marks]
    return pd.Series(sets, dtype=object).value_counts(normalize=True).rename("share of fits")


def table(result: Any) -> pd.DataFrame:
    metric = metric_of(result)
    rows = {
        name: (
            alone.n_patients,
            (own := alone._figures.row(metric)).estimate,
            *own.interval,
            added.estimate,
            *added.interval,
            adds,
            used,
        )
        for name, (alone, added, adds, used) in result.layers.items()
    }
    columns = ["patients", "alone", "alone_low", "alone_high"]
    columns += ["added_value", "added_value_low", "added_value_high", "adds", "used"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="layer"), columns)


def tables(result: Any) -> dict[str, pd.DataFrame]:
    """By caption, for readers."""
    if not result.layers:
        return {}
    metric, beside = (
        metric_of(result),
        "with the covariates" if result._names.covariates else "alone",
    )

    def shown(estimate: float, interval: Any) -> str:
        return metric.shown(estimate, interval).replace("95% CI ", "")

    rows = {
        name: {
            f"{result._figures._unit}s": alone.n_patients,
            f"{metric.label} {beside}": shown(*alone._figures.row(metric)[1:3]),
            "lost without it": shown(added.estimate, added.interval),
            "adds": "yes" if adds else "not shown",
        }
        | ({"fits that use it": f"{used:.0%}"} if result.error_kind != "conditional" else {})
        for name, (alone, added, adds, used) in result.layers.items()
    }
    frame = pd.DataFrame.from_dict(rows, "index").rename_axis("layer")
    return {"What each layer is worth to those who have it, with 95% CIs": frame}


def on_fewest(result: Any) -> list[str]:
    if not result.layers:
        return []
    shares, main = result.fewest_layers.head(_MOST_SETS_SHOWN), result.from_fewest_layers._main
    is_validated = result.error_kind != "conditional"
    sets = ", ".join(
        (" + ".join(own) or "none") + f" in {share:.0%} of fits" * is_validated
        for own, share in shares.items()
    )
    figure = main.metric.shown(main.estimate, main.interval)
    where = "inside each fold" if is_validated else "in training"
    sentences = [f"The fewest layers that will do, picked {where}: {sets}."]
    if {name for own in result.fewest_layers.index for name in own} <= set(result.layers):
        sentences[0] += f" From those alone, the {main.metric.label} is {figure}."
    if absent := [name for name, _ in result._names.layers if name not in result.layers]:
        sentences.append(f"None of these samples has {listed(absent, 10)}.")
    return sentences


def to_dict(result: Any) -> dict[str, Any]:
    if not result.layers:
        return {}
    each = {
        name: {
            "alone": alone.to_dict() | {"p_value": None},
            "added_value": for_json(added),
            "adds": adds,
            "used": used,
        }
        for name, (alone, added, adds, used) in result.layers.items()
    }
    sets = [{"layers": list(own), "share": share} for own, share in result.fewest_layers.items()]
    return {"layers": each, "fewest_layers": result.from_fewest_layers.to_dict() | {"sets": sets}}
