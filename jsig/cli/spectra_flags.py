"""The flags that say how spectra become features, the same for every command that takes them."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option

PRESETS = ("weis", "maldiquant")
_READING = ("cache", "skip_unreadable")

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
        used = [
            name for name, own in self._asdict().items() if own is not None and own is not False
        ]
        return [f"--{name.replace('_', '-')}" for name in used]

    @property
    def reading(self) -> dict[str, Any]:
        """Those given that do not change the features, as `spectra` takes them."""
        return {name: value for name in _READING if (value := getattr(self, name))}

    def settings(self) -> Any:
        """A preset or the defaults, changed by the other flags. None if there are neither."""
        from spectra import Settings

        changes = {
            "calibrants" if name == "calibrant" else name: value
            for name, value in self._asdict().items()
            if value is not None and name not in ("preset", *_READING)
        }
        if self.calibrant:
            changes["warp"] = Settings.warp  # a preset may not align at all
        if self.preset:
            return getattr(Settings, self.preset)(**changes)
        return Settings(**changes) if changes else None
