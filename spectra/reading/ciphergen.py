"""Ciphergen XML: the raw time-of-flight data of a SELDI spectrum."""

from xml.etree import ElementTree

import numpy as np

from spectra.reading.files import MOST_TEXT_BYTES, File, opened, text_bytes
from spectra.reading.spectrum import Spectrum, shared_axis


def is_ciphergen(file: File) -> bool:
    """Whether an XML file holds Ciphergen's element of samples."""
    with opened(file) as stream:
        return b"<tofDataSamples" in stream.read(MOST_TEXT_BYTES)


def read_ciphergen(file: File, name: str) -> Spectrum:
    """Apply the file's calibration, mz = U (A t |t| + B), where t is the time after T0."""
    try:
        root = ElementTree.fromstring(text_bytes(file))
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"the XML is damaged or cut short ({error})") from None

    def field(tag: str) -> str:
        found = root.findall(f".//{tag}")
        if len(found) != 1:
            raise ValueError(f"expected one <{tag}> and found {len(found)}")
        return found[0].text or ""

    has_u = (root.findtext(".//massCalibrationU") or "").strip()
    u = float(field("massCalibrationU" if has_u else "ionSourceVoltage"))
    a, b, t0 = (float(field(f"massCalibration{key}")) for key in ("A", "B", "T0"))
    factor, rate = float(field("spotCorrectionFactor")), float(field("digitizerRate"))
    if not all(constant > 0 for constant in (u, a, factor, rate)):
        raise ValueError(
            "it is not calibrated: U, A, the spot's factor and the rate must be above 0"
        )
    with np.errstate(all="ignore"):  # Spectrum names what is not finite
        intensity = np.array(field("tofDataSamples").split(), np.float32)
        time = factor * np.arange(len(intensity)) / rate - t0
        return Spectrum(shared_axis(u * (a * time * np.abs(time) + b)), intensity, name, False)
