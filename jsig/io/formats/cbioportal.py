"""A study's folder, as cBioPortal gives it: which file is the matrix, and which are the sheets."""

import re
import warnings
from pathlib import Path

from jsig.io.dataset import Request
from jsig.text.wording import listed, warn

_SHEET = re.compile(
    r"(bcr_)?clinical(_data)?(_supp)?(_(patient|sample)s?.*)?|clinical_supp.*", re.I
)
# In order of preference.
_MATRICES = (
    "(?!.*mi(cro)?rna)(mrna|expression|rna_?seq)",
    "protein|rppa",
    ".*mi(cro)?rna",
    "phospho",
    "methylation",
    "(log2|linear)_?cna|cna_(log2|linear)",
    "cna(_discrete(_long)?)?$",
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


def _rank(name: str) -> tuple[int, bool, bool, str]:
    """By kind. Z-scores come late in theirs, since each was computed from all samples."""
    kinds = (at for at, form in enumerate(_MATRICES) if re.match(form, name, re.I))
    is_other = re.search(r"outliers|(?<!_ref_)normal_samples", name, re.I)
    return (
        next(kinds, len(_MATRICES)),
        bool(is_other),
        bool(re.search("z.?score", name, re.I)),
        name,
    )


def part_like(folder: Path, trained: str) -> str:
    """For new samples: the matrix of that name, or else the first of its kind."""
    names = sorted(map(_name, data_files(folder)), key=lambda own: (own != trained, _rank(own)))
    if not (alike := [own for own in names if _rank(own)[0] == _rank(trained)[0]]):
        raise ValueError(
            f"The signature was trained on a study's {trained}, and {folder} has nothing of that "
            "kind. To use another matrix all the same, name it with part= (--part)."
        )
    return alike[0]


def part_read(folder: Path, part: str | None) -> str:
    with warnings.catch_warnings(action="ignore"):
        return _name(matrix_in(folder, part))


def matrix_in(folder: Path, part: str | None) -> Path:
    files = {_name(own): own for own in data_files(folder)}
    ranked = sorted((own for own in files if _rank(own)[0] < len(_MATRICES)), key=_rank)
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
