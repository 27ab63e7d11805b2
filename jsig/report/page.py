"""One HTML page that opens offline."""

import importlib.resources
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from _plaintext.files import write_whole
from jsig.analyses.bates import BatesInterval
from jsig.analyses.bootstrap import Bootstrap
from jsig.analyses.comparison import Comparison
from jsig.analyses.disjoint import DisjointSignatures
from jsig.analyses.panels import Panel
from jsig.analyses.permutation import PermutationTest
from jsig.analyses.random_splits import RandomSplitStudy
from jsig.io.writing import require_fit_for_page, require_writable
from jsig.report import prose
from jsig.report.blocks import Section
from jsig.report.findings import Findings
from jsig.report.sections import SECTIONS
from jsig.results.performance import CrossValidation, Performance
from jsig.results.signature import Signature
from jsig.verbs.confounding import Confounding


def write_report(
    result: Performance | Comparison | Panel,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    signature: Signature | None = None,
    x: Any = None,
    y: Any = None,
    groups: Any = None,
    permutation: PermutationTest | Mapping[str, PermutationTest] | None = None,
    bootstrap: Bootstrap | None = None,
    bates: BatesInterval | None = None,
    confounding: Confounding | None = None,
    by_batch: CrossValidation | None = None,
    validation_curve: pd.DataFrame | None = None,
    learning_curve: pd.DataFrame | RandomSplitStudy | None = None,
    disjoint: DisjointSignatures | None = None,
) -> None:
    """Write a self-contained page: the answer in plain words, plots, tables and methods.

    It holds no script and fetches nothing. It fits nothing of its own: each further argument
    is a finished result, and adds its part to the page. With a comparison, they should be those
    of its best learner.

    Args:
        result: From `cross_validate`, `evaluate`, `compare` or `panel`.
        path: The file to write. It is replaced only once the page is complete.
        title: The page's heading.
        signature: The signature that was tested, or the learner's fit on all patients.
        x: The samples, for a heat map and the `feature_table` of the signature.
        y: Their outcome.
        groups: Their patients, if some have several samples.
        permutation: From `permutation_test`; for a comparison, perhaps a dict by learner.
        bootstrap: From `bootstrap_error`.
        bates: From `bates_interval`.
        confounding: From `batch_confounding`.
        by_batch: From `cross_validate` with the plan `leave_one_batch_out`.
        validation_curve: From `validation_curve`.
        learning_curve: From `learning_curve` or `random_split_study`.
        disjoint: From `disjoint_signatures`.
    """
    panel = result if isinstance(result, Panel) else None
    if isinstance(result, Panel):
        signature, result = result.signature(), result.results[result.size]
    if not isinstance(result, Performance | Comparison):
        raise TypeError(
            "write_report takes a result of cross_validate, evaluate or compare, and then the "
            f"path, but it was given a {type(result).__name__}."
        )
    if (x is None) != (y is None) or (x is not None and signature is None):
        raise TypeError("The heat map takes signature=, x= and y= together.")
    require_writable([Path(path)], [])
    require_fit_for_page(Path(path))
    comparison, p_values = None, None
    if isinstance(result, Comparison):
        comparison, result = result, result.results[result.best]
    if isinstance(permutation, Mapping):
        if comparison is None:
            raise TypeError("A dict of permutation tests goes with a comparison. Pass one test.")
        p_values = {name: test.p_value for name, test in permutation.items()}
        permutation = permutation.get(comparison.best)
    found = Findings(
        result=result,
        comparison=comparison,
        signature=signature,
        x=x,
        y=y,
        groups=groups,
        permutation=permutation,
        p_values=p_values,
        bootstrap=bootstrap,
        bates=bates,
        confounding=confounding,
        by_batch=by_batch,
        validation_curve=validation_curve,
        learning_curve=learning_curve,
        disjoint=disjoint,
        panel=panel,
    )
    default = "A signature on a test set" if found.validated is None else "Validation report"
    write_whole(Path(path), _html(title or default, found).encode(errors="replace"))


def _html(title: str, found: Findings) -> str:
    import jinja2

    sections = [
        Section("The answer", prose.answer(found)),
        *(Section(name, list(blocks(found))) for name, blocks in SECTIONS.items()),
        Section("Methods", prose.methods(found)),
    ]
    source = importlib.resources.files(__package__).joinpath("page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(title=title, sections=[one for one in sections if one.blocks])
