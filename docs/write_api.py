"""Write docs/api.md from the docstrings: python docs/write_api.py"""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import Any

import jsig
import jsig.core
import jsig.outcomes
import jsig.sklearn
import spectra

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = "# API reference\n\nWritten from the docstrings by `python docs/write_api.py`."
# Each of jsig's own names goes under the first heading that has a prefix of its module.
HEADINGS = {
    "Files": ("jsig.io.", "jsig.verbs.cohort"),
    "Fitting and predicting": (
        "jsig.verbs.fit",
        "jsig.workflows.train",
        "jsig.verbs.pred",
        "jsig.results.signature",
    ),
    "Plans": ("jsig.core.plans", "jsig.verbs.inputs.splits"),
    "Building learners": ("jsig.core.", "jsig.combinators.", "jsig.learners.ker", "jsig.recipes"),
    "Preprocessing": ("jsig.steps.preprocessing.",),
    "Selection": ("jsig.steps.selection.",),
    "Classifiers": ("jsig.learners.",),
    "Validation and its results": ("jsig.",),
}
CLASSES_THAT_USERS_CALL = (
    "Classifier",
    "Cohort",
    "Regressor",
    "SurvivalEstimator",
    "Transformer",
    "Metric",
    "Problem",
    "Range",
    "Settings",
    "Spectrum",
    "TrainingSet",
    "Injections",
    "RunSettings",
)
BUILT_IN = jsig.outcomes.Classes, jsig.outcomes.Survival, jsig.outcomes.Continuous
MODULES = {
    "Plots": jsig.plot,
    "Contracts": jsig.core,
    "Outcomes": jsig.outcomes,
    "scikit-learn": jsig.sklearn,
    "Spectra": spectra,
}


def markdown(docstring: str) -> str:
    """Sections such as `Args:` become lists, and doctests become blocks."""
    blocks = []
    for block in docstring.split("\n\n"):
        if block.startswith(">>>"):
            block = f"```pycon\n{block}\n```"
        elif section := re.fullmatch(r"(?s)(\w+):\n {4}(.*)", block):
            items = [" ".join(item.split()) for item in re.split(r"\n {4}(?=\S)", section[2])]
            named = [re.sub(r"^([\w*]+):", r"- `\1`:", item) for item in items]
            block = f"{section[1]}:\n\n" + "\n".join(named)
        blocks.append(block)
    return "\n\n".join(blocks)


def parameters(function: Any) -> str:
    whole = inspect.signature(function)
    bare = [
        own.replace(annotation=own.empty) for own in whole.parameters.values() if own.name != "self"
    ]
    code = " ".join(str(inspect.Signature(bare)).split())
    return code.replace(repr(dataclasses.MISSING), "...")


def members(kind: type) -> str:
    lines = []
    # A result shows its outcome's figures as its own.
    has_figures = kind is jsig.Performance
    figures = [own.figures.__mro__ for own in BUILT_IN if has_figures]
    inherited = [base for base in kind.__mro__[1:] if base.__name__ in ("Tabular", "_Predictor")]
    owners = [kind, *inherited, *(base for bases in figures for base in reversed(bases[:-2]))]
    for name, member in (item for owner in owners for item in vars(owner).items()):
        is_method = inspect.isfunction(member)
        is_property = isinstance(member, property) or hasattr(member, "attrname")
        is_replaced = getattr(kind, name, member) is not member and is_method
        if (is_method or is_property) and member.__doc__ and name[0] != "_" and not is_replaced:
            text = " ".join(member.__doc__.split())
            lines.append(f"- `.{name}{parameters(member) if is_method else ''}`: {text}")
    return "Members:\n\n" + "\n".join(lines) if lines else ""


def entry(module: Any, name: str) -> str:
    """Constructors and functions show their parameters; results show their members."""
    found, title = getattr(module, name), f"{module.__name__}.{name}"
    is_called = name.islower() or name in CLASSES_THAT_USERS_CALL
    parts = [
        f"### {title}",
        f"`{name}{parameters(found)}`" if is_called else "",
        markdown(inspect.getdoc(found) or ""),
        "" if name.islower() else members(found),
    ]
    return "\n\n".join(filter(None, parts))


def page() -> str:
    sections: dict[str, list[str]] = {heading: [] for heading in HEADINGS}
    for name in sorted(set(jsig.__all__) - {"plot"}, key=lambda name: (name[0].isupper(), name)):
        home = getattr(jsig, name).__module__
        heading = next(h for h, prefixes in HEADINGS.items() if home.startswith(prefixes))
        sections[heading].append(entry(jsig, name))
    for heading, module in MODULES.items():
        sections[heading] = [entry(module, name) for name in module.__all__]
    contents = "\n".join(f"- [{h}](#{h.lower().replace(' ', '-')})" for h in sections)
    body = [part for h, entries in sections.items() for part in (f"## {h}", *entries)]
    return "\n\n".join([INTRODUCTION, contents, *body]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
