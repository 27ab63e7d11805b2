"""What `jsig validate` finds out about its learners together, and how it says so."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import jsig
from jsig.analyses.comparison import compare_results, winner_of
from jsig.cli.appraisal import Appraisal, Request
from jsig.cli.cohort import Loaded, say
from jsig.core.contracts import Learner
from jsig.verbs.experiment import Experiment, compiled_ahead
from jsig.verbs.inputs.source import is_source


def appraise(
    learners: dict[str, Learner], request: Request, metric: str, nested_pick: bool, as_json: bool
) -> tuple[dict[str, Appraisal], dict[str, Any]]:
    """What is found of each learner and of them all, printed as it comes."""
    cohort, plan = request.cohort, request.plan

    def show(name: str, finding: Any) -> None:
        if not as_json:
            print(f"== {name} ==\n{finding}\n", flush=True)

    def experiment(name: str) -> Experiment:
        say(f"Picking inside the folds: {name} ...")
        given = learners[name], cohort.x_for(learners[name]), cohort.y, request.seed
        return Experiment.checked("validate", *given, **request.given)

    appraisals = {}
    turns = compiled_ahead(
        learners.values(), cohort.x, cohort.y, plan, request.seed, **request.given
    )
    for name, learner in zip(learners, turns, strict=True):
        say(f"Validating {name} ...")
        appraisals[name] = Appraisal.of(learner, request)
        show(name, appraisals[name])
    results = {name: appraisal.result for name, appraisal in appraisals.items()}
    overall: dict[str, Any] = {}
    if len(results) > 1:
        winner = winner_of(results, metric, experiment if nested_pick else None)
        overall["comparison"] = compare_results(results, winner)
    if cohort.batch is not None:
        overall["confounding"] = _confounding(cohort)
    for name, finding in overall.items():
        show(name, finding)
    if as_json:
        summaries = {name: appraisal.to_dict() for name, appraisal in appraisals.items()}
        rest = {name: finding.to_dict() for name, finding in overall.items()}
        if "comparison" in rest:
            rest["winner"] = told = rest["comparison"].pop("winner")
            own = summaries[told["name"]]
            # Bonferroni's allowance for the learners that were tried.
            told["p_value"] = own["p_value"] and min(own["p_value"] * len(results), 1.0)
            if "clinical" in told:
                told["clinical"]["p_value"] = own["clinical"]["p_value"]
        whole = {"learners": summaries, **rest, "plan": repr(plan), "seed": request.seed}
        print(json.dumps(whole, indent=2), flush=True)
    return appraisals, overall


def _confounding(cohort: Loaded) -> jsig.Confounding:
    # A source leaves out the spectra that are unusable.
    y = cohort.y.loc[list(cohort.x.samples)] if is_source(cohort.x) else cohort.y
    found = jsig.batch_confounding(y, cohort.batch, groups=cohort.groups)
    return dataclasses.replace(found, is_held_out=True)


def best_of(appraisals: dict[str, Appraisal], overall: dict[str, Any]) -> Appraisal:
    compared = overall.get("comparison")
    return appraisals[compared.best if compared else next(iter(appraisals))]


def write_page(
    path: Path,
    data: list[Path],
    appraisals: dict[str, Appraisal],
    overall: dict[str, Any],
    curves: bool,
) -> None:
    compared, best = overall.get("comparison"), best_of(appraisals, overall)
    tests = {name: own.permutation for name, own in appraisals.items() if own.permutation}
    jsig.write_report(
        compared or best.result,
        path,
        title=f"Validation of {', '.join(appraisals) if len(appraisals) < 4 else 'learners'} "
        f"on {', '.join(own.name for own in data)}",
        permutation=tests if compared else best.permutation,
        confounding=overall.get("confounding"),
        **best.for_report(curves),
    )
