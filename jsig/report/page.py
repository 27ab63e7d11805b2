"""One HTML page that opens offline."""

import importlib.resources
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from _plaintext.files import write_whole
from jsig.analyses.comparison import Comparison
from jsig.analyses.panels import Panel
from jsig.analyses.validation import Validation
from jsig.io.writing import require_outputs
from jsig.report import prose
from jsig.report.blocks import Section
from jsig.report.files import files_of, write_files
from jsig.report.findings import Findings
from jsig.report.sections import SECTIONS
from jsig.results.performance import Performance
from jsig.verbs.cohort import cohort_of


def write_report(
    result: Validation | Performance | Comparison | Panel,
    path: str | os.PathLike[str] | None = None,
    *,
    figures: str | os.PathLike[str] | None = None,
    title: str | None = None,
    x: Any = None,
    y: Any = None,
    groups: Any = None,
    **parts: Any,
) -> None:
    """Write a self-contained page: the answer in plain words, plots, tables and methods.

    It holds no script and fetches nothing. A `Validation` brings all its parts along. For other
    results, each further argument is a finished result, and adds its part to the page. With a
    comparison, they should be those of its best learner.

    Args:
        result: From `validate`, `cross_validate`, `evaluate`, `compare` or `panel`.
        path: The file to write. It is replaced only once the page is complete.
        figures: A folder for each of its figures as SVG and PDF, and each table as TSV.
        title: The page's heading.
        signature: The signature that was tested, or the learner's fit on all patients.
        x: A `Cohort`, or with `y` and `groups` the samples, for a heat map and the `feature_table`
            of the signature.
        permutation: From `permutation_test`; for a comparison, perhaps a dict by learner.
        bootstrap: From `bootstrap_error`.
        bates: From `bates_interval`.
        confounding: From `batch_confounding`.
        by_batch: From `cross_validate` with the plan `leave_one_batch_out`.
        validation_curve: From `validation_curve`.
        learning_curve: From `learning_curve` or `random_split_study`.
        disjoint: From `disjoint_signatures`.
        random_signatures: From `random_signatures`.
    """
    page, folder = (None if own is None else Path(own) for own in (path, figures))
    if page is None and folder is None:
        raise TypeError("write_report needs a path, or a folder as figures=.")
    require_outputs([], report=page, figures=folder)
    if isinstance(result, Validation):
        x, parts = result._design.cohort, _parts_of(result) | parts
        title = title or _title_of(result)
        result = result.comparison or result.results[result.best]
    if isinstance(result, Panel):
        parts |= {"panel": result, "signature": result.signature()}
        result = result.results[result.size]
    if isinstance(result, Comparison):
        parts["comparison"], result = result, result.results[result.best]
    if not isinstance(result, Performance):
        raise TypeError(
            "write_report takes a result of cross_validate, evaluate or compare, and then the "
            f"path, but it was given a {type(result).__name__}."
        )
    cohort = None if x is None and y is None else cohort_of(x, y, groups=groups)
    if cohort and any(own is None for own in (cohort.x, cohort.y, parts.get("signature"))):
        raise TypeError("The heat map takes signature=, x= and y= together.")
    if isinstance(tests := parts.get("permutation"), Mapping):
        if "comparison" not in parts:
            raise TypeError("A dict of permutation tests goes with a comparison. Pass one test.")
        parts["p_values"] = {name: test.p_value for name, test in tests.items()}
        parts["permutation"] = tests.get(parts["comparison"].best)
    found = Findings(result, cohort, **parts)
    default = "A signature on a test set" if found.validated is None else "Validation report"
    sections = [
        Section("The answer", prose.answer(found)),
        *(Section(name, list(blocks(found))) for name, blocks in SECTIONS.items()),
        Section("Methods", prose.methods(found)),
    ]
    files = files_of(sections) if folder else {}
    if page is not None:
        write_whole(page, _html(title or default, sections).encode(errors="replace"))
    if folder is not None:
        write_files(files, folder)


def _parts_of(validation: Validation) -> dict[str, Any]:
    learners, best = validation.learners.items(), validation.learners[validation.best]
    tests = {name: own.permutation for name, own in learners if own.permutation}
    parts = {
        name: getattr(best, name)
        for name in ("bates", "bootstrap", "by_batch", "next_study", "prevalence")
    }
    parts["permutation"] = tests if validation.comparison else best.permutation
    parts |= {"signature": validation.signature, "confounding": validation.confounding}
    return parts | validation._curves()


def _title_of(validation: Validation) -> str:
    names, data = validation.learners, validation._design.cohort.origin.get("data")
    title = f"Validation of {', '.join(names) if len(names) < 4 else 'learners'}"
    return title + f" on {data}" * bool(data)


def _html(title: str, sections: list[Section]) -> str:
    import jinja2

    source = importlib.resources.files(__package__).joinpath("page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(title=title, sections=[one for one in sections if one.blocks])
