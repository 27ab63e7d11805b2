"""The cohort: all that is known of some samples, as one value that every verb takes."""

from __future__ import annotations

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from jsig.combinators.chain import Chain
from jsig.core.contracts import Learner, Step
from jsig.core.plans import TEN_FOLDS, LeaveOneBatchOut
from jsig.engine.compiling import under_trace
from jsig.outcomes.labels import observed
from jsig.outcomes.outcome import Outcome
from jsig.steps.preprocessing.batch import ComBat
from jsig.steps.preprocessing.counts import CountFilter, SizeFactors
from jsig.steps.preprocessing.distributions import LogCPM
from jsig.steps.preprocessing.elementwise import Clip, Log
from jsig.steps.preprocessing.imputation import Impute
from jsig.steps.selection.orders import ranks_within_samples
from jsig.text.clinical_columns import joined_by_id
from jsig.text.decided import decided_on
from jsig.text.wording import counted, progress
from jsig.verbs.inputs.annotated import as_table, in_obs, is_anndata, outcome_in_obs
from jsig.verbs.inputs.cohort_scaling import on_scaling, scale_cohorts
from jsig.verbs.inputs.encoding import Encoded, require_no_giveaway
from jsig.verbs.inputs.grouping import grouped_cohort
from jsig.verbs.inputs.layers import Widths, are_layers, joined, of_each
from jsig.verbs.inputs.matrix import Matrix, as_matrix
from jsig.verbs.inputs.per_sample import named_by, per_sample
from jsig.verbs.inputs.source import is_source, rows_of

Result = TypeVar("Result")
_BESIDE = ("groups", "batch", "positive", "covariates")


class Layer(NamedTuple):
    """The measurements, with what is known of them. All else in a cohort is by sample."""

    x: Any
    gaps: str = "auto"  # how `impute` is to fill them
    quality: pd.DataFrame | None = None  # of new spectra: `flags`, `usable` and figures
    widths: Widths = ()  # of several layers side by side: each one's name and columns


