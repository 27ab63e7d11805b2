"""The answer in plain words, and the methods paragraph."""

import importlib.metadata
import platform

import jax
import numpy as np

from jsig.core.plans import Holdout, KFold, LeaveOneBatchOut, LeaveOneOut
from jsig.report.blocks import Block, Text
from jsig.report.findings import Findings
from jsig.results.performance import CrossValidation, Performance
from jsig.results.summaries import cohort_in_words
from jsig.results.wording import counted

_LEVEL = 0.05
_PACKAGES = ("jsig", "jax", "jaxlib", "numpy", "scipy", "pandas", "matplotlib")


def answer(found: Findings) -> list[Block]:
    result, compared = found.result, found.comparison
    if found.validated is None:
        lead = (
            f"The signature misclassified {round(result.error * result.n_patients)} of "
            f"{counted(result.n_patients, 'patient')} in this test set: an error of "
            f"{error_in_words(result)}."
        )
    elif compared is None:
        lead = (
            f"This learner misclassified {result.error:.0%} of held-out patients. On new patients "
            f"like these, expect an error from {_span(result.interval)} (95% interval)."
        )
    else:
        lead = (
            f"Of {len(compared.results)} learners, {compared.best} had the lowest error: "
            f"{error_in_words(result)}. It was picked for that figure; allowing for this, the "
            f"error to report is {compared.honest_error:.1%}."
        )
    blocks: list[Block] = [Text(lead, "lead"), Text(" ".join(_against_chance(found)))]
    warnings = list(result.notes)
    if found.confounding is not None and found.confounding.predicts_label:
        warnings.insert(0, found.confounding.verdict)
    if found.by_batch is not None:
        held_out = f"With whole batches held out, the error is {error_in_words(found.by_batch)}."
        blocks.append(Text(held_out))
    return blocks + [Text(warning, "warning") for warning in dict.fromkeys(warnings)]


def error_in_words(result: Performance) -> str:
    return f"{result.error:.1%} (95% interval {_span(result.interval)})"


def _span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}"


def _against_chance(found: Findings) -> list[str]:
    result, test = found.result, found.permutation
    standing = (
        "The whole interval lies below that."
        if result.interval[1] < result.majority_error
        else "The interval does not lie below that, so these patients are too few, or the signal "
        "too weak, to be sure of a gain."
    )
    sentences = [f"Always naming the largest class would misclassify {result.majority_error:.0%}."]
    sentences.append(standing)
    if test is not None:
        tried = 1 if found.comparison is None else len(found.comparison.results)
        adjusted = min(test.p_value * tried, 1)
        verdict = "better than chance" if adjusted <= _LEVEL else "not clearly better than chance"
        allowance = f", or {adjusted:.3g} allowing for {tried} learners" * (tried > 1)
        sentences.append(
            f"Against {counted(len(test.null), 'permutation')} of the labels, the result is "
            f"{verdict} (p = {test.p_value:.3g}{allowance})."
        )
        if tried / (len(test.null) + 1) > _LEVEL:
            sentences.append(f"So few permutations cannot reach {_LEVEL}: run more.")
    rates = result.sensitivity, result.specificity
    if result.positive is not None and np.isfinite(np.array(rates, float)).all():
        sentences.append(
            f"Of the patients in class {result.positive}, {rates[0]:.0%} were recognised; of the "
            f"others, {rates[1]:.0%} were cleared."
        )
    return sentences


def methods(found: Findings) -> list[Block]:
    result, validated = found.result, found.validated
    sizes = _class_sizes(result)
    sentences = [f"The data were {cohort_in_words(result)} ({sizes})."]
    if (samples := result._tally.held_out.fold.shape[1]) > result.n_patients:
        sentences.append(
            f"Of the {samples:,} samples, those that share a patient and a label were averaged and "
            "counted once."
        )
    if validated is None:
        sentences.append(
            "A signature that was fitted beforehand was applied to them unchanged, so the error is "
            "conditional on that signature. Intervals for proportions are Wilson's."
        )
    else:
        sentences += _resampling(validated)
    sentences.append(
        "The interval for the AUC is a score interval with the variance of Hanley and McNeil."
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
    pairs = "pooled over folds" if result.auc_is_pooled else "taken within folds"
    return [
        f"The unconditional error of the learner below was estimated by {scheme}.",
        "All its steps, with any selection of features and tuning, were fitted anew on each "
        f"training set{grouped}.",
        "Intervals for proportions are Wilson's with an effective n of "
        f"{float(result._tally.interval_size):g}, as held-out errors are correlated; they aim at "
        "the signature fitted on all patients.",
        f"Pairs of patients for the AUC were {pairs}.",
    ]


def _further_analyses(found: Findings) -> list[str]:
    sentences = []
    if (test := found.permutation) is not None:
        sentences.append(
            f"For the permutation test the whole procedure was repeated {len(test.null):,} times, "
            f"with labels {test.scheme}; p = (b + 1) / (B + 1), and ties count against the result."
        )
    if found.comparison is not None:
        picking = (
            "cross-validating the choice itself"
            if found.comparison.is_nested
            else "bootstrapping the held-out predictions (Tsamardinos et al. 2018)"
        )
        one_split = found.validated is not None and len(found.validated.choices) == 1
        paired = "McNemar's exact test" if one_split else "Nadeau and Bengio's corrected t test"
        sentences.append(
            f"Learners shared their splits and were compared by {paired}, with Holm's adjustment. "
            f"The error of picking the best was found by {picking}."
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
