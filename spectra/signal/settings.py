"""Every choice between a raw spectrum and its features."""

from dataclasses import dataclass, replace
from typing import Any

from spectra.signal.baselines import BASELINES
from spectra.signal.noise import NOISE_METHODS
from spectra.signal.normalization import NORMALIZERS
from spectra.signal.smoothing import SMOOTHER_DEGREES, STABILIZERS
from spectra.signal.windows import check_choice, check_window

WARPS = ("linear", "quadratic", "lowess")
MIN_MATCHES = 3
MAX_SHIFT = 0.05


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How spectra become features. None for a stage skips it.

    Windows are half windows, in points. Spectra are first resampled to six points a peak width,
    so the defaults suit any instrument; with `resample=False` the windows count raw points.

    Attributes:
        resolution: m/z over peak width. None learns the width from the training spectra, or
            takes 500 for centroided ones, which show no width.
        mz_range: use no m/z outside (low, high). The range common to the training spectra is
            the limit in any case.
        resample: whether to resample.
        stabilize: "sqrt" or "log".
        smooth: "savitzky-golay" or "moving-average".
        smooth_window: its half window.
        baseline: "snip", "snip-increasing", "top-hat" or "median".
        baseline_window: its half window.
        normalize: "tic" or "median".
        noise: "differences" or "mad".
        noise_window: its half window; None for one level a spectrum.
        peak_window: a peak is the highest point within this half window.
        snr: the least height of a peak, in units of the noise.
        prominence: the least fall on both sides of a peak, in units of the noise.
        warp: "lowess", "linear" or "quadratic".
        calibrants: known m/z to align to, in place of landmarks from the training spectra.
        max_shift: the largest drift that is searched for, relative to m/z.
        min_frequency: the share of training spectra that must show a peak to register it.
        bin_width: in m/z. If given, features are fixed bins and not registered peaks.
        binning: "area" integrates over the bins that the training spectra cover, whose edges
            are multiples of the width. "points" is the way of Weis et al.: bins fill `mz_range`
            from its start, each sums its points, and the whole spectrum sets the scale.
    """

    resolution: float | None = None
    mz_range: tuple[float, float] | None = None
    resample: bool = True
    stabilize: str | None = "sqrt"
    smooth: str | None = "savitzky-golay"
    smooth_window: int = 4
    baseline: str | None = "snip"
    baseline_window: int = 30
    normalize: str | None = "tic"
    noise: str = "differences"
    noise_window: int | None = 200
    peak_window: int = 3
    snr: float = 6.0
    prominence: float = 3.0
    warp: str | None = "lowess"
    calibrants: tuple[float, ...] | None = None
    max_shift: float = 0.005
    min_frequency: float = 0.1
    bin_width: float | None = None
    binning: str = "area"

    def __post_init__(self) -> None:
        check_choice("stabilize", self.stabilize, (*STABILIZERS, None))
        check_choice("smooth", self.smooth, (*SMOOTHER_DEGREES, None))
        check_choice("baseline", self.baseline, (*BASELINES, None))
        check_choice("normalize", self.normalize, (*NORMALIZERS, None))
        check_choice("noise", self.noise, NOISE_METHODS)
        check_choice("warp", self.warp, (*WARPS, None))
        check_choice("binning", self.binning, ("area", "points"))
        if self.binning == "points" and (self.bin_width is None or self.mz_range is None):
            raise ValueError('binning="points" needs bin_width and mz_range')
        # Plain Python values keep settings hashable, and writable as JSON.
        for name in ("smooth_window", "baseline_window", "noise_window", "peak_window"):
            if (window := getattr(self, name)) is not None or name != "noise_window":
                check_window(name, window)
                object.__setattr__(self, name, int(window))
        for name, (allowed, words) in _RANGES.items():
            if (value := getattr(self, name)) is not None:
                if not allowed(value):
                    raise ValueError(f"{name} must be {words}; got {value}")
                plain = tuple(sorted(set(map(float, value)))) if name in _LISTS else float(value)
                object.__setattr__(self, name, plain)

    @classmethod
    def maldiquant(cls, **changes: Any) -> "Settings":
        """The customary settings of MALDIquant, under which both detect the same peaks."""
        customary = cls(
            resample=False,
            smooth_window=10,
            baseline_window=100,
            noise="mad",
            noise_window=None,
            peak_window=20,
            snr=2.0,
            prominence=0.0,
            min_frequency=0.25,
        )
        return replace(customary, **changes)

    @classmethod
    def weis(cls, **changes: Any) -> "Settings":
        """The 6,000 bins of 3 Da from 2,000 to 20,000 that resistance studies use, unaligned.

        Weis et al. (2022), Nature Medicine 28:164: square root, Savitzky-Golay with a half
        window of 10 points, 20 passes of SNIP, and division by the total ion current.
        """
        published = cls.maldiquant(
            baseline_window=20, warp=None, mz_range=(2000, 20000), bin_width=3, binning="points"
        )
        return replace(published, **changes)


_LISTS = ("mz_range", "calibrants")
_RANGES: dict[str, tuple[Any, str]] = {
    "resolution": (lambda v: 1 < v <= 1e7, "above 1 and at most 1e7"),
    "mz_range": (lambda v: len(v) == 2 and 0 <= v[0] < v[1], "(low, high), with 0 <= low < high"),
    "snr": (lambda v: v >= 0, "0 or more"),
    "prominence": (lambda v: v >= 0, "0 or more"),
    "calibrants": (
        lambda v: len(set(v)) >= MIN_MATCHES and all(mz > 0 for mz in v),
        f"{MIN_MATCHES} or more different, positive m/z",
    ),
    "max_shift": (lambda v: 0 < v <= MAX_SHIFT, f"a share of m/z, above 0 and at most {MAX_SHIFT}"),
    "min_frequency": (lambda v: 0 <= v <= 1, "a share, from 0 to 1"),
    "bin_width": (lambda v: v >= 0.001, "0.001 or more"),
}
