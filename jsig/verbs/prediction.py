"""The verbs that apply a signature to new samples."""

from typing import Any

import pandas as pd

from jsig.results.signature import Signature, require_signature
from jsig.verbs.matching import with_unusable_rows
from jsig.verbs.scoring import score


def predict(
    signature: Signature,
    x: Any,
    *,
    covariates: Any = None,
    id_map: Any = None,
    impute: bool = False,
    any_scale: bool = False,
) -> Any:
    """The class that each sample is called, spelled as in training; or its value or risk score.

    A risk score is a log relative hazard: higher is worse, and 0 is about the training average.

    A DataFrame's features are matched by name, and give a Series. An array's are taken in the
    order of training, and give an array. Values that are on another scale than in training, such as
    logs for raw intensities, are refused. A signature that was trained on scaled cohorts scales
    `x` as one more, unless it comes from `scale_cohorts`.

    Args:
        signature: From `fit` or `load`.
        x: The new samples, as measured: the signature applies its own steps. For a signature
            trained on spectra, a spectrum, a file's path, or a list or dict of them.
        covariates: The clinical columns, if the signature was trained with any.
        id_map: Pairs of the new data's feature ids and the signature's, either way round: a dict,
            a Series or a table of two columns. Ids that map to one feature are averaged.
        impute: Fill in needed features that x lacks, and missing values, rather than refuse. The
            signature's own imputation does it, or else each feature's training median.
        any_scale: Make the calls even if features or covariates seem to be on another scale.
    """
    return score(signature, x, id_map, impute, covariates, any_scale).predictions()


def predict_proba(
    signature: Signature,
    x: Any,
    *,
    times: Any = None,
    covariates: Any = None,
    id_map: Any = None,
    impute: bool = False,
    any_scale: bool = False,
) -> Any:
    """Class probabilities: a row for each sample, a column for each of `signature.classes`.

    For survival, the chance of no event up to each of `times`, by the baseline hazard. The
    other arguments are those of `predict`.
    """
    require_signature(signature, "Prediction")
    if signature.outcome == "continuous":
        raise ValueError("A continuous outcome has no probabilities. Use jsig.predict.")
    if (times is None) == (signature.outcome == "survival"):
        raise ValueError("Give times= for a signature of survival, and for no other.")
    found = score(signature, x, id_map, impute, covariates, any_scale)
    return found.probabilities() if times is None else found.survival(times)


def predict_details(
    signature: Signature,
    x: Any,
    *,
    risk_groups: int = 2,
    covariates: Any = None,
    id_map: Any = None,
    impute: bool = False,
    any_scale: bool = False,
) -> Any:
    """What else the model says of each sample, such as weighted voting's `strength`.

    A DataFrame, with no columns if there is nothing to say; under a trace, a dict of arrays. For
    survival it has the `risk_group`: one of 2, 3 or 4 equal parts of the training scores. For a
    `conformal` learner it has the `set` of classes, and whether the sample is `unknown`.
    """
    return score(signature, x, id_map, impute, covariates, any_scale).detail_table(risk_groups)


def predict_flags(
    signature: Signature,
    x: Any,
    *,
    covariates: Any = None,
    id_map: Any = None,
    impute: bool = False,
    any_scale: bool = False,
) -> pd.Series:
    """Why each sample's prediction should be doubted, in words. Empty text means no reason.

    A sample is flagged if a feature that the signature uses lies far outside its training range,
    if those features are high or low as a whole, if its library has under a fifth of the reads of
    the shallowest in training, or if a value was imputed. All are if the batch is shifted as a
    whole. A spectrum has its quality flags,
    even one that `predict` refuses. The arguments are those of `predict`, which warns
    if one is far off or more are flagged than chance explains.
    """
    found = score(
        signature,
        with_unusable_rows(signature, x),
        id_map,
        impute,
        covariates,
        any_scale,
        warns=False,
    )
    return pd.Series(found.flags(), found.matched.matrix.samples, name="flags")
