"""The tables of portals and mass-spectrometry tools, as data. To add one, describe it here."""

import re

from jsig.io.dataset import Notes
from jsig.io.delimited import Table, normalized
from jsig.io.formats.long_reports import LongReport
from jsig.io.formats.wide_reports import Headed, Quantities, WideReport
from jsig.io.numbers import MISSING

_YES = r"\+|true|wahr|vrai|x|1"


def _maxquant_sums(quantity: str, names: dict[int, str]) -> list[int]:
    """Beside `L A` and `H A`, the columns `A`, `L` and `H`; beside TMT's `1 A`, the column `1`."""
    channel = r"\d+" if quantity.startswith("Reporter") else "[LMH]"
    found = (re.fullmatch(rf"({channel})[ .](.+)", name.upper()) for name in names.values())
    pairs = {(own[1], own[2]) for own in found if own}
    if quantity.startswith("Reporter"):
        sums = {own for own, _ in pairs}
    else:
        labelled = {name for own, name in pairs if own == "L" and ("H", name) in pairs}
        sums = {part for pair in pairs if pair[1] in labelled for part in pair}
    return [column for column, name in names.items() if name.upper() in sums]


_MAXQUANT_IDS = ("Protein IDs", "Majority protein IDs")
MAXQUANT = WideReport(
    "MaxQuant",
    known_by=[_MAXQUANT_IDS],
    ids=_MAXQUANT_IDS,
    quantities=Headed(
        *("LFQ intensity {}", "Reporter intensity corrected {}", "Reporter intensity {}"),
        *("Intensity {}", "iBAQ {}"),
        others=(
            "iBAQ peptides",
            "Reporter intensity count {}",
            "Reporter intensity not corrected {}",
        ),
    ),
    totals=["Intensity"],
    described=("Gene names", "Protein names", "Only identified by site"),
    dropped={
        "decoy": {"Reverse": _YES, "Decoy": _YES} | dict.fromkeys(_MAXQUANT_IDS, "REV__.*"),
        "contaminant": {"Potential contaminant": _YES, "Contaminant": _YES}
        | dict.fromkeys(_MAXQUANT_IDS, "CON__.*"),
    },
    zero_is_missing=True,
    sums=_maxquant_sums,
)

FRAGPIPE = WideReport(
    "FragPipe",
    known_by=[["Protein"], ["Protein ID"], ["Entry Name", "Index"]],
    ids=("Index", "Modified Sequence", "Peptide Sequence", "Protein"),
    completed_by=dict.fromkeys(("Modified Sequence", "Peptide Sequence"), ("Charge",)),
    quantities=Headed(
        *(
            "{} MaxLFQ Intensity",
            "{} MaxLFQ Razor Intensity",
            "{} Intensity",
            "{} Razor Intensity",
            "{} MaxLFQ Unique Intensity",
        ),
        *("{} MaxLFQ Total Intensity", "{} Unique Intensity", "{} Total Intensity"),
        *("{} Spectral Count", "{} Unique Spectral Count", "{} Total Spectral Count"),
        others=[
            *(
                f"{of} {kind}Spectral Count"
                for of in ("Combined", "Summarized")
                for kind in ("", "Unique ", "Total ")
            ),
            *(
                f"{kind} {what}"
                for kind in ("Total", "Unique", "Razor")
                for what in ("Intensity", "Spectral Count")
            ),
            "{} Razor Spectral Count",
        ],
    ),
    totals=["Total Intensity"],
    described=("Protein ID", "Gene", "Gene Names", "Description"),
    dropped={"decoy": {"Protein": "rev_.*"}, "contaminant": {"Protein": "contam_.*"}},
    zero_is_missing=True,
)


def _after(table: Table, *headings: str) -> dict[int, str]:
    last = max(table.find_columns(headings).values())
    return {at: name for at, name in enumerate(table.header) if at > last and name}


def _tmt_channels(table: Table) -> Quantities:
    """Some versions add each plex's reference."""
    names = _after(table, "ReferenceIntensity")
    return {"TMT values": {at: own for at, own in names.items() if not re.match("RefD?Int", own)}}


