"""Ensembl ids, whose version changes from one release of the annotation to the next."""

import re

# GENCODE adds `_2` where it maps a gene back to GRCh37, and `_PAR_Y` to the copy on Y.
_VERSIONED = re.compile(r"(ENS[A-Z]+\d+)\.\d+(?:_\d+)?(_PAR_Y)?", re.IGNORECASE)


def without_version(name: str) -> str:
    """ENSG00000141510 for ENSG00000141510.16. The copy on Y stays apart from the gene on X."""
    match = _VERSIONED.fullmatch(name)
    return match[1] + (match[2] or "") if match else name
