"""A Biotyper project, which names each sample's folder by a UUID and its isolate in JSON."""

import json
import re
from typing import Any

from spectra.reading.files import File, text_bytes

_UUID = re.compile(r"^([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=/)", re.I)


def isolate_in(info: File) -> str:
    """What was typed or scanned for the sample; nothing, if this is some other file."""
    return _isolate(json.loads(text_bytes(info)))


def isolate_in_run(run_info: File, folder: str) -> str:
    """The same, from the project's list of all its samples."""
    entries: list[dict[str, Any]] = []
    json.loads(text_bytes(run_info), object_hook=entries.append)
    own = (one for one in entries if str(one.get("AnalyteUid")).lower() == folder.lower())
    return next(filter(None, map(_isolate, own)), "")


def _isolate(entry: Any) -> str:
    isolate = entry.get("AnalyteId") if isinstance(entry, dict) else None
    return " ".join(str(isolate).split()) if isinstance(isolate, str | int) else ""


def named_by(isolate: str, acquisition: str) -> str:
    """Some of the UUID stays, since an isolate may be on the same spot of many plates."""
    if not isolate or acquisition.startswith(f"{isolate}/"):
        return acquisition
    return isolate + "/" + _UUID.sub(r"\1", acquisition)
