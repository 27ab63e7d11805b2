"""What is left of the best learner's figures, once having picked it is allowed for.

The pick is repeated on bootstrap draws of the patients, and each is judged on the patients that it
left out (Tsamardinos, Greasidou and Borboudakis 2018). That takes no further fits.
"""

from collections.abc import Sequence

import numpy as np

from jsig.outcomes.measures import Measure, quotient

_DRAWS = 1000


class Picks:
    """`measures` has each learner's, by which to pick."""

    def __init__(self, measures: Sequence[Measure], rng: np.random.Generator) -> None:
        patients = len(measures[0].part)
        times = rng.multinomial(patients, np.full(patients, 1 / patients), _DRAWS).astype(float)
        losses = np.nan_to_num([measure.losses(times) for measure in measures], nan=np.inf)
        self._picked, self._left_out = losses.round(12).argmin(axis=0), (times == 0) * 1.0
        self.best = int(np.argmin(np.nan_to_num([round(m.loss, 12) for m in measures], nan=np.inf)))

    def corrected(self, measures: Sequence[Measure]) -> Measure:
        """Any measure, with the best learner's interval moved to the corrected figure.

        Each patient, or pair, has the mean loss of the learners picked without them, so a learner
        that is always picked keeps exactly its own figure.
        """

        def draws(left_out: np.ndarray) -> np.ndarray:
            return left_out.sum(axis=0) if measures[0].part.ndim == 1 else left_out.T @ left_out

        everyone, part = draws(self._left_out), np.zeros(measures[0].part.shape)
        for position, measure in enumerate(measures):
            share = quotient(draws(self._left_out[self._picked == position]), everyone)
            part += np.nan_to_num(share, nan=1 / len(measures)) * measure.part
        return measures[self.best]._replace(part=part)
