"""A pass over mzML, mzXML or mzData before pyopenms gets it.

That library crashes the process on some damaged files, and overlooks a few declarations.
"""

import base64
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.parsers import expat

from spectra.reading.files import opened

MOST_POINTS = 50_000_000
_COUNTS = {"spectrum": "defaultArrayLength", "scan": "peaksCount", "data": "length"}
_DECLARED = {"1": True, "true": True, "0": False, "false": False}
# Light: of a diode array, of any kind, emitted, absorbed, or along an axis of wavelengths.
_LIGHT = {"MS:1000620", "MS:1000804", "MS:1000805", "MS:1000806", "MS:1000617"}


@dataclass
class Scan:
    points: int  # as declared; 0 if they are not
    overlooked: dict[str, Any] = field(default_factory=dict)  # fields of a Spectrum


def prescan(path: Path) -> list[Scan]:
    """The scans in the order in which they start. The file is never held in memory."""
    walk = _Walk()
    try:
        with opened(path) as stream:
            while block := stream.read(2**20):
                walk.parser.Parse(block)
        walk.parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise ValueError(f"it is damaged, cut short, or not XML ({error})") from None
    return walk.scans


class _Walk:
    def __init__(self) -> None:
        self.scans: list[Scan] = []
        self._open: list[str] = []
        self._peaks: dict[str, str] = {}
        self._text: list[str] = []
        # Only ASCII matters here, and in Latin-1 any byte is a character.
        self.parser = expat.ParserCreate("ISO-8859-1")
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.EntityDeclHandler = self._refuse_entity

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "cvParam":
            if attributes.get("accession") in _LIGHT and "spectrum" in self._open:
                self.scans[-1].overlooked["ms_level"] = 0
        elif tag in _COUNTS:
            points = _count(attributes.get(_COUNTS[tag], "0"))
            if tag == "spectrum":
                self.scans.append(Scan(points))
            elif tag == "scan" and "msRun" in self._open:
                self.scans.append(Scan(points, _overlooked_in_mzxml(attributes)))
        elif tag == "peaks":
            if not self.scans:
                raise ValueError("it is damaged: it has peaks outside any scan")
            self._peaks, self._text = attributes, []
            self.parser.CharacterDataHandler = self._text.append
        elif tag in ("spectrumList", "chromatogramList", "msRun"):
            _count(attributes.get("count") or attributes.get("scanCount") or "0")
        self._open.append(tag)

    def _end(self, tag: str) -> None:
        self._open.pop()
        if tag == "peaks":
            self.parser.CharacterDataHandler = None
            _require_points(self._peaks, "".join(self._text), self.scans[-1].points)

    def _refuse_entity(self, *_: object) -> None:
        raise ValueError("it declares XML entities, which no format of spectra has")


def _count(text: str) -> int:
    if not text.strip().isdecimal() or int(text) > MOST_POINTS:
        raise ValueError(f"it declares a count of {text[:20]!r}, and the limit is {MOST_POINTS:,}")
    return int(text)


def _overlooked_in_mzxml(attributes: dict[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {} if attributes.get("retentionTime") else {"retention_time": None}
    if (word := attributes.get("centroided", "")) in _DECLARED:
        fields["centroided"] = _DECLARED[word]
    return fields


def _require_points(attributes: dict[str, str], text: str, points: int) -> None:
    """The library would read as many points as are declared, whatever is there."""
    if not points:
        return
    wanted, content = (
        points * (16 if attributes.get("precision") == "64" else 8),
        base64.b64decode(text),
    )
    if attributes.get("compressionType") == "zlib":
        content = zlib.decompressobj().decompress(content, wanted + 1)
    if len(content) != wanted:
        raise ValueError(f"it is damaged: a scan does not hold the {points:,} points it declares")
