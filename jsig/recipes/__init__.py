"""Ready learners with sound defaults. The first line of each one's docstring describes it."""

import difflib

from jsig.core.contracts import Learner
from jsig.recipes import bayesian, discriminant, ensembles, standard

RECIPES = {**discriminant.RECIPES, **standard.RECIPES, **ensembles.RECIPES, **bayesian.RECIPES}


def recipe(name: str) -> Learner:
    """A learner with whatever scaling, selection and inner tuning its method needs.

    Printing it shows the code that builds it, to copy and change. `jsig learners` lists the
    names. Logs and per-sample scaling depend on the platform, so they are left to you:
    `jsig.chain(jsig.log(), jsig.recipe("pam"))`.
    """
    known = str(name).strip().lower().replace("_", "-")
    if known not in RECIPES:
        close = difflib.get_close_matches(known, RECIPES, n=1)
        guess = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"There is no recipe {name!r}.{guess} The recipes: {', '.join(RECIPES)}.")
    return RECIPES[known]()
