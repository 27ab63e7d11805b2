"""`jsig train` and `jsig show`."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jsig
from jsig.cli import options
from jsig.cli.cohort import load, say
from jsig.cli.new_samples import SavedSignature
from jsig.cli.steps import behind, step_builder, steps_from
from jsig.io.writing import require_writable, write_table
from jsig.recipes import recipe_name
from jsig.results.wording import counted


def train(
    data: options.Data,
    learner: Annotated[str, Option(metavar="NAME", help="See `jsig learners`.")],
    out: Annotated[Path, Option(metavar="FILE", help="The signature file to write.")],
    samples: options.Samples = None,
    label: options.Label = "label",
    group: options.Group = None,
    batch: options.Batch = None,
    positive: options.Positive = None,
    step: options.Steps = None,
    floor: options.Floor = None,
    ceiling: options.Ceiling = None,
    log: options.Log = False,
    validate: Annotated[
        bool, Option("--validate", help="Cross-validate first, and record the result in the file.")
    ] = False,
    folds: Annotated[int, Option(min=2, help="Outer folds, for --validate.")] = 10,
    repeats: Annotated[int, Option(min=1, help="How often those are drawn.")] = 10,
    seed: options.Seed = 0,
    features: options.Features = None,
    annotation: options.Annotations = None,
    part: options.Part = None,
    codes: options.Codes = None,
    samples_in: options.SamplesIn = None,
    decimal: options.Decimal = None,
) -> None:
    """Fit a learner on all samples, and save the signature."""
    require_writable([out], [data, samples, features])
    known = recipe_name(learner)
    for name in step or []:
        step_builder(name)
    reading: dict[str, Any] = {"features": features, "part": part, "codes": codes}
    cohort = load(data, samples, label, group, batch, samples_in, decimal, annotation, **reading)
    whole = behind(cohort.imputing(steps_from(step or [], floor, ceiling, log)), jsig.recipe(known))
    given: dict[str, Any] = {"groups": cohort.groups, "batch": cohort.batch, "positive": positive}
    results = []
    if validate:
        say(f"Validating {learner} ...")
        plan = jsig.kfold(folds, repeats=repeats)
        results = [jsig.cross_validate(whole, cohort.x, cohort.y, plan, key=seed, **given)]
        print(results[0], end="\n\n")
    say(f"Training {learner} ...")
    signature = jsig.fit(whole, cohort.x, cohort.y, key=seed, **given)
    origin = {"recipe": learner, "data": data.name, "label": label, "seed": seed}
    signature = dataclasses.replace(signature, _history=json.dumps({"origin": origin}))
    jsig.save(signature, out, validation=results)
    print(signature)
    say(f"Wrote {out}. A new sample needs {counted(len(signature.needed_features), 'feature')}.")


def show(
    file: options.SignatureFile,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Write a linear signature's genes and weights.")
    ] = None,
    needed: Annotated[
        Path | None, Option(metavar="FILE", help="Write the features that a new sample needs.")
    ] = None,
) -> None:
    """Describe a saved signature: its chain, its genes, and how it was trained and validated."""
    require_writable([weights, needed], [file])
    signature = SavedSignature(file).signature
    if weights is not None:
        jsig.export_weights(signature, weights)
    if needed is not None:
        listed = signature.needed_features
        is_weighted = listed.isin(signature.weights.index)
        write_table(listed.to_frame().assign(weighted=is_weighted)[["weighted"]], needed)
    print(signature, "", *_history(signature), sep="\n")


def _history(signature: "jsig.Signature") -> list[str]:
    def spelled(value: Any) -> str:
        is_dict = isinstance(value, dict)
        return ", ".join(f"{key} {own}" for key, own in value.items()) if is_dict else str(value)

    lines = [f"{name}: {spelled(value)}" for name, value in signature.training.items()]
    lines.append(f"needs: {counted(len(signature.needed_features), 'feature')}")
    for result in signature.validations:
        low, high = result["interval"]
        lines.append(
            f"{result['kind']}: error {result['error']:.3f} (95% interval {low:.3f} to {high:.3f}) "
            f"on {counted(result['n_patients'], 'patient')} {result.get('plan', '')}".strip()
        )
    return lines if signature.validations else [*lines, "No validation is recorded in the file."]
