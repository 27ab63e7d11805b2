"""Whose samples they are, as far as a sheet or the samples' own ids tell."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jsig.text.clinical_columns import folded, loosely
from jsig.text.wording import Decision, counted

# JSON in the `attrs` of a matrix, a sheet or an outcome: a column's name, and its cells by sample.
PATIENTS = "jsig.patients"
OVERRULED = "To overrule this, name a column with --group, or give --group none (groups=False)."

_HEADING = re.compile(
    r"(\w+\.|(bcr|study|unique|anon\w*|tcga|host|source|original|submitted|characteristics)[ _-]?)?"
    r"(patient|subject|subj|donor|individual|participant|person|animal|mouse|rat|cases?|pat|pt)"
    r"([ _.-]?(submitter|study|unique))?"
    r"[ _.-]?(id|identifier|uuid|no|nr|num|number|code|barcode|name|#)?(:ch1)?"
    r"|\w+[ _-](patient|subject|donor|participant)[ _.-]?id|usubjid|pid|ptid|mrn"
    r"|(characteristics|factor ?value) ?\[(individual|patient|subject|donor)([ _-]?id)?\]"
    r"|submitter[ _-]id"
)
_FEWEST_PATIENTS = 4
# Project, site and participant. R turns the dashes into dots.
_BARCODE = re.compile(r"(TCGA)[-._](\w\w)[-._]([A-Z0-9]{4})(?![A-Z0-9])", re.IGNORECASE)
PUBLIC_SAMPLE = re.compile(r"(TCGA|TARGET|GTEX)[-._]\w+[-._].+|(GSM|[SED]RR)\d{4,}", re.IGNORECASE)


def normal_beside_tumour(samples: pd.Index) -> np.ndarray:
    """By a TCGA barcode's sample type: 01 to 09 are tumours, and 10 to 19 normal tissue."""
    found = (re.match(_BARCODE.pattern + r"[-._]([01])\d", str(own), re.I) for own in samples)
    kinds = np.array([own[4] if own else "" for own in found])
    return (kinds == "1") & (kinds == "0").any()


def names_patients(heading: Any) -> bool:
    return bool(_HEADING.fullmatch(loosely(heading).strip("_# ")))


def patients_in(sheet: pd.DataFrame) -> dict[str, str]:
    """`attrs` for the column that is named like a patient's id, if some samples share one."""
    for name, cells in sheet.items():
        if names_patients(name):
            known = cells.map(folded).dropna()
            if _FEWEST_PATIENTS <= known.nunique() < len(known):
                return _packed(str(name), dict(zip(map(str, known.index), known, strict=True)))
    return {}


def _packed(column: str, cells: Mapping[str, str]) -> dict[str, str]:
    return {PATIENTS: json.dumps([column, cells])}


def patients_of_cohorts(matrices: Mapping[str, pd.DataFrame], ids: Iterable[Any]) -> dict[str, str]:
    """`attrs` for stacked matrices whose rows are now `ids`. Each cohort numbers its own."""
    column, patients = None, []
    for name, x in matrices.items():
        own, cells = json.loads(x.attrs.get(PATIENTS, "[null, {}]"))
        column = column or own
        patients += [(cell := cells.get(str(sample))) and f"{name}/{cell}" for sample in x.index]
    known = {str(sample): own for sample, own in zip(ids, patients, strict=True) if own}
    return _packed(column, known) if column else {}


def patients_of_layers(layers: Iterable[Any]) -> dict[str, str]:
    """`attrs` for layers side by side, each of which may know of other samples."""
    known = [
        json.loads(own) for layer in layers if (own := getattr(layer, "attrs", {}).get(PATIENTS))
    ]
    cells = {sample: own for _, told in known for sample, own in told.items()}
    return _packed(known[0][0], cells) if known else {}


def named_patients(samples: pd.Index | None, *carriers: Any) -> tuple[np.ndarray | None, str]:
    """Each sample's patient as a code, and a note; nothing unless some samples share one."""
    if samples is None:
        return None, ""
    ids, sources = samples.astype(str), []
    for packed in filter(None, (getattr(own, "attrs", {}).get(PATIENTS) for own in carriers)):
        column, cells = json.loads(packed)
        sources.append((f"the sheet's column {column!r}", [cells.get(own) for own in ids]))
    barcodes = [(found := _BARCODE.search(own)) and "-".join(found.groups()).upper() for own in ids]
    for source, patients in [*sources, ("their TCGA barcodes", barcodes)]:
        codes, distinct = pd.factorize(np.array(patients, object))
        if len(distinct) < (codes >= 0).sum():
            codes = np.where(codes < 0, len(distinct) + np.arange(len(codes)), codes)
            return codes, Decision(
                f"By {source}, the {len(codes):,} samples come from "
                f"{counted(len(set(codes)), 'patient')}. Each patient is kept whole, and their "
                f"replicates are averaged. {OVERRULED}"
            )
    return None, ""
