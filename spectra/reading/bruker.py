"""Bruker flex: raw counts in `fid`, and the calibration in `acqu` or `acqus` beside it."""

import re
from pathlib import Path

import numpy as np

from spectra.reading.spectrum import Spectrum, shared_axis

_PARAMETER = re.compile(
    r"^##\$(TD|DELAY|DW|ML[123]|BYTORDA|HPC\w+|NTBCal|Lift[12]|TLift)=[ \t]*(<[^>]*>|.*)", re.M
)


def read_bruker(fid: Path) -> Spectrum:
    """The spectrum of one acquisition, named `sample/spot/run` after its folders."""
    parameters = _read_parameters(fid.parent)
    _refuse_unsupported(parameters)
    size = int(_number(parameters, "TD"))
    big_endian = _number(parameters, "BYTORDA", 0.0) == 1
    counts = np.fromfile(fid, ">i4" if big_endian else "<i4")
    if not 0 < size <= len(counts):
        raise ValueError(f"fid holds {len(counts)} points, but its acqu declares {size}")
    mz = _correct_with_hpc(_mz_from_flight_time(parameters, size), parameters)
    name = "/".join(fid.absolute().parts[1:-2][-3:])
    return Spectrum(shared_axis(mz), counts[:size].astype(np.float32), name, centroided=False)


def _read_parameters(folder: Path) -> dict[str, str]:
    for file in (folder / "acqu", folder / "acqus"):
        if file.is_file():
            return {k: v.strip() for k, v in _PARAMETER.findall(file.read_text("latin-1"))}
    raise ValueError("its calibration file, 'acqu' or 'acqus', is not beside it")


def _number(parameters: dict[str, str], name: str, default: float | None = None) -> float:
    if name not in parameters and default is not None:
        return default
    try:
        return float(parameters[name].replace(",", "."))
    except (KeyError, ValueError):
        raise ValueError(f"its acqu file gives no number for {name}") from None


def _refuse_unsupported(parameters: dict[str, str]) -> None:
    if "V1.0CTOF2CalibrationConstants" in parameters.get("NTBCal", ""):
        raise ValueError(
            "it has a cubic calibration (V1.0CTOF2CalibrationConstants), which is not "
            "supported; export it as mzML with Bruker's software"
        )
    lift1, lift2, lift_time = (_number(parameters, k, 0.0) for k in ("Lift1", "Lift2", "TLift"))
    if (lift1 and lift2) or lift_time:
        raise ValueError("it is a LIFT fragment spectrum, which is not supported")


def _mz_from_flight_time(parameters: dict[str, str], size: int) -> np.ndarray:
    """Solve time = ML2 + sqrt(1e12 / ML1) sqrt(mz) + ML3 mz, in a form that allows ML3 = 0."""
    delay, step, ml1, ml2, ml3 = (
        _number(parameters, name) for name in ("DELAY", "DW", "ML1", "ML2", "ML3")
    )
    if ml1 <= 0 or step <= 0:
        raise ValueError(f"it is not calibrated (ML1 is {ml1:g} and DW is {step:g})")
    time = delay - ml2 + step * np.arange(size)
    slope = np.sqrt(1e12 / ml1)
    root = 2 * time / (slope + np.sqrt(slope**2 + 4 * ml3 * time))
    return root * np.abs(root)


def _correct_with_hpc(mz: np.ndarray, parameters: dict[str, str]) -> np.ndarray:
    """High-precision calibration: a polynomial, subtracted between two bounds."""
    found = re.search(r"V1\.0VectorDouble\s+(\d+)\s(.*)", parameters.get("HPCStr", ""), re.S)
    if not found or found[1] == "0" or parameters.get("HPClUse") == "no":
        return mz
    coefficients = [float(word) for word in found[2].split()[: int(found[1])]]
    inside = (_number(parameters, "HPClBLo") <= mz) & (mz <= _number(parameters, "HPClBHi"))
    return mz - inside * np.polynomial.polynomial.polyval(mz, coefficients)
