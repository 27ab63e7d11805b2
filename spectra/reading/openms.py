"""mzML, mzXML and mzData, through pyopenms."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from spectra.reading.files import File
from spectra.reading.prescan import prescan
from spectra.reading.spectrum import Spectrum, shared_axis

_loading = threading.Lock()
_LIGHT = ("EMR", "EMISSION", "ABSORPTION")


@cache
def pyopenms() -> Any:
    """The library, imported on first use, with its log off: it complains of sound files too."""
    import pyopenms

    log = pyopenms.LogConfigHandler.getInstance()
    log.configure(log.parse([f"{n} clear" for n in ("INFO", "WARNING", "ERROR", "FATAL_ERROR")]))
    log.setLogLevel("FATAL_ERROR")
    return pyopenms


def read_openms(file: File, name: str) -> list[Spectrum]:
    """Every scan of the file; a file of chromatograms alone has none."""
    if not isinstance(file, Path):
        with tempfile.TemporaryDirectory() as folder:  # the library reads from disk only
            copy = Path(folder, "scans" + "".join(Path(file.name).suffixes[-2:]))
            copy.write_bytes(file.read_bytes())
            return read_openms(copy, name)
    scans, oms = prescan(file), pyopenms()
    experiment = oms.MSExperiment()
    try:
        with _loading, _without_complaints():
            oms.FileHandler().loadExperiment(str(file), experiment)
    except (RuntimeError, MemoryError):
        raise ValueError("it is damaged, cut short, or not mzML, mzXML or mzData") from None
    numbered = experiment.size() > 1
    run = [
        _convert(scan, f"{name}#{number}" if numbered else name)
        for number, scan in enumerate(experiment, 1)
    ]
    if len(scans) != len(run):
        return run
    run = [replace(one, **scan.overlooked) for one, scan in zip(run, scans, strict=True)]
    if any(
        scan.points and one.ms_level and not len(one) for one, scan in zip(run, scans, strict=True)
    ):
        raise ValueError("it is damaged: a scan lacks its m/z or its intensities")
    return run


@contextmanager
def _without_complaints() -> Iterator[None]:
    """Of a damaged array the library tells standard error itself, past its log."""
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as real:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(real.fileno(), 2)
        held.seek(0)
        real.write(held.read())  # after a sound file, since other threads may have written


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
        ms_level=0 if instrument.getScanMode().name in _LIGHT else scan.getMSLevel(),
        retention_time=scan.getRT() if scan.getRT() >= 0 else None,
        polarity=polarities.get(instrument.getPolarity(), 0),
    )
