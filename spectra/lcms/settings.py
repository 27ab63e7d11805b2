"""The choices in turning LC-MS runs into features."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """Choices for LC-MS runs, given to `fit`, `extract` or `source`. A map keeps them.

    Attributes:
        ppm: how far a point's m/z may be from its ion's.
        noise: traces follow points above this intensity, and a peak must reach three times as
            high. None takes each run's 5th percentile. Areas count weaker points too.
        peak_seconds: the narrowest and the widest peak, at half height.
        trace_seconds: how long an ion must stay above the noise. None asks for five scans.
        shift_seconds: the largest drift of retention time that is looked for.
        min_frequency: the share of training runs that must show an ion. Two runs must, in any
            case, unless there is only one.
        group_ions: give a compound's isotopes and adducts one column, and not one each.
    """

    ppm: float = 10.0
    noise: float | None = None
    peak_seconds: tuple[float, float] = (0.5, 120.0)
    trace_seconds: float | None = None
    shift_seconds: float = 60.0
    min_frequency: float = 0.1
    group_ions: bool = True

    def __post_init__(self) -> None:
        limits = {"ppm": (0.1, 5000), "shift_seconds": (0, math.inf), "min_frequency": (0, 1)}
        optional = [name for name in ("noise", "trace_seconds") if getattr(self, name) is not None]
        for name, (low, high) in (limits | dict.fromkeys(optional, (0, math.inf))).items():
            object.__setattr__(self, name, _number(name, getattr(self, name), low, high))
        given = self.peak_seconds if hasattr(self.peak_seconds, "__len__") else ()
        widths = tuple(_number("peak_seconds", width, 0, math.inf) for width in given)
        if len(widths) != 2 or widths[0] >= widths[1]:
            raise ValueError(f"peak_seconds must be (narrowest, widest); got {self.peak_seconds}")
        object.__setattr__(self, "peak_seconds", widths)
        object.__setattr__(self, "group_ions", bool(self.group_ions))


def _number(name: str, value: Any, low: float, high: float) -> float:
    if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
        allowed = f"from {low:g} to {high:g}" if high < math.inf else f"of {low:g} or more"
        raise ValueError(f"{name} must be a finite number {allowed}; got {value!r}")
    return float(value)