class Cohort:
    """Measurements, outcome, patients, batches and covariates. Every verb takes one for `x, y`.

    A Series or DataFrame is joined to `x` by id, and anything else by position.

    Args:
        x: Samples in rows: a DataFrame, an array, or a feature source such as `spectra.source`,
            whose features are learned anew on each outer training set. With an AnnData, the other
            arguments may be names of columns of its `obs`. A dict of these by name is several
            layers, for `stack`, which need not have the same samples.
        y: Labels of any type, `jsig.survival` or `jsig.continuous`. None for samples to predict.
        groups: The patient of each row. A patient stays on one side of every split, inner ones
            too, and rows that share a group and an outcome are averaged and count once. By default
            patients come from the sheet's patient column, from TCGA barcodes, and from sets of
            rows that look like replicates; the result says so. False makes each row a patient.
        batch: The centre or day of each row, for steps that use it and for figures by batch. If it
            predicts the outcome, there is a warning.
        positive: The disease class. Of two, by default the one whose name says so, or the later.
        covariates: Clinical columns, numeric or categorical, which are never filtered or penalized.
            A result is then that of features and covariates together, and also has `clinical`
            and `added_value`.
        cohort: The study of each row, in place of `batch`. Each is put on one scale as by
            `scale_cohorts`, and by default held out in turn.
        origin: Where it came from, in words, for signatures and reports.
    """

    def __init__(
        self,
        x: Any,
        y: Any = None,
        *,
        groups: Any = None,
        batch: Any = None,
        positive: Any = None,
        covariates: Any = None,
        cohort: Any = None,
        origin: Mapping[str, Any] | None = None,
    ) -> None:
        if batch is not None and cohort is not None:
            raise ValueError("A cohort is a batch already: give one or the other.")
        if is_anndata(x):
            y = outcome_in_obs(x, y)
            groups, batch, cohort = (in_obs(x, own) for own in (groups, batch, cohort))
            x, covariates = as_table(x), in_obs(x, covariates, several=True)
        if are_layers(x):
            others = observed(y).columns()[0] if y is not None else None, groups, batch, covariates
            bare = [own for own in others if np.ndim(own) and _ids_of(own) is None]
            table, widths = joined(x, bare)
            x = Layer(table, widths=widths)
        self.layer, self.y = x if isinstance(x, Layer) else Layer(x), y
        self.groups, self.batch = groups, batch if cohort is None else cohort
        self.positive, self.covariates = positive, covariates
        self.has_cohorts, self.origin = cohort is not None, dict(origin or {})
        self.warns_of_batch = True
        self.adjusted_for: Sequence[str] | None = None  # covariates beside a signature's own
        self.inputs: Sequence[Any] = ()  # its files, which no output may replace
        self._found: dict[Any, Any] | None = None
        if self.has_cohorts and self.layers:
            raise ValueError("Layers cannot be scaled by cohort. Give the cohort as the batch.")
        if self.has_cohorts and not isinstance(self.x, pd.DataFrame):
            raise ValueError("Only a table can be scaled by cohort. For spectra, give it as batch.")
        if isinstance(self.x, pd.DataFrame | np.ndarray) and self.x.ndim == 2:
            self._require_rows()

    def _require_rows(self) -> None:
        cells = np.broadcast_to(0, self.x.shape)
        rows = named_by(self.y, Matrix(cells, getattr(self.x, "index", None)))
        given = {"y": observed(self.y).columns()[0], "groups": self.groups, "batch": self.batch}
        for what, values in given.items():
            if np.ndim(values) == 1:
                per_sample(values, rows, what, False)

    @property
    def x(self) -> Any:
        """The measurements, as they were given."""
        return self.layer.x

    @property
    def layers(self) -> tuple[str, ...]:
        """The names of its layers, if it has any. Their features are `x`'s, as in `mrna:TP53`."""
        return tuple(name for name, _ in self.layer.widths)

    @property
    def outcome(self) -> type[Outcome]:
        return observed(self.y).outcome

    def plan(self, given: Any = None) -> Any:
        return given if given is not None else LeaveOneBatchOut() if self.has_cohorts else TEN_FOLDS

    @property
    def ids(self) -> pd.Index | None:
        """Of its samples: those of `x`, or else of `y`."""
        return pd.Index(self.x.samples) if is_source(self.x) else _ids_of(self.x, self.y)

    @property
    def beside(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _BESIDE}

    def replace(self, **changes: Any) -> Self:
        """A copy with another `x`, `y`, `groups`, `batch`, `positive` or `covariates`."""
        if strange := changes.keys() - {"x", *vars(self)}:
            raise TypeError(f"A cohort has no {min(strange)!r}.")
        if "x" in changes:
            x, widths = joined(x) if are_layers(x := changes.pop("x")) else (x, self.layer.widths)
            changes["layer"] = self.layer._replace(x=x, widths=widths)
        changed = copy.copy(self)
        vars(changed).update({"_found": None} | changes)
        return changed

    def take(self, rows: np.ndarray) -> Self:
        """The samples that a mask marks."""
        if rows.all():
            return self

        def taken(values: Any) -> Any:
            if isinstance(values, Mapping):
                return {name: taken(own) for name, own in values.items()}
            if (ids := _ids_of(values)) is not None and self.ids is not None:
                at = joined_by_id(pd.Series(range(len(ids)), ids), self.ids, "a column")
                return values.iloc[at.to_numpy()[rows]]
            if isinstance(values, list | tuple):
                return pd.Series(values).to_numpy()[rows]
            return (
                values[rows]
                if hasattr(values, "__len__") and not isinstance(values, str)
                else values
            )

        quality = None if self.layer.quality is None else self.layer.quality[rows]
        parts = {
            name: taken(getattr(self, name)) for name in ("y", "groups", "batch", "covariates")
        }
        return self.replace(layer=self.layer._replace(x=self.x[rows], quality=quality), **parts)

    def for_one_call(self, **changes: Any) -> Self:
        """A copy that is checked only once. The user's own is not, as its tables may change."""
        return (
            self if self._found is not None and not changes else self.replace(_found={}, **changes)
        )

    def _once(self, what: Any, find: Callable[[], Result]) -> Result:
        found = {} if self._found is None else self._found
        return found[what] if what in found else found.setdefault(what, find())

    def x_for(self, learner: Learner) -> Any:
        """Cohorts are put on one scale, unless the learner ranks the features of each sample."""
        is_ranked = self.has_cohorts and ranks_within_samples(learner)
        return self.x if is_ranked else self._on_one_scale()

    def _on_one_scale(self) -> Any:
        if not self.has_cohorts:
            return self.x
        return self._once("scaled", lambda: scale_cohorts(self.x, self.batch))

    def encoded(self, learner: Learner, matrix: Matrix | None = None, **given: Any) -> Encoded:
        """In numbers, and checked. `matrix` has the values, if the caller has them."""
        if self.y is None:
            raise ValueError("There is no outcome to learn. Give y, or name its column (--label).")
        x = self.x_for(learner)

        def encode() -> Encoded:
            values = matrix or (rows_of(x) if is_source(x) else as_matrix(x))
            found = grouped_cohort(
                values, x, self.y, layers=self.layer.widths, **self.beside, **given
            )
            if not under_trace(found.data):
                require_no_giveaway(found)
            names = dataclasses.replace(found.names, has_cohorts=self.has_cohorts)
            return dataclasses.replace(found, names=names).noting(*on_scaling(x), *decided_on(x))

        is_plain = matrix is None and all(own is None for own in given.values())
        return self._once(x is self.x, encode) if is_plain else encode()

    def one_layer(self, name: str) -> Self:
        """For `completed`: that layer's values in the samples that have it."""
        x = self.x.layers[name] if is_source(self.x) else of_each(self.x, self.layer.widths)[name]
        x = x if is_source(x) else x[~np.asarray(pd.isna(x)).all(axis=1)]
        return self.replace(layer=Layer(x, self.layer.gaps))

    def require_one_layer(self, verb: str) -> None:
        if self.layers:
            raise ValueError(f"{verb} takes one table of features, and not layers.")

    def completed(self, steps: Sequence[Any], later: Sequence[Step] = ()) -> list[Any]:
        """The steps, with room for every batch, and with imputation unless `later` ones do it."""
        steps = Chain(*steps).parts if steps else ()
        if self.has_cohorts and any(isinstance(step, Log | Clip) for step in steps):
            raise ValueError(
                "Cohorts are compared by ranks, which are the same for logs and raw values. Leave "
                "out --log, --floor and --ceiling."
            )
        of_counts = LogCPM | SizeFactors | CountFilter
        if self.has_cohorts and any(isinstance(step, of_counts) for step in steps):
            progress(
                "note: counts are divided by library size and ranked, in place of their steps."
            )
            steps = [step for step in steps if not isinstance(step, of_counts)]
        if self.batch is not None and ComBat() in steps:
            sized = ComBat(max_batches=max(2, pd.Series(self.batch).nunique()))
            steps = [sized if step == ComBat() else step for step in steps]
        handling = [own.missing_values for own in (*steps, *later)] + ["refused"]
        first = next(at for at, own in enumerate(handling) if own != "passed on")
        if handling[first] == "imputed" or is_source(self.x) or not np.any(pd.isna(self.x)):
            return list(steps)
        return [*steps[:first], Impute(self.layer.gaps), *steps[first:]]

    def __repr__(self) -> str:
        if is_source(self.x) or np.ndim(self.x) != 2:
            size = counted(len(getattr(self.x, "samples", self.x)), "sample")
        else:
            size = f"{counted(len(self.x), 'sample')} x {counted(np.shape(self.x)[1], 'feature')}"
        parts = [self.outcome.in_words] * (self.y is not None)
        parts += [f"the layers {' + '.join(self.layers)}"] * bool(self.layers)
        parts += [name for name, own in self.beside.items() if np.ndim(own)]
        return f"Cohort of {size}" + f", with {', '.join(parts)}" * bool(parts)


