"""Learners and flags that suit the outcome, checked before any file is read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jsig
from jsig.cli.steps import step_builder
from jsig.recipes import RECIPES, recipe_name
from jsig.results.wording import IN_WORDS
from jsig.verbs.inputs.serving import serves, unserved

if TYPE_CHECKING:
    from jsig.core import Learner, Step

_OWN_FLAGS = {
    "classes": (
        "positive",
        "prevalence",
        "specificity",
        "coverage",
        "calibrate",
        "bootstrap",
        "bates",
    ),
    "survival": ("horizon",),
}


def recipes_for(outcome: str, names: Sequence[str] | None) -> dict[str, str]:
    """Each recipe's name, under the user's spelling of it."""
    if names and "all" in names:
        return {name: name for name in RECIPES if serves(name, outcome)}
    recipes = {
        own: recipe_name(own) for own in names or ["pam" if outcome == "classes" else "lasso"]
    }
    if unable := [name for name in recipes.values() if not serves(name, outcome)]:
        raise unserved(unable[0], outcome)
    return recipes


def require_flags_of(outcome: str, flags: dict[str, Any]) -> None:
    for name in flags.get("step") or []:
        step_builder(name)
    for kind, names in _OWN_FLAGS.items():
        if kind != outcome and (given := [name for name in names if flags.get(name)]):
            raise ValueError(f"--{given[0]} is for {IN_WORDS[kind]}, not {IN_WORDS[outcome]}.")


def behind(steps: Sequence[Step], learner: Learner, flags: dict[str, Any]) -> Learner:
    """The recipe with all that the flags put before it and around it."""
    whole = jsig.chain(*steps, learner) if steps else learner
    if flags["calibrate"] and not isinstance(learner, jsig.calibrate):
        whole = jsig.calibrate(whole, keep_labels=True)
    if flags["specificity"]:
        whole = jsig.at_specificity(whole, flags["specificity"])
    return jsig.conformal(whole, flags["coverage"]) if flags["coverage"] else whole