_TMT_PROTEINS = ("Protein", "ProteinID", "Index")
FRAGPIPE_TMT = WideReport(
    "FragPipe",
    known_by=[["Index"], ["ReferenceIntensity"]],
    ids=["Index"],
    quantities=_tmt_channels,
    described=("Gene", "ProteinID", "Protein Description"),
    dropped={
        "decoy": dict.fromkeys(_TMT_PROTEINS, "rev_.*"),
        "contaminant": dict.fromkeys(_TMT_PROTEINS, "contam_.*"),
    },
)


def _file_and_channel(name: str) -> str:
    """`F1` of `F1: Sample, treated`, and `F1 127N` of `F1: 127N, Sample`."""
    found = re.match(r"(F\d+)(?:[\W_]+(1[1-3]\d[NC]?D?|Light|Medium|Heavy))?(?![^\W_])", name, re.I)
    return " ".join(filter(None, found.groups())) if found else name


PROTEOME_DISCOVERER = WideReport(
    "Proteome Discoverer",
    known_by=[("Accession", "Master Protein Accessions")],
    ids=("Accession", "Annotated Sequence", "Sequence", "Master Protein Accessions"),
    completed_by=dict.fromkeys(("Annotated Sequence", "Sequence"), ("Modifications",)),
    # Its normalisation scales each sample by the others.
    quantities=Headed(
        *(
            "Abundance: {}",
            "Abundances (Normalized): {}",
            "Abundances (Scaled): {}",
            "Abundances {}",
            "Abundances (Grouped): {}",
            "Area: {}",
        ),
        others=[
            f"{own} {{}}"
            for own in (
                *("Abundance Ratio", "Abundance Ratios", "Abundances Count", "Abundances Counts"),
                *(
                    "Abundances Grouped CV",
                    "Abundances Grouped Standard Error",
                    "Abundances Grouped Count",
                    "Abundances by Bio Rep",
                    "Abundances Origin",
                ),
            )
        ],
    ),
    described=("Gene Symbol", "Description", "Master", "Protein FDR Confidence Combined"),
    dropped={"contaminant": {"Contaminant": _YES}},
    short_name=_file_and_channel,
)

_MZMINE_ION = (("row m/z", "mz"), ("row retention time", "rt"))
_MZMINE_FORMS = Headed("{} Peak area", "{} Peak height", "datafile:{}:area", "datafile:{}:height")


def _mzmine_runs(table: Table) -> Quantities:
    """Its full export and its older one name the same two quantities differently."""
    found = _MZMINE_FORMS(table)
    return {"Peak " + re.split("[ :]", name)[-1]: runs for name, runs in found.items()}


MZMINE = WideReport(
    "MZmine",
    known_by=[("row ID", "id"), *_MZMINE_ION],
    ion=_MZMINE_ION,
    quantities=_mzmine_runs,
    described=(
        "row ID",
        "id",
        "row identity (main ID)",
        "best ion",
        "spectral_db_matches:compound_name",
    ),
    names_files=True,
)

_MS_DIAL_LAST = ("MS/MS spectrum", "EI spectrum")
_MS_DIAL_ION = (("Average Mz", "Quant mass"), ("Average Rt(min)",))


def _ms_dial_notes(table: Table) -> Notes:
    """Class, File type and so on: each row is named in the last column before the runs."""
    last = max(table.find_columns(_MS_DIAL_LAST).values())
    return {cells[last]: cells for cells in table.above if any(cells[last : last + 1])}


def _ms_dial_runs(table: Table) -> Quantities:
    """After them come each class's average and standard deviation, which have no class."""
    runs, notes = _after(table, *_MS_DIAL_LAST), _ms_dial_notes(table).values()
    summaries = {
        at
        for cells in notes
        for at, cell in enumerate(cells)
        if cell.lower() in ("average", "stdev")
    }
    summaries |= {
        at for at in runs if notes and all({*own[at : at + 1]} <= MISSING for own in notes)
    }
    return {"peaks": {at: name for at, name in runs.items() if at not in summaries}}


MS_DIAL = WideReport(
    "MS-DIAL",
    known_by=[["Alignment ID"], _MS_DIAL_LAST, *_MS_DIAL_ION],
    ion=_MS_DIAL_ION,
    quantities=_ms_dial_runs,
    described=("Alignment ID", "Metabolite name", "Adduct type", "Adduct ion name", "Formula"),
    names_files=True,
    notes=_ms_dial_notes,
)

_PROGENESIS_BLOCKS = (
    "Normalised abundance",
    "Normalized abundance",
    "Raw abundance",
    "Spectral counts",
)


