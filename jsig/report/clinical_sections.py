"""The sections that a clinical referee turns to."""

from collections.abc import Iterator

from jsig.report import clinical_plots
from jsig.report.blocks import Block, Text, figure, table
from jsig.report.findings import Findings
from jsig.results import clinical_summaries as summaries
from jsig.results.summaries import in_words
from jsig.results.usefulness import FITTED_HERE, decision_curve

_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8)


def effects(found: Findings) -> Iterator[Block]:
    if (own := found.result._effects) is None:
        return
    yield from (table(*each) for each in summaries.effect_tables(found.result).items())
    if rows := clinical_plots.bounded_effects(found.result):
        caption = f"Each {own.regression.label}, with its 95% interval."
        yield figure(caption, clinical_plots.effects, found.result, rows=2 * len(rows) + 1)
    yield from map(Text, summaries.on_effects(found.result))


def usefulness(found: Findings) -> Iterator[Block]:
    if (own := found.result._effects) is None or not own.has_risks:
        return
    prevalence = found.prevalence if found.prevalence != 1 else None
    curve = decision_curve(found.result, prevalence=prevalence)
    caption = "Decision curve. At a threshold of risk, the highest line is the best policy."
    if FITTED_HERE in curve:
        caption += " The covariates were fitted on these very patients, which flatters them."
    if prevalence or found.result._names.classes:
        share = f"{prevalence:g}" if prevalence else "this cohort"
        caption += f" It holds at the prevalence of {share}."
    yield figure(caption, clinical_plots.decision_curve, curve)
    caption = "Net benefit: true positives for each patient, less the false ones at their cost"
    yield table(caption, curve.loc[list(_THRESHOLDS)])


def rivals(found: Findings) -> Iterator[Block]:
    yield from (table(*each) for each in summaries.rival_tables(found.result).items())
    if found.result.against:
        caption, rows = "All signatures on the same patients.", len(found.result.against) + 1
        yield figure(caption, clinical_plots.rivals, found.result, rows=rows)
    if (drawn := found.random_signatures) is not None:
        yield Text(f"{drawn._verdict} {drawn._title}.")
        yield table("Random signatures", in_words(drawn.table).rename_axis("score of a set"))
        yield figure(
            "Random sets, and the signature's own.", clinical_plots.random_signatures, drawn, rows=9
        )


def next_study(found: Findings) -> Iterator[Block]:
    if found.next_study is not None:
        caption = "The next study: what a validation on like patients needs for a 95% CI this wide"
        yield table(caption, found.next_study.table)
