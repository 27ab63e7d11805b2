"""A cohort whose names would be markup in a page, or a broken formula in a plot."""

import numpy as np
import pandas as pd

from tests import cohorts

MARKUP, FORMULA = "<script>alert(1)</script>", "$x^{$"
CLASSES = ("_<i>well", "$ill^{$")

X, Y = cohorts.named(*cohorts.gaussian(shift=1.0), CLASSES)
X = X.rename(columns={"g0": MARKUP, "g3": FORMULA}).rename("<u>$^{{${}".format)
Y = Y.set_axis(X.index)
BATCH = pd.Series(np.tile([MARKUP, FORMULA], 15), X.index)
