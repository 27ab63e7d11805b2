"""The flags that say how spectra become features, the same for every command that takes them."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option

PRESETS = ("weis", "maldiquant")
_READING = ("cache", "skip_unreadable")
_FOR_RUNS: tuple[str, ...] = ("ppm", "noise", "peak_seconds", "trace_seconds", "shift_seconds")
_FOR_RUNS += ("every_ion", "correct_drift")
_FOR_SPECTRA = ("preset", "mz_range", "resolution", "snr", "calibrant", "bin_width")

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
        own = cls(*(flags[name] for name in cls._fields))
        own = own._replace(
            preset=own.preset and own.preset.lower(), calibrant=own.calibrant or None
        )
        if own.preset not in (None, *PRESETS):
            raise ValueError(f"--preset takes {' or '.join(PRESETS)}, not {own.preset!r}.")
        return own

    @property
    def given(self) -> list[str]:
        """The flags that were used, as they are typed."""
        return self._typed(self._fields)

    @property
    def only_for_spectra(self) -> list[str]:
        return self._typed(_FOR_SPECTRA)

    @property
    def only_for_runs(self) -> list[str]:
        return self._typed(_FOR_RUNS)

    @property
    def has_settings(self) -> bool:
        """Whether any was used that a saved map would overrule."""
        return bool(self._typed((*_FOR_SPECTRA, *_FOR_RUNS, "min_frequency")))

    def _typed(self, names: tuple[str, ...]) -> list[str]:
        used = [n for n in names if (own := getattr(self, n)) is not None and own is not False]
        return [f"--{name.replace('_', '-')}" for name in used]

    @property
    def reading(self) -> dict[str, Any]:
        """Those given that do not change the features, as `spectra` takes them."""
        return {name: value for name in _READING if (value := getattr(self, name))}

    def settings(self) -> Any:
        """A preset or the defaults, changed by the other flags. None if there are neither."""
        from spectra import Settings

        if self.only_for_runs:
            raise ValueError(
                f"{self.only_for_runs[0]} is for LC-MS runs; for single spectra use --resolution "
                "or --snr."
            )
        changes = {
            "calibrants" if name == "calibrant" else name: value
            for name, value in self._asdict().items()
            if value is not None and name != "preset" and name in (*_FOR_SPECTRA, "min_frequency")
        }
        if self.calibrant:
            changes["warp"] = Settings.warp  # a preset may not align at all
        if self.preset:
            return getattr(Settings, self.preset)(**changes)
        return Settings(**changes) if changes else None
