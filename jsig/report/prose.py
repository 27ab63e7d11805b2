"""The answer in plain words, and the methods paragraph."""

import importlib.metadata
import platform
from typing import Any

import jax
import numpy as np

from jsig.core.plans import Holdout, KFold, LeaveOneBatchOut, LeaveOneOut
from jsig.report.blocks import Block, Text
from jsig.report.findings import Findings
from jsig.results.performance import CrossValidation, Performance
from jsig.results.summaries import cohort_in_words, mean_in_words
from jsig.results.wording import LOWER_IS_BETTER, Decision, counted, measure_in_words

_LEVEL = 0.05
_MEASURES = {
    "classes": (
        "The interval for the AUC is a score interval with the variance of Hanley and McNeil."
    ),
    "survival": "Concordance is Harrell's, over pairs of patients that one fit held out. Uno's "
    "concordance, the AUC and the Brier score weight patients by their chance of being followed. "
    "Risk groups were cut at quantiles of each fit's training scores.",
    "continuous": "R squared is taken against the mean of each fit's training patients, or of a "
    "test set's own.",
}
_PACKAGES = ("jsig", "jax", "jaxlib", "numpy", "scipy", "pandas", "matplotlib")


def answer(found: Findings) -> list[Block]:
    result = found.result
    blocks: list[Block] = [Text(_lead(found), "lead"), Text(" ".join(_against_chance(found)))]
    if result.clinical is not None:
        blocks.append(Text(_added_value(found.reported)))
    blocks += [Text(note) for note in result.notes if isinstance(note, Decision)]
    warnings = [note for note in result.notes if not isinstance(note, Decision)]
    if found.confounding is not None and found.confounding.predicts_label:
        warnings.insert(0, found.confounding.verdict)
    if found.by_batch is not None:
        blocks.append(Text(f"With whole batches held out, {figure_in_words(found.by_batch)}."))
    return blocks + [Text(warning, "warning") for warning in dict.fromkeys(warnings)]


def _lead(found: Findings) -> str:
    result, compared = found.result, found.comparison
    if compared is not None:
        metric, name = compared.metric, measure_in_words(compared.metric)
        own, corrected = compared.corrected.loc[metric].iloc[:2]
        shown = error_in_words(result) if metric == "error" else f"{own:.3g}"
        lead = (
            f"Of {len(compared.results)} learners, {compared.best} had the "
            f"{'lowest' if metric in LOWER_IS_BETTER else 'highest'} {name}: {shown}. It was "
            "picked for that figure"
        )
        if compared.reported is None:
            return f"{lead}, which therefore flatters it."
        honest = error_in_words(compared.reported) if metric == "error" else f"{corrected:.3g}"
        return f"{lead}; allowing for this, the {name} to report is {honest}."
    result = found.reported
    if result.outcome != "classes":
        where = "On held-out patients" if found.validated else "In this test set"
        return f"{where}, {figure_in_words(result)}."
    if found.validated is None:
        return (
            f"The signature misclassified {round(result.error * result.n_patients)} of "
            f"{counted(result.n_patients, 'patient')} in this test set: an error of "
            f"{error_in_words(result)}."
        )
    return (
        f"This learner misclassified {result.error:.0%} of held-out patients. On new patients "
        f"like these, expect an error from {_span(result.interval)} (95% interval)."
    )


def error_in_words(result: Performance) -> str:
    if result.outcome == "classes":
        return f"{result.error:.1%} (95% interval {_span(result.interval)})"
    low, high = result.interval
    return f"{result._main[1]:.3g} (95% interval {low:.3g} to {high:.3g})"


def figure_in_words(result: Performance) -> str:
    return f"the {measure_in_words(result._main[0])} is {error_in_words(result)}"


