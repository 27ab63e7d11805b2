"""A linear signature as a table from which its score can be worked out by hand."""

from pathlib import Path

import pandas as pd

from jsig.analyses.formula import weights_with_meaning
from jsig.io.sheets import PathLike
from jsig.io.writing import write_table
from jsig.results.signature import Signature


def export_weights(signature: Signature, path: PathLike | None = None) -> pd.DataFrame:
    """The intercept and the gene weights of a linear signature; written to `path`, if given.

    The score is the intercept plus the sum of weight x value. The column `value` names the steps
    that turn a measurement into that value, such as a log; standardizing, selection and
    calibration are already in the weights. With two classes the score is the log odds of the
    positive class. With more, each class has a score, and their softmax is the probabilities.
    For survival it is the risk score, and for a value the prediction. Covariates follow the genes,
    a level counting as 1 or 0. The first cell of `meaning` has the rest of the `formula`, such as
    the baseline survival, so that `from_weights` gives the same predictions.

    A signature that is not linear in such values is refused.
    """
    table = weights_with_meaning(signature)
    if path is not None:
        write_table(table, Path(path), signature._names.digits(8))
    return table
