"""Hazard or odds ratios and calibration slopes, from the outcome's regression on held-out scores.

Over several repeats a figure is their median. Cohorts are strata, each with its own baseline.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jsig.learners.published import NO_INTERCEPT
from jsig.numerics.maximum_likelihood import chi_square_p
from jsig.outcomes.regressions import OnSurvival, Regression

LEVEL = 0.05
PER_SD = "score, per SD"
_MOST_REPEATS, _FEWEST_IN_A_FOLD = 50, 5
# Of the score's spread. A smaller difference from the covariates' own score is rounding.
_NEGLIGIBLE = 1e-3


class Effect(NamedTuple):
    """A coefficient of the outcome's regression on the score. A ratio is given as a ratio.

    Attributes:
        estimate: Infinite if the score separates the outcomes, and NaN if it does not vary.
        interval: Wald's 95% interval, widened after cross-validation as all others are.
        p_value: On a test set, that of the likelihood ratio. After cross-validation, that of
            `validate`'s permutations, or None without them.
    """

    estimate: float
    interval: tuple[float, float]
    p_value: float | None = None


class AddedValue(NamedTuple):
    estimate: float
    interval: tuple[float, float]
    measure: str


class InTheLarge(NamedTuple):
    estimate: float
    interval: tuple[float, float]
    measure: str


class Permuted(NamedTuple):
    """P-values by permutation: of the score, beside any covariates, and of the risk groups."""

    score: float | None = None
    groups: float | None = None


UNDEFINED = Effect(math.nan, (math.nan, math.nan))


class Effects:
    """Of one result, or of the rows `among` that one fit judged."""

    def __init__(self, result: Any, regression: Regression, among: Any = None) -> None:
        self.result, self.regression, self.model = result, regression, regression.model
        counts, tally = result._figures._counts_in, result._tally
        self._counts = (counts if among is None else counts & among)[:_MOST_REPEATS]
        self._score = regression.score[:_MOST_REPEATS]
        # Each patient's outcome shaped the others' scores, unless one fit gave them all.
        self.has_usual_tests = (
            among is not None or result.error_kind == "conditional" or int(tally.folds) == 1
        )
        self._inflation = regression.overcount
        if among is None:
            self._inflation *= counts.sum(axis=1).mean() / float(tally.interval_size)
        self._strata = np.ones((1, counts.shape[1]), bool)
        if result._names.has_cohorts:
            batch = np.asarray(result._rows.batch)
            self._strata = batch == np.unique(batch[self._counts.any(axis=0)])[:, None]

    def _standardized(self, score: np.ndarray, within: Any, least: Any = 0.0) -> np.ndarray:
        """Among the rows of each code of `within`. Where its spread is at most `least`, it is 0."""
        keys = np.broadcast_arrays(np.arange(len(score))[:, None], within)
        tested = pd.Series(score[self._counts]).groupby([own[self._counts] for own in keys])
        mean, spread, found = np.zeros((3, *score.shape))
        mean[self._counts], spread[self._counts] = tested.transform("mean"), tested.transform("std")
        varies = spread > np.maximum(least, 1e-7 * np.abs(mean))
        return np.divide(score - mean, spread, found, where=varies)

    @functools.cached_property
    def _per_sd(self) -> np.ndarray:
        # Fits that use nothing still differ in their intercepts.
        used = getattr(self.result, "_choices", {}).get("features", True)
        return self._standardized(self._score, self._strata.argmax(axis=0)) * bool(
            np.any(used) or self.result._names.covariates
        )

    def _terms(self, columns: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Patients who lack a term are left out."""
        x = np.array(
            [
                np.broadcast_to(own[:_MOST_REPEATS] if own.ndim > 1 else own, self._counts.shape)
                for own in columns
            ],
            float,
        )
        members = (self._counts & ~np.isnan(x).any(axis=0))[:, None] & self._strata
        return x, self.model.telling(members)

    def _fitted(
        self, columns: list[Any], wanted: int = 1, *, is_slope: bool = False
    ) -> list[Effect]:
        """The effects of the first `wanted` columns, beside the rest."""
        x, members = self._terms(columns)
        fit, found = self.model.fit(x, members), []
        for term in range(wanted):
            if not (is_known := ~np.isnan(fit.slopes[:, term])).any():
                found.append(UNDEFINED)
                continue
            with np.errstate(invalid="ignore", over="ignore"):
                slope, variance = (np.median(own[is_known, term]) for own in fit[:2])
                reach = self.model.reach(fit) * np.sqrt(variance * self._inflation)
                ends = slope + np.array([0, -1, 1]) * (
                    reach if np.isfinite(slope) else [0, np.nan, np.nan]
                )
                ends = np.exp(ends) if self.regression.is_ratio and not is_slope else ends
            p_value = None
            if self.has_usual_tests and not is_slope:
                p_value = self.model.p_value(fit, x, members, term, self._inflation)
            found.append(Effect(float(ends[0]), (float(ends[1]), float(ends[2])), p_value))
        return found

    def _with_permuted(self, effect: Effect, p_value: float | None) -> Effect:
        return effect if self.has_usual_tests else effect._replace(p_value=p_value)

    @property
    def has_risks(self) -> bool:
        return self.regression.risk is not None and NO_INTERCEPT not in self.result.notes

    @property
    def adjusters(self) -> dict[str, np.ndarray]:
        """The covariates' columns, by name."""
        names = [column for own in self.result._adjusted_for for column in own.columns]
        return dict(zip(names, np.asarray(self.result._adjusters).T, strict=True)) if names else {}

    @functools.cached_property
    def alone(self) -> Effect:
        (effect,) = self._fitted([self._per_sd])
        return self._with_permuted(effect, None if self.adjusters else self.result._permuted.score)

    @functools.cached_property
    def _beyond_covariates(self) -> np.ndarray:
        """Of a score that holds the covariates, the features' part, in standard deviations."""
        if not (self.adjusters and self.result._names.covariates):
            return self._per_sd
        least = _NEGLIGIBLE * np.std(self._score, axis=1, where=self._counts, keepdims=True)
        within = self._strata.argmax(axis=0)
        if self.result.error_kind == "conditional":
            terms = np.array([*self._strata, *self.adjusters.values()], float).T
            rows = self._counts[0] & ~np.isnan(terms).any(axis=1)
            slopes = np.linalg.lstsq(terms[rows], self._score[0, rows])[0]
            return self._standardized(self._score - terms @ slopes, within, least)
        return self._less(self.result.clinical._effects)

    @property
    def _has_large_folds(self) -> bool:
        tested = self.result._figures._counts_in.sum()
        return bool(tested >= _FEWEST_IN_A_FOLD * int(self.result._tally.folds))

    def _less(self, other: "Effects") -> np.ndarray:
        """The score less that of a smaller model from the same fits, in standard deviations."""
        least = _NEGLIGIBLE * np.std(self._score, axis=1, where=self._counts, keepdims=True)
        tally, within = self.result._tally, self._strata.argmax(axis=0)
        # Folds differ in that model's slopes, and weight the rest less the more their held-out
        # patients speak for it. Both would pass for a score that points the wrong way.
        if self._has_large_folds:
            within = within + len(self._strata) * np.asarray(tally.held_out.fold)[:_MOST_REPEATS]
        return self._standardized(self._score - other._score, within, least)

    def adds_to(self, smaller: "Effects") -> bool:
        """Whether what a smaller model's score lacks of this one tells the outcome beside it."""
        if not self._has_large_folds:  # a fit's intercept then gives its few patients away
            return False
        effect = self._fitted([self._less(smaller), smaller._per_sd])[0]
        return bool(effect.interval[0] > float(self.regression.is_ratio))

    @functools.cached_property
    def adjusted(self) -> Effect | None:
        if not self.adjusters:
            return None
        (effect,) = self._fitted([self._beyond_covariates, *self.adjusters.values()])
        return self._with_permuted(effect, self.result._permuted.score)

    @property
    def adjusted_patients(self) -> int:
        is_known = ~np.isnan(list(self.adjusters.values())).any(axis=0)
        return int((self.result._figures._counts_in.any(axis=0) & is_known).sum())

    def beside(self, other: "Effects") -> Effect:
        """Adjusted for another signature's score, and for any covariates."""
        return self._fitted([self._per_sd, other._per_sd, *self.adjusters.values()])[0]

    @property
    def adds(self) -> bool | None:
        """Whether the score adds to the covariates."""
        if (effect := self.adjusted) is None or not self.adjusted_patients:
            return None
        no_effect = float(self.regression.is_ratio)
        if effect.p_value is None:
            return effect.interval[0] > no_effect
        return effect.p_value <= LEVEL and effect.estimate > no_effect

    @functools.cached_property
    def slope(self) -> Effect:
        return self._fitted([self._score * self._per_sd.any(axis=1, keepdims=True)], is_slope=True)[
            0
        ]

    @functools.cached_property
    def proportional_hazards(self) -> float | None:
        """The p-value of the score's, in the adjusted model if there is one."""
        effect = self.adjusted or self.alone
        if not isinstance(self.regression, OnSurvival) or not np.isfinite(effect.interval[0]):
            return None
        x, members = self._terms([self._beyond_covariates, *self.adjusters.values()])
        statistics = self.regression.drift(x, members)
        known = statistics[np.isfinite(statistics)]
        return chi_square_p(np.median(known)) if len(known) else None

    @functools.cached_property
    def rows(self) -> dict[str, list[Effect]]:
        """For each term, its effect alone and, given covariates, adjusted."""
        groups, adjusters = self.regression.groups, self.adjusters
        alone = [self.alone, *(self._fitted([*groups.values()], len(groups)) if groups else ())]
        if len(groups) == 1 and not adjusters:
            alone[1] = self._with_permuted(alone[1], self.result._permuted.groups)
        names = [PER_SD, *groups]
        if self.adjusted is None:
            return {name: [own] for name, own in zip(names, alone, strict=True)}
        adjusted = [
            self.adjusted,
            *self._fitted([*groups.values(), *adjusters.values()], len(groups)),
        ]
        # A score that holds the covariates leaves their own slopes without a meaning.
        if not self.result._names.covariates:
            names += adjusters
            for own in self.result._adjusted_for:
                alone += self._fitted([adjusters[name] for name in own.columns], len(own.columns))
            adjusted += self._fitted([*adjusters.values(), self._beyond_covariates], len(adjusters))
        return {name: both for name, *both in zip(names, alone, adjusted, strict=True)}

    def table(self) -> pd.DataFrame:
        names = ["estimate", "interval_low", "interval_high", "p_value"]
        names += ["adjusted", "adjusted_low", "adjusted_high", "adjusted_p_value"] * bool(
            self.adjusters
        )
        cells = [
            [cell for own in effects for cell in (own.estimate, *own.interval, own.p_value)]
            for effects in self.rows.values()
        ]
        return pd.DataFrame(cells, pd.Index(list(self.rows), name="term"), names, float)