def _ids_of(*holders: Any) -> pd.Index | None:
    indices = (getattr(own, "index", None) for own in holders)
    return next((own for own in indices if isinstance(own, pd.Index)), None)


def cohort_of(x: Any, y: Any = None, **beside: Any) -> Cohort:
    """From a verb's arguments, of which `x` may be a cohort already."""
    given = {name: own for name, own in beside.items() if own is not None}
    return (
        x.for_one_call(**given) if isinstance(x, Cohort) else Cohort(x, y, **given).for_one_call()
    )


def takes_cohort(verb: Callable[..., Result]) -> Callable[..., Result]:
    """Let callers give, for the argument `cohort`, its parts: `x, y` and keywords."""
    at = list(inspect.signature(verb).parameters).index("cohort")

    @functools.wraps(verb)
    def called(*arguments: Any, **options: Any) -> Result:
        before, rest = arguments[:at], list(arguments[at:])
        key = "cohort" if "cohort" in options and "x" not in options else "x"
        if (x := rest.pop(0) if rest else options.pop(key, None)) is None:
            raise TypeError(f"{verb.__name__} needs a cohort, or x and y.")
        y = None
        if not isinstance(x, Cohort):
            if not rest and "y" not in options:
                raise TypeError(f"{verb.__name__} needs y after x, or a jsig.Cohort for both.")
            y = rest.pop(0) if rest else options.pop("y")
        cohort = cohort_of(x, y, **{name: options.pop(name, None) for name in _BESIDE})
        if len(before) < at:
            return verb(*before, cohort=cohort, **options)
        return verb(*before, cohort, *rest, **options)

    called.__doc__ = (
        f"{inspect.getdoc(verb)}\n\nFor `cohort`, you may give `x, y` and any of `groups=`, "
        "`batch=`, `positive=` and `covariates=`."
    )
    return called
