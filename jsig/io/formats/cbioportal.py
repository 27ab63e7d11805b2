"""A study's folder, as cBioPortal gives it: which file is the matrix, and which are the sheets."""

import re
from pathlib import Path

from jsig.io.dataset import Request
from jsig.text.wording import listed, warn

_SHEET = re.compile(
    r"(bcr_)?clinical(_data)?(_supp)?(_(patient|sample)s?.*)?|clinical_supp.*", re.I
)
# In order of preference.
_MATRICES = (
    "mrna|expression|rna_?seq",
    "protein|rppa",
    "mi(cro)?rna",
    "phospho",
    "methylation",
    "(log2|linear)_?cna",
    "cna$",
)


def data_files(folder: Path) -> list[Path]:
    names = (
        re.fullmatch(r"data_.+\.(txt|tsv|csv)(\.gz)?", own.name, re.I) for own in folder.iterdir()
    )
    return sorted(folder / name[0] for name in names if name)


def _name(path: Path) -> str:
    return re.sub(r"^data_|\.\w+(\.gz)?$", "", path.name, flags=re.I)


def sheets_in(folder: Path) -> list[Path]:
    return [own for own in data_files(folder) if _SHEET.fullmatch(_name(own))]


def is_study(path: Path) -> bool:
    return path.is_dir() and bool(sheets_in(path))


def matrix_in(folder: Path, part: str | None) -> Path:
    """Z-scores come last among their kind, since each was computed from all samples."""
    files = {_name(own): own for own in data_files(folder)}
    ranked = [
        name
        for form in _MATRICES
        for name in sorted(
            files, key=lambda own: (bool(re.search("z.?score|normal", own, re.I)), own)
        )
        if re.match(form, name, re.I)
    ]
    if part is not None:
        others = [name for name in files if name not in ranked and not _SHEET.fullmatch(name)]
        wanted = _name(Path(part)) if part.lower().startswith("data_") else part
        return files[Request(folder, part=wanted).chosen(ranked + others)]
    if not ranked:
        raise ValueError(
            f"{folder} has no matrix of expression, proteins, methylation or copy numbers, only "
            f"{listed(files, 20)}. If one of these is a matrix, name it with part= (--part)."
        )
    if ranked[1:]:
        warn(
            f"Read {files[ranked[0]].name} of {folder}. To read {listed(ranked[1:], 9)} instead, "
            "name it with part= (--part)."
        )
    return files[ranked[0]]
