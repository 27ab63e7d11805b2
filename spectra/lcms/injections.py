"""The order in which runs were injected, and which of them are pooled quality controls."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from spectra.core.per_sample import per_sample
from spectra.lcms.scans import Runs, name_runs
from spectra.reading.spectrum import listing

MIN_CONTROLS = 3


class Injections:
    """LC-MS runs with their pooled QC injections. Give it wherever runs are expected.

    Each column's drift along the order of injection is then measured in the QC runs, batch by
    batch, and divided out. The QC runs get no rows, and do not shape the register.

    Args:
        runs: samples and QC runs together, as for `spectra.fit`.
        qc: the names of the QC runs, three or more in each batch.
        order: each run's place in its batch: a list, or by name in a dict or a Series.
        batch: each run's batch, likewise. None is one batch.
    """

    def __init__(self, runs: Runs, *, qc: Iterable[str], order: Any, batch: Any = None) -> None:
        self.runs = name_runs(runs)
        names = pd.Index(list(self.runs))
        controls = [qc] if isinstance(qc, str) else [str(name) for name in qc]
        if unknown := [name for name in controls if name not in self.runs]:
            raise ValueError(f"qc names {listing(unknown)}, which are not among the runs")
        self.is_qc = names.isin(controls)
        if self.is_qc.all():
            raise ValueError("all the runs are QC runs, and none is a sample")
        self.order = pd.to_numeric(per_sample(order, names, "order"), "coerce").to_numpy(float)
        if not (is_number := np.isfinite(self.order)).all():
            raise ValueError(f"the order of {listing(names[~is_number])} is not a number")
        batches = per_sample([1] * len(names) if batch is None else batch, names, "batch")
        self.batch = batches.astype(str).to_numpy()
        places = pd.DataFrame({"batch": self.batch, "order": self.order})
        if (shared := places.duplicated(keep=False).to_numpy()).any():
            raise ValueError(f"{listing(names[shared])} share a place in the order of injection")
        self.require_controls(np.flatnonzero(self.is_qc))

    def __repr__(self) -> str:
        return f"Injections({(~self.is_qc).sum()} samples, {self.is_qc.sum()} QC runs)"

    def require_controls(self, usable_qc_rows: np.ndarray) -> None:
        for batch in np.unique(self.batch[~self.is_qc]):
            if (count := (self.batch[usable_qc_rows] == batch).sum()) < MIN_CONTROLS:
                raise ValueError(
                    f"drift correction needs {MIN_CONTROLS} usable QC runs in each batch, and "
                    f"batch {batch} has {count}"
                )
