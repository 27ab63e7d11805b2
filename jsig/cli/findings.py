"""What `jsig validate` finds out about its learners together, and how it says so."""

import json
from pathlib import Path
from typing import Any

import jsig
from jsig.analyses.comparison import best_by, compare_results
from jsig.cli.appraisal import Appraisal, Request
from jsig.cli.cohort import Loaded, say
from jsig.core.contracts import Learner
from jsig.verbs.experiment import compiled_ahead
from jsig.verbs.inputs.source import is_source


def appraise(
    learners: dict[str, Learner], request: Request, metric: str, nested_pick: bool, as_json: bool
) -> tuple[dict[str, Appraisal], dict[str, Any]]:
    """What is found of each learner and of them all, printed as it comes."""
    cohort, plan = request.cohort, request.plan

    def show(name: str, finding: Any) -> None:
        if not as_json:
            print(f"== {name} ==\n{finding}\n", flush=True)

    appraisals, picking = {}, None
    if nested_pick and len(learners) > 1:
        picking = best_by(learners.values(), getattr(cohort.y, "kind", "classes"), metric)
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
        honest = None if picking is None else request.run(jsig.cross_validate, picking, plan)
        overall["comparison"] = compare_results(results, honest, metric)
    if cohort.batch is not None:
        overall["confounding"] = _confounding(cohort)
    for name, finding in overall.items():
        show(name, finding)
    if as_json:
        summaries = {name: appraisal.to_dict() for name, appraisal in appraisals.items()}
        rest = {name: finding.to_dict() for name, finding in overall.items()}
        if "comparison" in rest:
            rest["winner"] = winner = rest["comparison"].pop("winner")
            own = summaries[winner["name"]]
            # Bonferroni's allowance for the learners that were tried.
            winner["p_value"] = own["p_value"] and min(own["p_value"] * len(results), 1.0)
            winner |= {"clinical": own["clinical"]} if "clinical" in own else {}
        whole = {"learners": summaries, **rest, "plan": repr(plan), "seed": request.seed}
        print(json.dumps(whole, indent=2), flush=True)
    return appraisals, overall


def _confounding(cohort: Loaded) -> jsig.Confounding:
    # A source leaves out the spectra that are unusable.
    y = cohort.y.loc[list(cohort.x.samples)] if is_source(cohort.x) else cohort.y
    return jsig.batch_confounding(y, cohort.batch, groups=cohort.groups)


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
