"""The form that most recipes have."""

from jsig.combinators.chain import Chain
from jsig.combinators.tune import Tune
from jsig.core.component import Grid
from jsig.core.contracts import Learner, Step
from jsig.core.plans import KFold
from jsig.steps.selection.filters import TopK


def filtered(
    sizes: tuple[int, ...],
    *rest: Step | Learner,
    score: str = "f",
    folds: int = 10,
    criterion: str = "auto",
) -> Learner:
    """`rest` on the best genes, with their number tuned along with any grid in it."""
    return Tune(Chain(TopK(score, k=Grid(sizes)), *rest), KFold(folds), criterion=criterion)
