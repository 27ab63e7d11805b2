"""What fitting produces: the learner, its arrays, and the names that go with them."""

import dataclasses
import json
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from jsig.core.contracts import Learner, Relevance, Step
from jsig.learners.clinical import Clinical
from jsig.learners.published import Published
from jsig.numerics.batching import is_traced
from jsig.outcomes.figures import as_written
from jsig.outcomes.predictors import Predictor
from jsig.results.annotation import beside
from jsig.results.case_mix import CaseMix
from jsig.results.fingerprints import Fingerprints
from jsig.results.library import Library
from jsig.results.names import Names
from jsig.results.profile import Profile
from jsig.results.ranges import Ranges
from jsig.text.notebook import Tabular
from jsig.text.wording import in_lines, listed

_STATIC = {"static": True}


class Layout(NamedTuple):
    """What, beside the learner and the names, fixes the form of the parameters."""

    rows: int
    has_groups: bool
    has_batch: bool


class Training(NamedTuple):
    """What is remembered of a training set. A fit under jit or vmap has none."""

    key: Any
    patients: Any  # in each stratum
    profile: Profile
    ranges: Ranges | None = None
    fingerprints: Fingerprints | None = None
    case_mix: CaseMix | None = None
    library: Library | None = None


class Beside(NamedTuple):
    """What a fit keeps beside the learner's own parameters."""

    reference: Any = None  # the outcome's: the baseline hazard, or the training mean
    clinical: Any = None  # the parameters of the covariates alone
    clinical_reference: Any = None


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Signature(Tabular):
    """A fitted model with its whole chain, from `jsig.fit`. A pytree.

    Attributes:
        learner: What was fitted.
        params: What it learned.
        notes: What jsig decided unasked, and whatever else the fit had to say.
        feature_map: The map from raw input to features, if it was fitted on a feature source.
    """

    learner: Learner
    params: Any
    _relevance: Relevance
    _choices: dict[str, Any]
    _is_valid: Any
    _names: Names = dataclasses.field(metadata=_STATIC)
    _layout: Layout = dataclasses.field(metadata=_STATIC)
    _training: Training | None = None
    notes: tuple[str, ...] = dataclasses.field(default=(), metadata=_STATIC)
    feature_map: Any = dataclasses.field(default=None, metadata=_STATIC)
    # What a file adds: JSON, since whatever is static must be hashable.
    _history: str = dataclasses.field(default="{}", metadata=_STATIC)
    _beside: Beside = Beside()  # noqa: RUF009

    @property
    def outcome(self) -> str:
        """What it predicts: "classes", "survival" or "continuous"."""
        return self._names.kind

    @property
    def layers(self) -> tuple[str, ...]:
        """The layers of a `stack`, of which a new patient needs one or more."""
        return tuple(name for name, _ in self._names.layers)

    @property
    def covariates(self) -> tuple[str, ...]:
        """The clinical columns that a new patient needs."""
        return tuple(own.name for own in self._names.covariates)

    @property
    def covariate_weights(self) -> pd.DataFrame:
        """The covariates' slopes, as in `weights`: per unit, or for a level against the first."""
        names = [column for own in self._names.covariates for column in own.columns]
        slopes = self.learner.summary(self.params).covariate_slopes if names else None
        columns = {} if slopes is None else self._names.contrasts(slopes)
        return pd.DataFrame(columns, pd.Index(names, name="covariate"))

    @property
    def _predictor(self) -> Predictor:
        return self._names.outcome.predictor(self._names, self._beside.reference)

    def _alone(self) -> tuple[Learner, Any, Any]:
        """The covariates' own model: its learner, parameters and reference."""
        return Clinical(), self._beside.clinical, self._beside.clinical_reference

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels, in the order of `predict_proba`'s columns."""
        return self._names.classes

    @property
    def features(self) -> pd.Index:
        """Every feature that it was trained on; positions, if that was an array."""
        return self._names.feature_index(self._relevance.used.shape[-1])

    @property
    def needed_features(self) -> pd.Index:
        """The features that a new sample must have: those weighted, and those that steps read."""
        return self.features[np.asarray(self._needed)]

    @property
    def _needed(self) -> Any:
        """A step of the user's own that has no `trace_back` may read any column."""
        kinds = (type(part) for part in self.learner.walk() if isinstance(part, Step))
        own = (kind for kind in kinds if not kind.__module__.startswith("jsig."))
        is_unknown = any(kind.trace_back is Step.trace_back for kind in own)
        return np.ones(len(self.features), bool) if is_unknown else self._relevance.needed

    @property
    def _is_imported(self) -> bool:
        return any(isinstance(part, Published) for part in self.learner.walk())

    def _with_origin(self, **changes: Any) -> "Signature":
        """None takes an entry out."""
        history = json.loads(self._history)
        origin = (history.get("origin", {}) | changes).items()
        history["origin"] = {name: own for name, own in origin if own is not None}
        return dataclasses.replace(self, _history=json.dumps(history))

    @property
    def _library(self) -> Library | None:
        return None if self._training is None else self._training.library

    @property
    def training(self) -> dict[str, Any]:
        """How it was trained: `samples`, `patients` by stratum, `key` and, if loaded, more."""
        told: dict[str, Any] = {"samples": self._layout.rows, "grouped": self._layout.has_groups}
        told = {} if self._is_imported else told
        if self._training is not None:
            told["patients"] = dict(
                zip(self._names.strata, self._training.patients.tolist(), strict=True)
            )
            told["key"] = self._training.key.tolist()
        history = json.loads(self._history)
        return told | history.get("origin", {}) | {"versions": history.get("versions")}

    @property
    def validations(self) -> list[dict[str, Any]]:
        """The results that were saved with it, each as its `to_dict()` with its `kind`."""
        return json.loads(self._history).get("validations", [])

    @property
    def choices(self) -> dict[str, Any]:
        """The values that `tune` and `best_of` chose."""
        return {name: as_written(value) for name, value in self._choices.items()}

    @property
    def diagnostics(self) -> dict[str, Any]:
        """What the fit measured of itself, such as a forest's `out_of_bag_error`."""
        found = self.learner.summary(self.params).diagnostics
        return {name: as_written(value) for name, value in found.items()}

    @property
    def weights(self) -> pd.DataFrame:
        """The features that the classifier uses, most important first.

        `importance` compares features within this signature. A linear classifier also has
        slopes, per unit of the feature after any log or per-sample scaling: for two classes
        `coefficient`, towards the positive class; for more, a column for each class. For survival
        it is the log hazard ratio.
        """
        used, _, importance, slopes = jax.device_get(self._relevance)
        table = pd.DataFrame({"importance": importance}, self.features)
        if slopes is not None:
            table = table.assign(**self._names.contrasts(slopes))
        return table[used].sort_values("importance", ascending=False, kind="stable")

    @property
    def annotation(self) -> pd.DataFrame:
        """What `jsig.read` was told of the features in `weights`, such as their gene symbols."""
        return self._names.described(self.weights.index)

    @property
    def kept_samples(self) -> pd.DataFrame:
        """The training samples that `jcfo`, or `spr` or `rvm` on a kernel, keeps.

        For two classes each has a `coefficient`, towards the positive class; for more, a column
        for each class.
        """
        weights = self.learner.summary(self.params).kept_samples
        if weights is None:
            raise ValueError(
                "Only a signature of jcfo, or of spr or rvm with a kernel, keeps a few samples."
            )
        values, names = np.asarray(weights).T, [f"coefficient {label}" for label in self.classes]
        if len(self.classes) == 2:
            values, names = values if self._names.positive else -values, ["coefficient"]
        table = pd.DataFrame(values, self._names.sample_index(len(values)), names)
        return table.iloc[np.flatnonzero(values.any(axis=1))]

    @property
    def _described(self) -> list[str]:
        names, classes = list(map(str, self.features)), list(map(str, self.classes))
        return self.learner.described(self.params, names, classes)

    def to_frame(self) -> pd.DataFrame:
        """A row for each `feature` in use: its `weights` and its `annotation`."""
        table = beside(self.weights, self.annotation)
        return table.rename_axis("feature").reset_index(allow_duplicates=True)

    @property
    def _is_one(self) -> bool:
        return not is_traced(self) and self._relevance.used.ndim == 1

    def _shown(self) -> dict[str, pd.DataFrame] | None:
        if not self._is_one:
            return None
        clinical = {"Covariates": self.covariate_weights.reset_index()} if self.covariates else {}
        return {"": self.to_frame()} | clinical

    def __repr__(self) -> str:
        if not self._is_one:
            return f"<Signature of {self.learner.name}, traced or batched>"
        weights = self.weights
        top = pd.concat([weights, self.annotation.iloc[:, :3]], axis=1).head(10)
        table = top.to_string(float_format="{:.3g}".format, max_colwidth=40)
        predicted = listed(self.classes, 20) or self._names.outcome.in_words
        clinical = self.covariate_weights.to_string(float_format="{:.3g}".format)
        chosen = [own for own in self.choices.items() if not own[0].endswith("cut_off")]
        lines = [
            f"Signature for {predicted}, using {len(weights):,} of {len(self.features):,} features",
            *([table] if len(weights) else []),
            *([clinical] if self.covariates else []),
            *self._described,
            *(f"{name} = {value:.3g}" for name, value in self.diagnostics.items()),
            *(f"Chose {name} = {value:g}" for name, value in chosen),
            repr(self.learner),
            *in_lines([*self.notes, *self._predictor.notes(self.learner.is_calibrated())]),
        ]
        return "\n".join(lines)


def require_signature(candidate: Any, verb: str) -> None:
    if not isinstance(candidate, Signature):
        hint = " Fit it first, with jsig.fit." if isinstance(candidate, Learner) else ""
        raise TypeError(f"{verb} needs a signature, not {type(candidate).__name__}.{hint}")


def require_one_signature(candidate: Any, verb: str) -> None:
    """For work on the host, which takes neither tracers nor a batch from vmap."""
    require_signature(candidate, verb)
    if is_traced(candidate) or np.ndim(candidate._is_valid):
        raise ValueError(f"{verb} takes one signature, outside jit and vmap.")
    if not candidate._is_valid:
        raise ValueError("The fit of this signature failed under jit. Fit it outside to see why.")
