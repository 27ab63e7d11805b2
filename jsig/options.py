"""Every option of an analysis, once: for the commands' flags, for manifests and for Python."""

import dataclasses
import math
import numbers
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from jsig.recipes import recipe_name
from jsig.recipes.steps import of_layer, step_named
from jsig.text.limits import MOST_PERMUTATIONS
from jsig.text.supported_outcomes import outcomes_of, unserved

_IN_WORDS = {str: "text in quotes", Path: "a path in quotes", int: "a whole number", float: "a number", bool: "true or false"}  # fmt: skip


class Group(NamedTuple):
    title: str
    commands: str  # those that take its options, unless an option names its own
    is_for_reading: bool = False

    def __call__(self, help: str, metavar: str = "", default: Any = None, **rest: Any) -> Any:
        """`rest` may have the `flag`, the `commands`, and the `least` and `most` value."""
        told = {"group": self, "help": help, "metavar": metavar, "commands": self.commands}
        return dataclasses.field(default=default, metadata=told | rest)


_LEARNING = "validate train panel"
_LABELLED, _ALL = f"{_LEARNING} evaluate", f"{_LEARNING} evaluate predict"
_OUTCOME = Group("Outcome", _LABELLED, True)
_SAMPLES = Group("Samples", _ALL, True)
_LEARNER = Group("Learner", _LEARNING)
_FOLDS = Group("Cross-validation", _LEARNING)
_MORE = Group("Further figures", "validate")
_NEW = Group("New samples", "predict evaluate")
_OUTPUT = Group("Output", _LEARNING)
_FILE = Group("What DATA itself may not tell", _ALL, True)
CONTROLS = Group("Pooled QC runs and blanks", f"{_LEARNING} features", True)
SPECTRA = Group("Spectra and LC-MS runs", f"{_LEARNING} features", True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """A sequence is a flag that may be repeated."""

    # fmt: off
    label: str | None = _OUTCOME("The class of each sample. [default: label]", "COLUMN")
    positive: str | None = _OUTCOME("The disease class; by default told by the names, or the later of two.", "CLASS")
    time: str | None = _OUTCOME("For survival: the time to the event or last visit.", "COLUMN")
    event: str | None = _OUTCOME("For survival: 1, yes or dead for an event.", "COLUMN")
    event_value: Sequence[str] = _OUTCOME("What marks an event in any other coding.", "VALUE", ())
    value: str | None = _OUTCOME("A measured value to predict.", "COLUMN")
    covariates: Sequence[str] = _OUTCOME("A clinical column that the features must add to, and that effects are adjusted for.", "COLUMN", (), flag="covariate")
    categorical: Sequence[str] = _OUTCOME("A covariate whose numbers only name levels.", "COLUMN", ())

    layers: Sequence[str] = _SAMPLES("In place of DATA: one of several assays, of which a patient may lack some.", "NAME=FILE", (), flag="layer", commands="validate train evaluate predict")
    samples: Sequence[Path] = _SAMPLES("A sample sheet, joined to DATA by id. Several join each other, or go one with each DATA.", "SHEET", ())
    group: str | None = _SAMPLES("The patient or specimen, whose samples stay together and are averaged; or none. [default: found in the data, except by predict]", "COLUMN")
    batch: str | None = _SAMPLES("The centre or day of measurement.", "COLUMN", commands=_LABELLED)
    cohort: str | None = _SAMPLES("The study: each is put on one scale, and held out in turn.", "COLUMN")
    keep: Sequence[str] = _SAMPLES("Use only the samples with this value.", "COLUMN=VALUE", ())

    learners: Sequence[str] = _LEARNER("One of `jsig learners`, or all. [default: pam for classes, else lasso]", "NAME", (), flag="learner", commands="validate")
    floor: float | None = _LEARNER("First raise all lower values to this.")
    ceiling: float | None = _LEARNER("First lower all higher values to this.")
    log: bool = _LEARNER("Take log2, after --floor and before any --step but pqn.", default=False)
    steps: Sequence[str] = _LEARNER("A step before the learner, inside the folds; as LAYER:NAME, for one layer.", "NAME", (), flag="step")
    specificity: float | None = _LEARNER("Set the threshold for this specificity, inside the folds.", least=1e-6, most=1)
    coverage: float | None = _LEARNER("Give conformal prediction sets with this coverage, and flag unknowns.", least=0.5, most=0.999, commands="validate train")
    false_alarms: float | None = _LEARNER("For spectra, or with --coverage: how often an ordinary sample may be called unknown; 0 for never. [default: 0.05]", "RATE", least=0, most=0.5)
    calibrate: bool = _LEARNER("Calibrate on further folds, apart from the tuning (slow).", default=False, commands="validate train")

    validate: bool = _FOLDS("Cross-validate first, and record the result in the file.", default=False, commands="train")
    folds: int = _FOLDS("Outer folds.", default=10, least=2)
    repeats: int = _FOLDS("How often they are drawn.", default=10, least=1)
    loo: bool = _FOLDS("Leave-one-out instead.", default=False, commands="validate")
    metric: str | None = _FOLDS("What to pick the best by, such as auc or brier.", "NAME", commands="validate panel")
    nested: bool = _FOLDS("Pick the best learner anew inside the folds, for the figure to report.", default=True, flag="nested-pick", commands="validate")
    seed: int = _FOLDS("Fixes the folds and all else that is random.", default=0, least=0, most=2**31 - 1, commands=_LABELLED)
    checkpoint: Path | None = _FOLDS("Keep finished work here, and go on from it.", "FOLDER", commands="validate")

    permutations: int = _MORE("A p-value from N permutations.", "N", 0, least=0, most=MOST_PERMUTATIONS)
    bootstrap: int = _MORE("The .632+ error from N bootstrap replicates.", "N", 0, least=0, most=100_000)
    bates: bool = _MORE("The interval of Bates et al., at 2,750 more fits.", default=False)
    prevalence: float | None = _MORE("Predictive values at this share of positives.", least=1e-12, most=1)
    horizon: float | None = _MORE("For survival: when to judge. [default: about the median time]", "TIME", commands="validate evaluate")
    at: Sequence[float] = _MORE("For survival: the survival probability at this time.", "TIME", (), commands="predict")
    risk_groups: int = _MORE("For survival: how many risk groups.", default=2, least=2, most=4, commands="validate evaluate predict")
    width: Sequence[str] = _MORE("The patients that a validation needs for a 95% interval this wide.", "[METRIC=]WIDTH", (), commands="validate evaluate")
    against: Sequence[Path] = _MORE("Another signature, to compare on the same patients.", "FILE", (), commands="evaluate")
    random_signatures: int = _MORE("Compare with N random sets of as many features.", "N", 0, least=0, most=100_000, commands="evaluate")
    details: bool = _MORE("What else the model says, and the quality of spectra.", default=False, commands="predict")

    id_map: Path | None = _NEW("Two columns: DATA's feature ids and the signature's.", "FILE")
    impute: bool = _NEW("Fill in absent features and missing values from training.", default=False)
    any_scale: bool = _NEW("Make calls even if the values seem to be on another scale.", default=False)
    keep_training: bool = _NEW("Judge the training samples too, which is optimistic.", default=False, commands="evaluate")

    report: Path | None = _OUTPUT("Write a page with plots and methods.", "FILE.html", commands="validate panel evaluate")
    figures: Path | None = _OUTPUT("Write the page's figures as SVG and PDF, and its tables as TSV.", "FOLDER", commands="validate panel evaluate")
    recalibrate: Path | None = _OUTPUT("Write a new signature, calibrated for this cohort.", "FILE", commands="evaluate")
    curves: bool = _OUTPUT("Fit validation and learning curves for the page.", default=True, commands="validate")
    feature_table: Path | None = _OUTPUT("Write every feature's weight, fold change, p-value and FDR.", "FILE")

    features: Path | None = _FILE("A table that describes the features, by their ids.", "FILE", commands=_LEARNING)
    annotations: Sequence[str] = _FILE("A column or row that holds numbers but no measurements.", "NAME", (), flag="annotation")
    part: str | None = _FILE("Which matrix: a worksheet, an AnnData layer, STAR's strand (reverse), salmon's TPM, a tool's quantity (iBAQ), a cBioPortal study's file (rppa), or Olink's detected.", "NAME")
    codes: str | None = _FILE("How to read a CLS file's codes.", "index|appearance", commands=_LABELLED)
    samples_in: str | None = _FILE("Where the samples are.", "rows|columns")
    decimal: str | None = _FILE("The decimal mark.", ".|,")

    controls: bool = CONTROLS("Set apart the rows that the sheet marks as such, and judge the features by them.", default=True, commands=f"{_ALL} features")
    max_cv: float | None = CONTROLS("Drop features with a higher coefficient of variation in the QC runs. [default: 0.3]", least=0)
    min_blank_ratio: float | None = CONTROLS("Drop features that are not this many times as high as in the blanks. [default: 3]", least=0)

    preset: str | None = SPECTRA("The 3 Da bins of Weis et al., or MALDIquant's customary settings.", "weis|maldiquant")
    mz_range: tuple[float, float] | None = SPECTRA("Use only this part of each spectrum.", "LOW HIGH")
    resolution: float | None = SPECTRA("m/z over peak width; by default learned from the spectra.")
    snr: float | None = SPECTRA("The least signal-to-noise ratio of a peak in a spectrum.")
    min_frequency: float | None = SPECTRA("The share of spectra or runs that must show a peak.")
    calibrants: Sequence[float] = SPECTRA("Align spectra to this m/z. Give three or more.", "MZ", (), flag="calibrant")
    bin_width: float | None = SPECTRA("Fixed bins of m/z, and not peaks.")
    cache: Path | None = SPECTRA("Keep each processed spectrum here, for later runs.", "FOLDER")
    skip_unreadable: bool = SPECTRA("Leave out and list the files that cannot be read.", default=False, commands=f"{SPECTRA.commands} evaluate")
    ppm: float | None = SPECTRA("For LC-MS: the mass tolerance. [default: measured]")
    noise: float | None = SPECTRA("For LC-MS: the intensity of the noise. [default: measured]")
    peak_seconds: tuple[float, float] | None = SPECTRA("For LC-MS: the narrowest and widest peak to keep.", "LOW HIGH")
    trace_seconds: float | None = SPECTRA("For LC-MS: the shortest trace. [default: five scans]")
    shift_seconds: float | None = SPECTRA("For LC-MS: the largest drift in time to look for. [default: a tenth of the run, or 60]")
    every_ion: bool = SPECTRA("For LC-MS: columns for isotopes, adducts and fragments too.", default=False)
    correct_drift: bool = SPECTRA("For LC-MS: by the sheet's columns qc, order and batch.", default=False)
    # fmt: on

    @classmethod
    def of(cls, fields: Sequence[Any], given: Mapping[str, Any], where: str) -> Self:
        """From values under their own names or those of their flags. Only `fields` may be given."""
        return cls(**checked(fields, given, where))

    def __post_init__(self) -> None:
        for name in (own for own in self.learners if isinstance(own, str) and own != "all"):
            recipe_name(name)
        for step in (own for own in self.steps if isinstance(own, str)):
            step_named(of_layer(step)[1])

    @property
    def layer_files(self) -> dict[str, Path]:
        pairs = [own.partition("=") for own in self.layers]
        if bare := [
            own
            for own, (name, _, file) in zip(self.layers, pairs, strict=True)
            if not (name and file)
        ]:
            raise ValueError(f"--layer takes NAME=FILE, not {bare[0]!r}.")
        files = {name.strip(): Path(file).expanduser() for name, _, file in pairs}
        if len(files) < len(pairs):
            raise ValueError("Two layers have the same name.")
        return files

    def require_data(self, data: Sequence[Any]) -> None:
        if bool(len(data)) == bool(self.layers):
            raise ValueError("Give DATA or, in its place, --layer NAME=FILE for each layer.")

    def among(self, fields: Sequence[Any]) -> dict[str, Any]:
        """Those of `fields` that differ from their defaults."""
        values = {own.name: (getattr(self, own.name), own.default) for own in fields}
        return {name: own for name, (own, usual) in values.items() if repr(own) != repr(usual)}

    def require_suited(self, outcome: Any, outcomes: Any) -> None:
        """Refuse what belongs only to others of the `outcomes`."""
        outcome.metric(self.metric)
        for name in self.among(dataclasses.fields(self)).keys() - set(outcome.options):
            if owners := [own.in_words for own in outcomes if name in own.options]:
                raise ValueError(f"--{name} is for {owners[0]}, not {outcome.in_words}.")

    def require_served(self, outcome: Any) -> None:
        """Refuse a recipe that cannot learn the outcome, before any other is run."""
        for name in (own for own in self.learners if isinstance(own, str) and own != "all"):
            if outcome.learned_as() not in outcomes_of(recipe_name(name)):
                raise unserved(name, outcome)


def fields_of(command: str, *, for_reading: bool | None = None) -> list[Any]:
    """A command's options; or only those that say, or do not say, how to read DATA."""
    return [
        own
        for own in dataclasses.fields(Options)
        if command in own.metadata["commands"].split()
        and for_reading in (None, own.metadata["group"].is_for_reading)
    ]


def flag_of(field: Any) -> str:
    return field.metadata.get("flag", field.name.replace("_", "-"))


def kind_of(field: Any) -> tuple[Any, Any]:
    """`Sequence`, `tuple` or None, and the type of the entries."""
    kind = field.type if typing.get_origin(field.type) is Sequence else (*typing.get_args(field.type), field.type)[0]  # fmt: skip
    return typing.get_origin(kind), (*typing.get_args(kind), kind)[0]


def checked(fields: Sequence[Any], given: Mapping[str, Any], where: str) -> dict[str, Any]:
    known = {name: own for own in fields for name in (flag_of(own).replace("-", "_"), own.name)}
    found: dict[str, Any] = {}
    for name, value in given.items():
        if (field := known.get(name.lower().replace("-", "_"))) is None:
            names = ", ".join(own.name for own in fields)
            raise ValueError(f"{name!r} in {where} is not one of {names}.")
        if value is None:
            continue
        if field.name in found:
            raise ValueError(f"{field.name!r} is given twice in {where}.")
        (container, kind), what = kind_of(field), f"{name!r} in {where}"
        if field.name == "layers" and isinstance(value, Mapping):
            value = [f"{layer}={file}" for layer, file in value.items()]
        entries = list(value) if container and isinstance(value, list | tuple) else [value]
        entries = [_entry(own, kind, field.metadata, what) for own in entries]
        if container is tuple and len(entries) != 2:
            raise ValueError(f"{what} must be two numbers, not {value!r}.")
        found[field.name] = tuple(entries) if container else entries[0]
    return found


def _entry(value: Any, kind: Any, told: Mapping[str, Any], what: str) -> Any:
    if not isinstance(value, str | numbers.Real | list | dict):
        return value  # such as a learner, a step or a table
    accepted: Any = {
        str: str | int | (float if "WIDTH" in told["metavar"] else int),
        Path: str,
        int: numbers.Integral,
        float: numbers.Real,
    }
    if not isinstance(value, accepted.get(kind, kind)) or isinstance(value, bool) != (kind is bool):
        raise ValueError(f"{what} must be {_IN_WORDS[kind]}, not {value!r}.")
    least, most = told.get("least", -math.inf), told.get("most", math.inf)
    if kind in (int, float) and not least <= kind(value) <= most:
        limits = f"from {least:g} to {most:g}" if most < math.inf else f"at least {least:g}"
        raise ValueError(
            f"{what} must be {limits if value == value else 'a number'}, not {value!r}."
        )
    return kind(value)