def _progenesis_runs(table: Table) -> Quantities:
    """A title stands over the first column of each block, and every block has the same runs."""
    titles = {normalized(own): own for own in _PROGENESIS_BLOCKS}
    starts = {
        titles[name]: at
        for cells in table.above
        for at, name in enumerate(map(normalized, cells))
        if name in titles
    }
    if not starts:
        return {}
    first = min(starts.values())
    ends = [at for at, cell in enumerate(table.above[-1]) if cell.lower() == "tags"]
    ends += [at for at, name in enumerate(table.header) if re.match("accepted|$", name, re.I)]
    count = min(at for at in (*starts.values(), *ends, len(table.header)) if at > first) - first
    return {
        title: {at: table.header[at] for at in range(start, start + count)}
        for title, start in starts.items()
        if table.header[start : start + count] == table.header[first : first + count]
    }


def _progenesis_notes(table: Table) -> Notes:
    """Between the titles and the header, each condition is named over its first run."""
    if any(normalized(cell) in map(normalized, _PROGENESIS_BLOCKS) for cell in table.above[-1]):
        return {}
    filled = [""]
    for cell in [*table.above[-1], *[""] * len(table.header)]:
        filled.append(cell or filled[-1])
    return {"Condition": filled[1:]}


_PROGENESIS_IDS = ("Compound", "#", "Accession")
PROGENESIS = WideReport(
    "Progenesis",
    known_by=[_PROGENESIS_IDS],
    ids=_PROGENESIS_IDS,
    quantities=_progenesis_runs,
    described=(
        "Accepted Compound ID",
        "Accepted Description",
        "Formula",
        "Accession",
        "Description",
    ),
    names_files=True,
    notes=_progenesis_notes,
)

DIANN = LongReport(
    "DIA-NN",
    known_by=["Protein.Group"],
    runs=("Run", "File.Name"),
    quantities=dict.fromkeys(("PG.MaxLFQ", "PG.Normalised", "PG.Quantity"), ("Protein.Group",))
    | dict.fromkeys(("Genes.MaxLFQ", "Genes.MaxLFQ.Unique"), ("Genes",)),
    # As its manual advises. After match-between-runs, the library's hold for the whole experiment.
    q_values=dict.fromkeys(("Q.Value", "Global.Q.Value", "Global.PG.Q.Value"), 0.01)
    | {"Lib.Q.Value": 0.01, "Lib.PG.Q.Value": 0.01, "PG.Q.Value": 0.05},
    decoy=["Decoy"],
    described=("Genes", "Protein.Names", "First.Protein.Description"),
)

_SPECTRONAUT_GROUPS = ("PG.ProteinGroups", "PG.ProteinAccessions", "PG.Genes")
_SPECTRONAUT_PEPTIDES = ("PEP.GroupingKey", "PEP.StrippedSequence")
SPECTRONAUT = LongReport(
    "Spectronaut",
    known_by=_SPECTRONAUT_GROUPS + _SPECTRONAUT_PEPTIDES,
    runs=("R.FileName", "R.Raw File Name", "R.Label"),
    quantities=dict.fromkeys(
        ("PG.Quantity", "PG.MS2Quantity", "PG.MS1Quantity"), _SPECTRONAUT_GROUPS
    )
    | {"PEP.Quantity": _SPECTRONAUT_PEPTIDES},
    q_values={"EG.Qvalue": 0.01, "PG.Qvalue": 0.01, "PG.QValue (Run-Wise)": 0.05},
    decoy=["EG.IsDecoy"],
    described=("PG.Genes", "PG.ProteinNames", "PG.ProteinDescriptions"),
    about_runs=("R.Condition", "R.Replicate"),
)

CBIOPORTAL_LONG = LongReport(
    "cBioPortal",
    known_by=("Hugo_Symbol", "Entrez_Gene_Id"),
    runs=["Sample_Id"],
    quantities={"Value": ("Hugo_Symbol", "Entrez_Gene_Id")},
    zero_is_missing=False,
)

REPORTS: tuple[WideReport | LongReport, ...] = (
    *(MAXQUANT, FRAGPIPE_TMT, FRAGPIPE, PROGENESIS, PROTEOME_DISCOVERER),
    *(MZMINE, MS_DIAL, DIANN, SPECTRONAUT, CBIOPORTAL_LONG),
)
