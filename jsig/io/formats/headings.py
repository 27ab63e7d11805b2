"""What the headings of a table say of the columns under them."""

import re
from collections.abc import Sequence

from jsig.io.delimited import normalized


def _form(pattern: str) -> re.Pattern[str]:
    """A space in the pattern stands for any separator, or none."""
    return re.compile(pattern.replace(" ", r"[\s_.-]?"), re.IGNORECASE)


SAMPLE = _form(r"(sample)? (id|name)|samples?")
RUN = _form(r"(sample|run|(raw )?file)( (id|name))?|experiment")
FEATURE = _form(
    r"(gene|feature|probe|protein|transcript|entrez|ensembl) (set)? (id|name|symbol)?s?"
    r"|id( ref)?|name|symbol|accession|m/?z|mass|(pg )?protein (group|accession)s?"
)
# Ids that can only be of genes or probes.
KNOWN_FEATURE = re.compile(
    r"ENS[A-Z]*[GT]\d{11}.*|cg\d{8}|MIMAT\d+|hsa-.+|.+_at|ILMN_\d+|C\d+orf\d+|ZNF\d\d+|SLC\d+A\d+"
    r"|A1BG|ACTB|GAPDH|MKI67"
)
# Text that cannot be the ids, wherever it stands.
DESCRIPTION = _form(
    r".*description|(gene )?(title|(bio)?type)|chr(om|omosome)?|strand|start|end|location"
    r"|(remark|note|comment)s?"
)
# Numbers that are no measurements, such as cBioPortal's, featureCounts' and Spectronaut's.
ABOUT_FEATURES = _form(
    r"(gene|transcript|probe|protein|exon|tx|eff|effective|sequence)? (id|length|start|end)"
    r"|entrez.*|(start|end) (position|pos)|stop|width|chr(om|omosome)?( name)?|strand|index|gi"
    r"|(percent(age)? )?gc( content)?|array address id|(pg|eg|pep)\..*|mw( \[kda\])?"
    r"|mol(ecular)?\.? weight.*|calc\.? pi|#\s.+|(sequence )?coverage( \[%\])?|score"
    r"|(protein|top peptide) probability|number of .+|sum pep score|coverage in percent|mw in kda"
    r"|row (m/z|retention time)"
)
ABOUT_SAMPLES = _form(
    r"(patient|subject|donor|batch|replicate)( (id|no|number))?|class|group|index"
    r"|(grand )?totals?|total (read|count)s?|lib(rary)? sizes?|(size|norm) factors?"
    r"|sum|mean|average|median"
)
SUMMARY = _form(
    r"((grand|row|col|column) )?(totals?|sums?|means?|average|avg|median|sd|st(d|dev|d dev)"
    r"|variance):?|total (read|count)s?"
)
# Of a test or of a measurement's quality. A sample's name may stand before or after these.
_STATISTIC = _form(
    r"(?<![a-z0-9])(detection( p| score)?|(adj |detection )?[pq] val(ue)?s?|p adj(ust(ed)?)?|fdr"
    r"|log(2|10)? (fc|fold change)|fold change"
    r"|base mean|lfc se|ave expr|bead std(ev|err)?|avg nbeads|narrays|array stdev"
    r"|(min|max) signal|abs call|std (err(or)?|dev)|stdev|spectral count|(?<!\d\.)peptides$"
    r"|(?<=\.)pg\.(?!quantity|ms2quantity)\w+)(?![a-z])"
)
# These are statistics only in the company of the one that names their tool.
_BESIDE = {"lfcse": ("stat",), "aveexpr": ("t", "B", "F"), "logfc": ("logCPM", "LR", "F")}
# What Illumina's software, Spectronaut and FragPipe add to a sample's name.
_QUANTITY = _form(
    r"^\[\d+\]\s|^avg signal | avg signal$|(\.(raw|d|wiff|htrms))?\.pg\.(ms2)?quantity$"
    r"|\s(maxlfq\s)?intensity$"
)


def sample_id_column(header: Sequence[str]) -> int | None:
    named = [c for c, name in enumerate(header) if SAMPLE.fullmatch(name)]
    return min(named, key=lambda c: "sample" not in header[c].casefold(), default=None)


def statistics_in(header: Sequence[str]) -> list[int]:
    """The columns of p-values, errors and summaries, in a table with a column for each sample."""
    names = set(map(normalized, header))
    beside = {own for mark, others in _BESIDE.items() if mark in names for own in others}
    return [
        column
        for column, name in enumerate(header)
        if _STATISTIC.search(name)
        or SUMMARY.fullmatch(name)
        or name in beside
        # FragPipe gives each sample's intensity both raw and normalised.
        or (name.endswith(" Intensity") and normalized(f"{name[:-9]}MaxLFQ Intensity") in names)
    ]


def without_quantity(heading: str) -> str:
    return _QUANTITY.sub("", heading)