def _added_value(result: Any) -> str:
    (estimate, (low, high), measure), names = result.added_value, result._names.covariates
    verdict = (
        "The features add to them"
        if low > 0
        else "The features make it worse"
        if high < 0
        else "It is not clear that the features add anything"
    )
    change = f"{'rise' if measure == 'concordance' else 'fall'} in {measure_in_words(measure)}"
    return (
        f"With {', '.join(own.name for own in names)} alone, {figure_in_words(result.clinical)}. "
        f"{verdict}: the {change} is {estimate:.3f} (95% interval {low:.3f} to {high:.3f})."
    )


def _span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}"


def _against_chance(found: Findings) -> list[str]:
    result, test = found.reported, found.permutation
    if result.outcome == "classes":
        side, is_clear = "below", result.interval[1] < result.majority_error
        bar = f"Always naming the largest class would misclassify {result.majority_error:.0%}."
    elif result.outcome == "survival":
        side, is_clear = "above", result.interval[0] > 0.5
        bar = "That is how often, of two patients, the higher score failed first. Chance is 0.5."
    else:
        side, is_clear = "below", result.interval[1] < result.baseline_rmse
        bar = (
            f"R squared is {result.r2:.2f}: {mean_in_words(result)} has an RMSE of "
            f"{result.baseline_rmse:.3g}."
        )
    sentences = [
        bar,
        f"The whole interval lies {side} that."
        if is_clear
        else f"The interval does not lie {side} that, so these patients are too few, or the signal "
        "too weak, to be sure of a gain.",
    ]
    if test is not None:
        tried = 1 if found.comparison is None else len(found.comparison.results)
        adjusted = min(test.p_value * tried, 1)
        rival = "with the covariates and useless features" if test.keeps_covariates else "chance"
        verdict = f"{'' if adjusted <= _LEVEL else 'not clearly '}better than {rival}"
        allowance = f", or {adjusted:.3g} allowing for {tried} learners" * (tried > 1)
        sentences.append(
            f"Against {counted(len(test.null), 'permutation')} of the {_noun(result)}s, the "
            "result is "
            f"{verdict} (p = {test.p_value:.3g}{allowance})."
        )
        if tried / (len(test.null) + 1) > _LEVEL:
            sentences.append(f"So few permutations cannot reach {_LEVEL}: run more.")
    if result.outcome != "classes":
        return sentences
    rates = result.sensitivity, result.specificity
    if result.positive is not None and np.isfinite(np.array(rates, float)).all():
        sentences.append(
            f"Of the patients in class {result.positive}, {rates[0]:.0%} were recognised; of the "
            f"others, {rates[1]:.0%} were cleared."
        )
    return sentences


def _noun(result: Performance) -> str:
    return "label" if result.outcome == "classes" else "outcome"


def methods(found: Findings) -> list[Block]:
    result, validated = found.result, found.validated
    sizes = f" ({_class_sizes(result)})" if result.outcome == "classes" else ""
    if result.outcome == "survival":
        sizes = f" ({counted(result.n_events, 'event')})"
    sentences = [f"The data were {cohort_in_words(result)}{sizes}."]
    samples = int((np.asarray(result._tally.held_out.fold) >= 0).any(axis=0).sum())
    if samples > result.n_patients:
        sentences.append(
            f"Of the {samples:,} samples, those that share a patient and their "
            f"{_noun(result)} were "
            "averaged and counted once."
        )
    sentences += [note.done for note in found.reported.notes if isinstance(note, Decision)]
    if validated is None:
        sentences.append(
            "A signature that was fitted beforehand was applied to them unchanged, so the figures "
            "are conditional on that signature. Intervals for proportions are Wilson's."
        )
    else:
        sentences += _resampling(validated)
    sentences.append(_MEASURES[result.outcome])
    if result.clinical is not None:
        sentences.append(
            "Covariates were not penalized, and a missing one was set to its training mean. The "
            "model of the covariates alone was judged on the same patients, and the "
            "interval of the "
            "difference is paired by patient."
        )
    blocks: list[Block] = [Text(" ".join(sentences + _further_analyses(found)))]
    if found.comparison is not None:
        learners = found.comparison.results.items()
        blocks += [Text(f"# {name}\n{own.learner!r}", "code") for name, own in learners]
    elif (owner := validated or found.signature) is not None:
        blocks.append(Text(repr(owner.learner), "code"))
    return [*blocks, Text(f"{_seed(validated)} {_versions()}")]


