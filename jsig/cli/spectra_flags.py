"""The flags that say how spectra become features, the same for every command that takes them."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option

PRESETS = ("weis", "maldiquant")

Preset = Annotated[
    str | None,
    Option(
        metavar="|".join(PRESETS),
        help="For spectra: the 3 Da bins of Weis et al., or MALDIquant's customary settings.",
    ),
]
MzRange = Annotated[
    tuple[float, float] | None, Option(metavar="LOW HIGH", help="For spectra: use only this part.")
]
Resolution = Annotated[
    float | None, Option(help="For spectra: m/z over peak width; by default learned from them.")
]
Snr = Annotated[float | None, Option(help="For spectra: the least signal-to-noise of a peak.")]
MinFrequency = Annotated[
    float | None, Option(help="For spectra: the share of them that must show a peak.")
]
Calibrants = Annotated[
    list[float] | None,
    Option(metavar="MZ", help="For spectra: align to this m/z. Give three or more."),
]
BinWidth = Annotated[float | None, Option(help="For spectra: fixed bins of m/z, and not peaks.")]
Cache = Annotated[
    Path | None, Option(metavar="FOLDER", help="Keep each processed spectrum here, for later runs.")
]
SkipUnreadable = Annotated[
    bool, Option("--skip-unreadable", help="Leave out and list the spectra that cannot be read.")
]
Ppm = Annotated[float | None, Option(help="For LC-MS runs: the mass error. [default: 10]")]
Noise = Annotated[float | None, Option(help="For LC-MS runs: the intensity of the noise.")]
PeakSeconds = Annotated[
    tuple[float, float] | None,
    Option(metavar="LOW HIGH", help="For LC-MS runs: the widths of peaks. [default: 0.5 120]"),
]
TraceSeconds = Annotated[
    float | None, Option(help="For LC-MS runs: the shortest trace. [default: five scans]")
]
ShiftSeconds = Annotated[
    float | None, Option(help="For LC-MS runs: the largest drift in time. [default: 60]")
]
EveryIon = Annotated[
    bool, Option("--every-ion", help="For LC-MS runs: columns for isotopes and adducts too.")
]
CorrectDrift = Annotated[
    bool,
    Option("--correct-drift", help="For LC-MS runs: by the sheet's columns qc, order and batch."),
]


class SpectraFlags(NamedTuple):
    """Named as the commands' arguments are."""

    preset: str | None = None
    mz_range: tuple[float, float] | None = None
    resolution: float | None = None
    snr: float | None = None
    min_frequency: float | None = None
    calibrant: list[float] | None = None
    bin_width: float | None = None
    cache: Path | None = None
    skip_unreadable: bool = False
    ppm: float | None = None
    noise: float | None = None
    peak_seconds: tuple[float, float] | None = None
    trace_seconds: float | None = None
    shift_seconds: float | None = None
    every_ion: bool = False
    correct_drift: bool = False

    @classmethod
    def of(cls, flags: dict[str, Any]) -> "SpectraFlags":
        return cls(*(flags[name] for name in cls._fields))

    @property
    def options(self) -> dict[str, Any]:
        named = self._asdict() | {"calibrant": None, "calibrants": self.calibrant or None}
        return {name: own for name, own in named.items() if own is not None and own is not False}

    @property
    def given(self) -> list[str]:
        """The flags that were used, as they are typed."""
        return [f"--{n.replace('_', '-').replace('calibrants', 'calibrant')}" for n in self.options]
