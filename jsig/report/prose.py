"""The answer in plain words, and the methods paragraph."""

import importlib.metadata
import platform
from typing import Any

import jax
import numpy as np

from jsig.core.plans import Holdout, KFold, LeaveOneBatchOut, LeaveOneOut
from jsig.engine.devices import local_device
from jsig.report.blocks import Block, Text
from jsig.report.findings import Findings
from jsig.results.clinical_summaries import on_adding, verdict
from jsig.results.cross_validation import CrossValidation
from jsig.results.summaries import added_rows, cohort_in_words, figure_in_words
from jsig.text.wording import Decision, counted

_LEVEL = 0.05
_PACKAGES = ("jsig", "jax", "jaxlib", "numpy", "scipy", "pandas", "matplotlib")


def answer(found: Findings) -> list[Block]:
    result = found.result
    blocks: list[Block] = [Text(_lead(found), "lead"), Text(" ".join(_against_chance(found)))]
    if result.adds_to_covariates is not None:
        blocks.append(Text(_added_value(found.reported)))
    if (pooled := found.reported._headline) and pooled.prediction_interval:
        ends = " to ".join(map(result._main.metric.shown, pooled.prediction_interval))
        blocks.append(Text(f"In the next cohort, expect a figure from {ends}."))
    if found.random_signatures is not None:
        blocks.append(Text(found.random_signatures._verdict))
    blocks += [Text(note) for note in result.notes if isinstance(note, Decision)]
    warnings = [note for note in result.notes if not isinstance(note, Decision)]
    if found.confounding is not None and found.confounding.predicts_label:
        warnings.insert(0, found.confounding.verdict)
    if found.by_batch is not None:
        blocks.append(Text(f"With whole batches held out, {figure_in_words(found.by_batch)}."))
    return blocks + [Text(warning, "warning") for warning in dict.fromkeys(warnings)]


def _lead(found: Findings) -> str:
    if (compared := found.comparison) is None:
        where = "On held-out samples" if found.validated else "In this test set"
        gloss = found.reported._main.gloss
        return f"{where}, {figure_in_words(found.reported)}{f': {gloss}' * bool(gloss)}."
    metric = found.result._names.outcome.metric(compared.metric)
    own, corrected, *interval = compared.corrected.loc[metric.name]
    lead = (
        f"Of {len(compared.results)} learners, {compared.best} had the "
        f"{'highest' if metric.higher_is_better else 'lowest'} {metric.label}: "
        f"{metric.shown(own)}. It was picked for that figure"
    )
    if compared.reported is None:
        return f"{lead}, which is therefore optimistic."
    shown = metric.shown(corrected, interval)
    return f"{lead}; allowing for this, the {metric.label} to report is {shown}."


def _added_value(result: Any) -> str:
    told = verdict(result)
    if result.clinical is None:
        return str(told)
    alone, (metric, estimate, interval, change) = added_rows(result)
    told = told or f"{on_adding(result.adds_to_covariates)} to them."
    return (
        f"{told} With {alone.gloss} alone, {figure_in_words(result.clinical)}, and {change} is "
        f"{metric.shown(estimate, interval)}."
    )


def _against_chance(found: Findings) -> list[str]:
    result, test, sentences = found.reported, found.permutation, []
    if (null := result._figures.null_model()) is not None:
        (bar, sentence), (low, high) = null, result.interval
        is_high = result._main.metric.higher_is_better
        side, is_clear = ("above", low > bar) if is_high else ("below", high < bar)
        few = "cohorts are too few or too unlike" if result._headline else "samples are too few"
        sentences += [
            sentence,
            f"The whole interval lies {side} that."
            if is_clear
            else f"The interval does not lie {side} that, so these {few}, or the signal too weak, "
            "to be sure of a gain.",
        ]
        if (pooled := result._headline) is not None:
            sentences.append(
                f"In these very cohorts it is {result._main.metric.shown(*pooled.common)}."
            )
    if test is not None:
        tried = 1 if found.comparison is None else len(found.comparison.results)
        p_value = (test.keeps_covariates and test.effect_p_value) or test.p_value
        adjusted = min(p_value * tried, 1)
        rival = "with the covariates and useless features" if test.keeps_covariates else "chance"
        told = f"{'' if adjusted <= _LEVEL else 'not clearly '}better than {rival}"
        allowance = f", or {adjusted:.3g} allowing for {tried} learners" * (tried > 1)
        sentences.append(
            f"Against {counted(len(test.null), 'permutation')} of the outcomes, the result is "
            f"{told} (p = {p_value:.3g}{allowance})."
        )
        if tried / (len(test.null) + 1) > _LEVEL:
            sentences.append(f"So few permutations cannot reach {_LEVEL}: run more.")
    return sentences


