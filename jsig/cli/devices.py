"""`jsig devices`."""

import time
import warnings
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from typer import Option

import jsig
from jsig.recipes import recipe_name
from jsig.text.wording import progress

_RECIPES = ["dlda", "pam", "lasso", "svm", "forest"]
# Rounding can tip a tie in tuning, which moves a few calls.
_LEAST_AGREEMENT = 0.97


class _Run(NamedTuple):
    calls: np.ndarray
    first: float
    again: float


def devices(
    learner: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"A recipe. Repeatable. [default: {', '.join(_RECIPES)}]"),
    ] = None,
    patients: Annotated[int, Option(min=30, max=10_000, help="Of the simulated cohort.")] = 100,
    genes: Annotated[int, Option(min=20, max=200_000, help="Of the simulated cohort.")] = 10_000,
    repeats: Annotated[int, Option(min=1, max=1_000, help="Of the ten outer folds.")] = 10,
) -> None:
    """Check that a GPU or TPU gives the CPU's answers, and print how much faster it is."""
    recipes = {own: recipe_name(own) for own in learner or _RECIPES}
    cpu, accelerator = _cpu_and_accelerator()
    cohort, differing = jsig.simulate(patients, genes, planted=20, shift=1.0), []
    print(f"{accelerator.device_kind} against the CPU: {patients:,} patients, {genes:,} genes")
    print("learner             same calls   CPU (s)  device (s)  speed-up  with compiling")
    for name, recipe in recipes.items():
        progress(f"Validating {name} ...")
        plain, quick = (_timed(own, recipe, cohort, repeats) for own in (cpu, accelerator))
        same = (plain.calls == quick.calls).mean()
        differing += [name] * bool(same < _LEAST_AGREEMENT)
        print(
            f"{name:<20}{same:>10.1%}{plain.again:>10.2f}{quick.again:>12.2f}"
            f"{plain.again / quick.again:>9.1f}x{plain.first / quick.first:>15.1f}x",
            flush=True,
        )
    if differing:
        print(f"Under {_LEAST_AGREEMENT:.0%} of calls agree for {', '.join(differing)}.")
        raise typer.Exit(1)
    print("The answers agree.")


def _cpu_and_accelerator() -> tuple[Any, Any]:
    import jax

    if (device := jax.local_devices()[0]).platform == "cpu":
        raise ValueError(
            'JAX finds no GPU or TPU. In the clone of jsig, run pip install ".[cuda]" or ".[tpu]".'
        )
    return jax.local_devices(backend="cpu")[0], device


def _timed(device: Any, recipe: str, cohort: Any, repeats: int) -> _Run:
    import jax

    learner, plan, seconds = jsig.recipe(recipe), jsig.kfold(10, repeats=repeats), []
    with jax.default_device(device), warnings.catch_warnings(action="ignore"):
        for _ in range(2):
            began = time.perf_counter()
            result = jsig.cross_validate(learner, cohort.x, cohort.y, plan)
            seconds.append(time.perf_counter() - began)
    return _Run(result.predictions["predicted"].to_numpy(), *seconds)
