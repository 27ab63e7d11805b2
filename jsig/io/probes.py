"""Made-up samples, saved with their probabilities, by which a loaded signature proves itself.

A checksum shows that the arrays are as they were saved. Only this shows that the code which now
reads them, a later release or a learner of the user's own, still means the same by them.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jsig.io.migrations import Arrays
from jsig.results.signature import Signature
from jsig.verbs.scoring import scores_and_details

# How far each probe strays above the training medians, as a share of each feature's size.
_REACH = np.array([[0.03], [0.1], [0.3]])
_TOLERANCE = 0.02


def probe_arrays(signature: Signature) -> Arrays:
    """There are none for a fit under jit, which remembers nothing of its training values."""
    if signature._training is None:
        return {}
    needed = np.flatnonzero(signature._needed)
    median, size, _ = np.nan_to_num(signature._training.profile.take(needed), nan=1)
    shares = _REACH * np.random.default_rng(0).random((len(_REACH), len(needed)))
    values = (median + size * shares).astype(np.float32)
    return {"probes/values": values} | _answers(signature, values)


def require_same_answers(signature: Signature, arrays: Arrays) -> None:
    if "probes/values" not in arrays:
        return
    names = [name for name in ("probes/calls", "probes/probabilities") if name in arrays]
    answers, slack = _answers(signature, arrays["probes/values"]), _TOLERANCE
    found, saved = (np.hstack([own[name] for name in names]) for own in (answers, arrays))
    if signature._names.outcome.unit_free_metric:  # so the scores have a unit
        slack *= np.abs(np.nan_to_num(saved)).max()
    agree = np.isclose(found, saved, 0, slack, equal_nan=True)
    # Rounding may carry one probe across a tree's threshold.
    if (~agree.all(axis=1)).sum() > 1:
        versions = ", ".join(map(" ".join, signature.training["versions"].items()))
        raise ValueError(
            "it no longer gives the probabilities that it gave when it was saved. Use the code "
            f"that saved it ({versions}, and any learner of your own), in the same precision."
        )


def _answers(signature: Signature, probes: np.ndarray) -> Arrays:
    """Under a decision rule, the scores behind the calls differ from the probabilities."""
    values = np.ones((len(probes), len(signature.features)), jnp.result_type(float))
    values[:, np.asarray(signature._needed)] = probes
    covariates = signature._names.unknown_covariates(len(values), values.dtype)
    scores, *_, plain = scores_and_details(
        signature.learner, signature.params, np.True_, values, covariates
    )
    both = {"probes/calls": scores, "probes/probabilities": plain}
    return {
        n: np.array(jax.nn.softmax(own) if signature.classes else own) for n, own in both.items()
    }
