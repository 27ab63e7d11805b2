"""All that was learned from the training runs."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from spectra.lcms.compounds import RELATIONS
from spectra.lcms.detection import PEAK
from spectra.lcms.scans import Runs, column_name, named_ion
from spectra.lcms.settings import RunSettings

KIND = "lcms"
FORMAT_VERSION = 1

# `main` is the position of the ion that is measured for this one's compound.
ION = np.dtype(
    [*PEAK.descr, ("wander", "f8"), ("frequency", "f8"), ("main", "i4"), ("relation", "i1")]
)


@dataclass(frozen=True, eq=False, repr=False)
class RunMap:
    """Turns any LC-MS run into the same columns. Made by `spectra.fit`, without labels.

    Attributes:
        register: every ion, as a record array; `ions` is easier to read.
        landmarks: the peaks to which runs are aligned.
        jitter: the seconds by which a training run's landmarks typically missed, once aligned.
        typical_peaks: the median number of peaks in a training run.
        qc_level: each column's area in the pooled QC runs; empty if there were none.
        settings: the choices that it was fitted with.
    """

    register: np.ndarray
    landmarks: np.ndarray
    jitter: float
    typical_peaks: float
    qc_level: np.ndarray
    settings: RunSettings

    def __repr__(self) -> str:
        return (
            f"RunMap({len(self.measured)} columns from {len(self.register)} ions, "
            f"{len(self.landmarks)} landmarks{', drift corrected' * bool(len(self.qc_level))})"
        )

    @property
    def measured(self) -> np.ndarray:
        """The positions in `register` of the ions that have a column."""
        return np.flatnonzero(self.register["relation"] == 0)

    @property
    def columns(self) -> pd.Index:
        """The labels of the features: m/z, polarity and seconds, as in `138.0548+@372.5`."""
        return pd.Index(names_of(self.register[self.measured]), name="feature")

    @property
    def ions(self) -> pd.DataFrame:
        """Every registered ion, with the `column` of its compound and its `relation` to that.

        `wander` is how many seconds it strays from its neighbours' drift, if it does.
        """
        names = pd.Index(names_of(self.register), name="ion")
        table = pd.DataFrame(self.register, names)
        table["column"] = names[table.pop("main")]
        table["relation"] = np.array(RELATIONS)[table.pop("relation")]
        return table

    def columns_like(self, names: Sequence[str]) -> np.ndarray:
        """For each column of a map of the same study, the position of that ion here, or -1."""
        own, found = self.register[self.measured], np.full(len(names), -1)
        for at, name in enumerate(names):
            mz, polarity, time = named_ion(name)
            is_near = np.abs(own["mz"] - mz) <= 2e-6 * self.settings.ppm * mz + 1e-4
            apart = np.abs(own["time"] - time)
            is_near &= (own["polarity"] == polarity) & (apart <= own["width"] + 3 * self.jitter)
            found[at] = np.where(is_near, apart, np.inf).argmin() if is_near.any() else -1
        return found

    def transform(self, runs: Runs) -> pd.DataFrame:
        """The same as `spectra.transform(self, runs)`."""
        from spectra.lcms.measuring import transform

        return transform(self, runs)

    def _transform_quietly(self, runs: Runs) -> pd.DataFrame:
        """For a caller that shows the flags itself: no warning, and a row for any file."""
        from spectra.lcms.measuring import flagged_table

        return flagged_table(self, runs, skip_unreadable=True)

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The map as named arrays and a JSON-able description, for storing in another file."""
        arrays = {"qc_level": self.qc_level}
        for name, table in (("register", self.register), ("landmarks", self.landmarks)):
            arrays |= {f"{name}_{field}": table[field].copy() for field in table.dtype.names or ()}
        return arrays, {
            "kind": KIND,
            "version": FORMAT_VERSION,
            "jitter": self.jitter,
            "typical_peaks": self.typical_peaks,
            "settings": asdict(self.settings),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], settings: Mapping[str, Any]) -> "RunMap":
        """The inverse of `to_arrays`."""
        try:
            if settings["version"] > FORMAT_VERSION:
                raise ValueError(
                    f"the LC-MS map has format version {settings['version']}, and this release "
                    f"reads up to {FORMAT_VERSION}; upgrade jsig"
                )
            found = cls(
                _records(arrays, "register", ION),
                _records(arrays, "landmarks", PEAK),
                float(settings["jitter"]),
                float(settings["typical_peaks"]),
                np.asarray(arrays["qc_level"], np.float64),
                RunSettings(**settings["settings"]),
            )
            if len(found.qc_level) not in (0, len(found.ions["column"].unique())):
                raise IndexError("qc_level")
        except (LookupError, TypeError) as error:
            raise ValueError(f"the feature map is incomplete or damaged ({error})") from None
        return found


def names_of(ions: np.ndarray) -> list[str]:
    return [column_name(*ion) for ion in ions[["mz", "polarity", "time"]].tolist()]


def _records(arrays: Mapping[str, Any], name: str, kind: np.dtype) -> np.ndarray:
    table = np.zeros(len(arrays[f"{name}_mz"]), kind)
    for field in kind.names or ():
        values = np.asarray(arrays[f"{name}_{field}"])
        if values.shape != table.shape or not np.isfinite(values).all():
            raise KeyError(f"{name}_{field}")
        table[field] = values
    return table