def _class_sizes(result: Performance) -> str:
    held = result._tally.held_out
    tested = np.asarray(held.y[0])[np.any(held.counts, axis=0)]
    sizes = np.bincount(tested, minlength=len(result.classes))
    listing = ", ".join(f"{label}: {n}" for label, n in zip(result.classes, sizes, strict=True))
    return listing if len(tested) == result.n_patients else f"of whom were tested {listing}"


def _resampling(result: CrossValidation) -> list[str]:
    plan, fits = result.plan, len(result.choices)
    if isinstance(plan, KFold):
        scheme = (
            f"stratified {fits // plan.repeats}-fold cross-validation "
            f"({counted(plan.repeats, 'repeat')})"
        )
    elif isinstance(plan, Holdout):
        scheme = f"holding out {plan.test_fraction:.0%} of each class ({counted(fits, 'repeat')})"
    elif isinstance(plan, LeaveOneOut | LeaveOneBatchOut):
        scheme = (
            f"leaving out each {'patient' if isinstance(plan, LeaveOneOut) else 'batch'} in turn"
        )
    else:
        scheme = f"{counted(fits, 'split')} that the user gave"
    grouped = ", and the samples of a patient stayed together" * (result._groups is not None)
    pairs = "pooled over folds" if getattr(result, "auc_is_pooled", False) else "taken within folds"
    intervals = (
        "for proportions are Wilson's with an effective n of "
        f"{float(result._tally.interval_size):g}"
        if result.outcome == "classes"
        else f"take {float(result._tally.inflation):.2g} times the variance between patients"
    )
    return [
        f"The unconditional {measure_in_words(result._main[0])} of the learner below was "
        f"estimated by {scheme}.",
        "All its steps, with any selection of features and tuning, were fitted anew on each "
        f"training set{grouped}.",
        f"Intervals {intervals}, as held-out errors are correlated; they aim at the signature "
        "fitted on all patients.",
        *[f"Pairs of patients for the AUC were {pairs}."] * (result.outcome == "classes"),
    ]


def _further_analyses(found: Findings) -> list[str]:
    sentences = []
    if (test := found.permutation) is not None:
        sentences.append(
            f"For the permutation test the whole procedure was repeated {len(test.null):,} times, "
            f"with {_noun(found.result)}s {test.scheme}; p = (b + 1) / (B + 1), and ties "
            "count against the result."
        )
    if found.comparison is not None:
        one_split = found.validated is not None and len(found.validated.choices) == 1
        paired = "McNemar's exact test" if one_split else "Nadeau and Bengio's corrected t test"
        paired = paired if found.comparison.metric == "error" else "a normal test paired by patient"
        sentences.append(
            f"Learners shared their splits and were compared by {paired}, with Holm's adjustment."
        )
    if found.bootstrap is not None:
        sentences.append(
            f"Bootstrap estimates (Efron and Tibshirani 1997) used {len(found.bootstrap.splits):,} "
            "stratified draws of patients."
        )
    if found.confounding is not None:
        sentences.append("Batch and label were tested for association by a permuted chi-square.")
    return sentences


def _seed(result: CrossValidation | None) -> str:
    if result is None:
        return "Seed: none, as applying a signature draws nothing at random."
    *high, low = np.asarray(result._key).tolist()
    return f"Random key: {[*high, low]}." if any(high) else f"Seed: {low}."


def _versions() -> str:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in _PACKAGES)
    return (
        f"Versions: {versions}, Python {platform.python_version()}; "
        f"{jax.numpy.result_type(float)} on {jax.default_backend()}."
    )