def methods(found: Findings) -> list[Block]:
    result, validated = found.result, found.validated
    composition = result._figures.composition()
    sentences = [
        f"The data were {cohort_in_words(result)}{f' ({composition})' * bool(composition)}."
    ]
    samples = int((np.asarray(result._tally.held_out.fold) >= 0).any(axis=0).sum())
    if samples > result.n_patients:
        sentences.append(f"Samples that share a {result._names.unit} and an outcome were averaged.")
    sentences += [note.done for note in found.reported.notes if isinstance(note, Decision)]
    if validated is None:
        sentences.append(
            "A signature that was fitted beforehand was applied to them unchanged, so the figures "
            "are conditional on that signature."
        )
    else:
        sentences += _resampling(validated)
    sentences += result._figures.methods() + _of_effects(result)
    if result.layers:
        sentences.append(
            "A learner was fitted on each layer, and the outcome regressed on their held-out "
            "scores for each set of layers. A layer's worth is a paired difference among those "
            "who have it."
        )
    if result.clinical is not None:
        sentences.append(
            "Covariates were not penalized, and a missing one was set to its training mean. The "
            "model of the covariates alone was judged on the same samples, and the interval of the "
            "difference is paired."
        )
    blocks: list[Block] = [Text(" ".join(sentences + _further_analyses(found)))]
    if found.comparison is not None:
        learners = found.comparison.results.items()
        blocks += [Text(f"# {name}\n{own.learner!r}", "code") for name, own in learners]
    elif (owner := validated or found.signature) is not None:
        blocks.append(Text(repr(owner.learner), "code"))
    return [*blocks, Text(f"{_seed(validated)} {_versions()}")]


def _of_effects(result: Any) -> list[str]:
    sentences = []
    if (effects := result._effects) is not None:
        strata = ", with each cohort as a stratum" * result._names.has_cohorts
        sentences.append(
            f"Effects and the calibration slope come from {effects.regression.method} on the "
            f"score{strata}, with {effects.regression.intervals}."
        )
        if len(result._figures._counts_in) > 1:
            sentences.append("They are medians over the repeats.")
        if effects.adjusted is not None:
            sentences.append("Adjusted effects leave out those who lack a covariate.")
        if effects.proportional_hazards is not None:
            sentences.append("Proportional hazards were tested after Grambsch and Therneau.")
    if result.pooled is not None:
        sentences.append(
            "Cohorts were pooled by random effects (REML, with Knapp and Hartung's interval), "
            f"on the {result._main.metric.link.name} scale for the {result._main.metric.label}."
        )
    return sentences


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
        unit = result._names.unit if isinstance(plan, LeaveOneOut) else "batch"
        scheme = f"leaving out each {unit} in turn"
    else:
        scheme = f"{counted(fits, 'split')} that the user gave"
    grouped = f", and the samples of a {result._names.unit} stayed together"
    return [
        f"The {result._main.metric.label} of the learner below was estimated by {scheme}.",
        "All its steps, with any selection of features and tuning, were fitted anew on each "
        f"training set{grouped * (result._names.unit != 'sample')}.",
    ]


def _further_analyses(found: Findings) -> list[str]:
    sentences = []
    if (test := found.permutation) is not None:
        sentences.append(
            f"For the permutation test the whole procedure was repeated {len(test.null):,} times, "
            f"with outcomes {test.scheme}; p = (b + 1) / (B + 1), and ties "
            "count against the result."
        )
    if found.comparison is not None:
        one_split = found.validated is not None and len(found.validated.choices) == 1
        paired = "McNemar's exact test" if one_split else "Nadeau and Bengio's corrected t test"
        if found.result._figures.wrong_calls(found.comparison.metric) is None:
            paired = f"a normal test paired by {found.result._names.unit}"
        sentences.append(
            f"Learners shared their splits and were compared by {paired}, with Holm's adjustment."
        )
    if found.bootstrap is not None:
        sentences.append(
            f"Bootstrap estimates (Efron and Tibshirani 1997) used {len(found.bootstrap.splits):,} "
            "stratified draws."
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
        f"{jax.numpy.result_type(float)} on {local_device().platform}."
    )
