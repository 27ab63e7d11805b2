"""mzML, mzXML and mzData, through pyopenms."""

import threading
from functools import cache
from pathlib import Path
from typing import Any

from spectra.reading.spectrum import Spectrum, shared_axis

_loading = threading.Lock()


@cache
def pyopenms() -> Any:
    """The library, imported on first use, with its log off: it complains of sound files too."""
    import pyopenms

    log = pyopenms.LogConfigHandler.getInstance()
    log.configure(log.parse([f"{n} clear" for n in ("INFO", "WARNING", "ERROR", "FATAL_ERROR")]))
    return pyopenms


def read_openms(path: Path, name: str) -> list[Spectrum]:
    """Every scan of the file; a file of chromatograms alone has none."""
    oms = pyopenms()
    experiment = oms.MSExperiment()
    try:
        with _loading:
            oms.FileHandler().loadExperiment(str(path), experiment)
    except RuntimeError:
        raise ValueError("it is damaged, cut short, or not mzML, mzXML or mzData") from None
    numbered = experiment.size() > 1
    return [
        _convert(scan, f"{name}#{number}" if numbered else name)
        for number, scan in enumerate(experiment, 1)
    ]


def _convert(scan: Any, name: str) -> Spectrum:
    oms = pyopenms()
    mz, intensity = scan.get_peaks()
    instrument = scan.getInstrumentSettings()
    polarities = {oms.IonSource.Polarity.POSITIVE: 1, oms.IonSource.Polarity.NEGATIVE: -1}
    # Only what the file declares: the library's guess takes some profiles for centroids.
    kinds = oms.SpectrumSettings.SpectrumType
    return Spectrum(
        shared_axis(mz),
        intensity,
        name,
        centroided={kinds.CENTROID: True, kinds.PROFILE: False}.get(scan.getType()),
        # UV scans claim to be MS1.
        ms_level=0 if instrument.getScanMode().name == "EMR" else scan.getMSLevel(),
        retention_time=scan.getRT() if scan.getRT() >= 0 else None,
        polarity=polarities.get(instrument.getPolarity(), 0),
    )
