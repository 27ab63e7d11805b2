"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jsig.io.writing import require_fit_for_page, require_fit_for_table


def _for_table(path: Path | None) -> Path | None:
    require_fit_for_table(path)
    return path


def _for_page(path: Path | None) -> Path | None:
    require_fit_for_page(path)
    return path


_DATA = (
    "A matrix (TSV, CSV, Excel, GEO, GCT, RES, ARFF, AnnData); counts (featureCounts, HTSeq, STAR, "
    "salmon, kallisto, RSEM), also as a folder or a quoted pattern such as 'salmon/*/quant.sf'; "
    "proteins (MaxQuant, DIA-NN, Olink, SomaScan); or a sheet whose `file` column names spectra."
)
Data = Annotated[Path, Argument(help=_DATA)]
Samples = Annotated[Path | None, Option(help="A sample sheet, joined to DATA by sample id.")]
Cohorts = Annotated[
    list[Path],
    Argument(help=f"{_DATA} Several matrices are cohorts, joined on the features that they share."),
]
Sheets = Annotated[
    list[Path] | None,
    Option(help="A sample sheet, joined to DATA by sample id. One, or one for each DATA."),
]
Label = Annotated[
    str | None, Option(metavar="COLUMN", help="The class of each sample. [default: label]")
]
Time = Annotated[
    str | None, Option(metavar="COLUMN", help="For survival: the time to the event or last visit.")
]
Event = Annotated[
    str | None, Option(metavar="COLUMN", help="For survival: 1, yes or dead for an event.")
]
EventValue = Annotated[
    list[str] | None,
    Option(metavar="VALUE", help="What marks an event in any other coding. Repeatable."),
]
Value = Annotated[str | None, Option(metavar="COLUMN", help="A measured value to predict.")]
Covariates = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="A clinical column that the features must add to. Repeatable."),
]
Categorical = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="A covariate whose numbers only name levels. Repeatable."),
]
Cohort = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The study: each is put on one scale, and held out in turn."),
]
Keep = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Use only the samples with this value. Repeatable."),
]
Horizon = Annotated[
    float | None,
    Option(metavar="TIME", help="For survival: when to judge. [default: about the median time]"),
]
RiskGroups = Annotated[int, Option(min=2, max=4, help="For survival: how many risk groups.")]
Specificity = Annotated[
    float | None,
    Option(min=1e-6, max=1, help="Set the threshold for this specificity, inside the folds."),
]
Coverage = Annotated[
    float | None,
    Option(min=0.5, max=0.999, help="Answer with sets of classes this sure, and flag unknowns."),
]
Calibrate = Annotated[
    bool, Option("--calibrate", help="Calibrate on further folds, apart from the tuning (slow).")
]
FeatureTable = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        callback=_for_table,
        help="Write every feature's weight, fold change, p-value and FDR.",
    ),
]
Report = Annotated[
    Path | None,
    Option(metavar="FILE.html", callback=_for_page, help="Write a page with plots and methods."),
]
Group = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="The patient, whose samples stay together; or none. [default: found in the data]",
    ),
]
Batch = Annotated[str | None, Option(metavar="COLUMN", help="The centre or day of measurement.")]
Positive = Annotated[
    str | None,
    Option(
        metavar="CLASS",
        help="The disease class; by default told by the names, or the later of two.",
    ),
]
SamplesIn = Annotated[
    str | None, Option(metavar="rows|columns", help="Where DATA's samples are, if ids cannot tell.")
]
Decimal = Annotated[
    str | None, Option(metavar=".|,", help="DATA's decimal mark, if its numbers cannot tell.")
]
Part = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Which of DATA's matrices: a worksheet, an AnnData layer, STAR's strand (reverse), "
        "salmon's TPM, a MaxQuant or DIA-NN quantity (iBAQ, Genes.MaxLFQ), or Olink's detected.",
    ),
]
Codes = Annotated[
    str | None,
    Option(
        metavar="index|appearance", help="How to read a CLS file's codes, if they are ambiguous."
    ),
]
Annotations = Annotated[
    list[str] | None,
    Option(
        "--annotation",
        metavar="NAME",
        help="A column or row of DATA that holds numbers but no measurements. Repeatable.",
    ),
]
Features = Annotated[
    Path | None, Option(metavar="FILE", help="A table that describes the features, by their ids.")
]

SignatureFile = Annotated[Path, Argument(help="A signature, from `jsig train` or `jsig.save`.")]
IdMap = Annotated[
    Path | None,
    Option(metavar="FILE", help="Two columns: DATA's feature ids and the signature's."),
]
Impute = Annotated[
    bool, Option("--impute", help="Fill in absent features and missing values from training.")
]
AnyScale = Annotated[
    bool, Option("--any-scale", help="Make calls even if the values seem to be on another scale.")
]

Steps = Annotated[
    list[str] | None,
    Option(
        "--step", metavar="NAME", help="A step before the learner, inside the folds. Repeatable."
    ),
]
Floor = Annotated[float | None, Option(help="First raise all lower values to this.")]
Ceiling = Annotated[float | None, Option(help="First lower all higher values to this.")]
Log = Annotated[bool, Option("--log", help="Take log2, after --floor and before any --step.")]

Seed = Annotated[
    int, Option(min=0, max=2**31 - 1, help="Fixes the folds and all else that is random.")
]
Json = Annotated[bool, Option("--json", help="Print JSON alone on standard output.")]
Prevalence = Annotated[
    float | None, Option(min=1e-12, max=1, help="Add predictive values at this share of positives.")
]
