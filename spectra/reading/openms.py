"""mzML, mzXML and mzData, through pyopenms."""

import re
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from spectra.reading.files import File, opened
from spectra.reading.spectrum import Spectrum, shared_axis

_loading = threading.Lock()
_LIGHT = ("EMR", "EMISSION", "ABSORPTION")
_SCAN_TAG = re.compile(rb"<scan\s[^<>]*>")
_ATTRIBUTE = re.compile(rb"""\s(centroided|retentionTime)\s*=\s*["']([^"']+)""")
_DECLARED = {b"1": True, b"true": True, b"0": False, b"false": False}
# A spectrum's start, or a term for light: of a diode array, emitted, absorbed, or by wavelength.
_MZML_MARK = re.compile(rb"""<(?:spectrum\s|/spectrum>|cvParam[^<>]*MS:1000(?:620|80[456]|617))""")


@cache
def pyopenms() -> Any:
    """The library, imported on first use, with its log off: it complains of sound files too."""
    import pyopenms

    log = pyopenms.LogConfigHandler.getInstance()
    log.configure(log.parse([f"{n} clear" for n in ("INFO", "WARNING", "ERROR", "FATAL_ERROR")]))
    return pyopenms


def read_openms(file: File, name: str) -> list[Spectrum]:
    """Every scan of the file; a file of chromatograms alone has none."""
    if not isinstance(file, Path):
        with tempfile.TemporaryDirectory() as folder:  # the library reads from disk only
            copy = Path(folder, "scans" + "".join(Path(file.name).suffixes[-2:]))
            copy.write_bytes(file.read_bytes())
            return read_openms(copy, name)
    oms = pyopenms()
    experiment = oms.MSExperiment()
    try:
        with _loading:
            oms.FileHandler().loadExperiment(str(file), experiment)
    except RuntimeError:
        raise ValueError("it is damaged, cut short, or not mzML, mzXML or mzData") from None
    numbered = experiment.size() > 1
    run = [
        _convert(scan, f"{name}#{number}" if numbered else name)
        for number, scan in enumerate(experiment, 1)
    ]
    missed = _missed_by_the_library(file)
    if len(missed) != len(run):
        return run
    return [replace(one, **own) if own else one for one, own in zip(run, missed, strict=True)]


def _missed_by_the_library(path: Path) -> list[dict[str, Any]]:
    """For each scan of mzXML its own `centroided` and lack of a time; of mzML, if it is UV."""
    scans: list[dict[str, Any]] = []
    is_mzxml, in_spectrum = None, False
    for piece in _pieces(path):
        is_mzxml = b"<msRun" in piece if is_mzxml is None else is_mzxml
        for tag in (_SCAN_TAG if is_mzxml else _MZML_MARK).findall(piece):
            if is_mzxml:
                told = dict(_ATTRIBUTE.findall(tag))
                scans.append({} if b"retentionTime" in told else {"retention_time": None})
                if (word := told.get(b"centroided")) in _DECLARED:
                    scans[-1]["centroided"] = _DECLARED[word]
            elif not tag.startswith(b"<cvParam"):
                if in_spectrum := tag != b"</spectrum>":
                    scans.append({})
            elif in_spectrum:
                scans[-1]["ms_level"] = 0
    return scans


def _pieces(path: Path) -> Iterator[bytes]:
    """The file a part at a time, each cut before a tag: a run may be gigabytes."""
    rest = b""
    with opened(path) as stream:
        while block := stream.read(2**22):
            whole, mark, tail = (rest + block).rpartition(b"<")
            yield whole
            rest = (mark + tail)[: 2**16]  # beyond this it is data, and not a tag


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
