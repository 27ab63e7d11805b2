"""Ciphergen XML: the raw time-of-flight data of a SELDI spectrum."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from spectra.reading.spectrum import Spectrum, shared_axis


def is_ciphergen(path: Path) -> bool:
    """Whether an XML file holds Ciphergen's element of samples."""
    return b"<tofDataSamples" in path.read_bytes()


def read_ciphergen(path: Path, name: str) -> Spectrum:
    """Apply the file's calibration, mz = U (A t |t| + B), where t is the time after T0."""
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise ValueError(f"the XML is damaged or cut short ({error})") from None

    def field(tag: str) -> str:
        found = root.findall(f".//{tag}")
        if len(found) != 1:
            raise ValueError(f"expected one <{tag}> and found {len(found)}")
        return found[0].text or ""

    intensity = np.array(field("tofDataSamples").split(), np.float32)
    a, b, t0, u = (float(field(f"massCalibration{key}")) for key in ("A", "B", "T0", "U"))
    ticks = float(field("spotCorrectionFactor")) * np.arange(len(intensity))
    time = ticks / float(field("digitizerRate")) - t0
    return Spectrum(shared_axis(u * (a * time * np.abs(time) + b)), intensity, name, False)
