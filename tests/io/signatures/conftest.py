import numpy as np
import pytest

import jsig
from tests import cohorts


@pytest.fixture(scope="session")
def raw():
    """Intensities in the thousands, and labels."""
    x, y = cohorts.named(*cohorts.gaussian())
    return np.exp2(x + np.linspace(7, 13, x.shape[1])), y


@pytest.fixture(scope="session")
def learner():
    return jsig.chain(jsig.log(), jsig.standardize(), cohorts.nested_dlda())


@pytest.fixture(scope="session")
def signature(learner, raw):
    return jsig.fit(learner, *raw, key=3)
