"""Signatures as a description in JSON and named arrays, to and from a file."""

import dataclasses
import importlib.metadata
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jsig.combinators.calibration import with_probabilities
from jsig.core.contracts import Relevance
from jsig.io.container import read_container, write_container
from jsig.io.encoding import decode, encode, from_arrays, to_arrays
from jsig.io.migrations import Arrays, migrate
from jsig.io.probes import probe_arrays, require_same_answers
from jsig.io.sheets import PathLike
from jsig.results.annotation import pack
from jsig.results.case_mix import CaseMix
from jsig.results.cross_validation import CrossValidation
from jsig.results.fingerprints import Fingerprints
from jsig.results.library import Library
from jsig.results.names import Covariate, Names
from jsig.results.performance import Performance
from jsig.results.profile import Profile
from jsig.results.ranges import Ranges
from jsig.results.signature import Beside, Layout, Signature, Training, require_one_signature
from jsig.text.wording import Decision
from jsig.verbs.fitting import parameter_layout
from jsig.verbs.inputs.layers import LayerMaps


def save(
    signature: Signature, path: PathLike, *, validation: Performance | Sequence[Performance] = ()
) -> None:
    """Write a signature to one file, which every later release of jsig opens.

    The file holds the whole chain from raw values on, as arrays and JSON, and no code. It
    appears whole or not at all. A learner of your own must be `register`ed first.

    Args:
        signature: From `fit` or `load`.
        path: By custom it ends in `.jsig`.
        validation: Results to record with it: its learner's `cross_validate`, or `evaluate`s.
    """
    require_one_signature(signature, "save")
    names, relevance = signature._names, signature._relevance
    signature = with_validations(signature, validation)
    history = json.loads(signature._history)
    description = {
        "learner": encode(signature.learner),
        "code": repr(signature.learner),
        "classes": encode(names.classes),
        "positive": names.positive,
        "features": encode(names.features),
        "samples": encode(names.samples),
        "annotation": json.loads(pack(signature.annotation) or "null"),
        "layout": signature._layout._asdict(),
        "notes": list(signature.notes),
        "decisions": [note for note in signature.notes if isinstance(note, Decision)],
        "centre": names.centre,
        "origin": history.get("origin", {}),
        "versions": history.get("versions") or _versions(),
        "validations": signature.validations,
        "feature_map": None,
        "outcome": names.kind,
        "covariates": names.covariates,
        "layers": names.layers,
    }
    arrays = to_arrays(signature.params, "params") | to_arrays(relevance, "relevance")
    arrays |= to_arrays(signature._choices, "choices") | to_arrays(signature._training, "training")
    arrays |= to_arrays(signature._beside, "beside") | probe_arrays(signature)
    if signature.feature_map is not None:
        map_arrays, description["feature_map"] = _stored_map(signature.feature_map)
        arrays |= to_arrays(map_arrays, "feature_map")
    write_container(Path(path), json.dumps(description, allow_nan=False), arrays)


def _stored_map(feature_map: Any) -> tuple[Any, Any]:
    if isinstance(feature_map, LayerMaps):
        # Numbered, as a layer's name may hold a slash.
        arrays, told = zip(*map(_stored_map, feature_map.maps.values()), strict=True)
        return arrays, {"of_layers": list(zip(feature_map.maps, told, strict=True))}
    if type(feature_map).__module__.partition(".")[0] != "spectra":
        raise ValueError(f"Cannot save a feature map of your own: {type(feature_map).__name__}.")
    return feature_map.to_arrays()


def load(path: PathLike) -> Signature:
    """Read a signature that `save` wrote, in this release or an earlier one. No code is run.

    A truncated or altered file, or one in a newer format, is refused. So is one that no longer
    gives the predictions that it gave, when it was saved, for a few made-up samples.
    """
    version, text, arrays = read_container(Path(path))
    try:
        description = json.loads(text)
        migrate(version, description, arrays)
        signature = _signature(description, arrays)
        require_same_answers(signature, arrays)
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}") from None
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"Cannot load {path}: it is not as jsig writes it ({error!r}).") from None
    return signature


def _signature(description: Mapping[str, Any], arrays: Arrays) -> Signature:
    def under(prefix: str) -> Arrays:
        return {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}

    annotation = description["annotation"]
    names = Names(
        classes=decode(description["classes"]),
        positive=description["positive"],
        samples=decode(description["samples"]),
        features=decode(description["features"]),
        annotation=annotation and json.dumps(annotation),
        kind=description.get("outcome", "classes"),
        covariates=tuple(Covariate(*decode(own)) for own in description.get("covariates", ())),
        centre=description["centre"],
        layers=decode(description.get("layers", [])),
    )
    learner, layout = decode(description["learner"]), Layout(**description["layout"])
    relevance = Relevance(**under("relevance/"))
    form, form_beside = parameter_layout(learner, layout, len(relevance.used), names)
    if not under("beside/clinical/"):  # imported weights bring no model of the covariates alone
        form_beside = Beside(form_beside.reference)
    training = None
    if profile := under("training/profile/"):
        kinds: dict[str, Any] = {
            "ranges": Ranges,
            "fingerprints": Fingerprints,
            "case_mix": CaseMix,
            "library": Library,
        }
        more = {
            own: kind(**part) for own, kind in kinds.items() if (part := under(f"training/{own}/"))
        }
        known = arrays["training/key"], arrays["training/patients"]
        training = Training(*known, Profile(**profile), **more)
    feature_map: Any = None
    if description["feature_map"] is not None:
        from spectra.features.kinds import map_from_arrays

        if each := description["feature_map"].get("of_layers"):
            feature_map = LayerMaps(
                {
                    name: map_from_arrays(under(f"feature_map/{at}/"), own)
                    for at, (name, own) in enumerate(each)
                }
            )
        else:
            feature_map = map_from_arrays(under("feature_map/"), description["feature_map"])
    return Signature(
        learner=learner,
        params=from_arrays(form, "params", arrays),
        _relevance=relevance,
        _choices=dict(sorted(under("choices/").items())),
        _is_valid=np.True_,
        _names=names,
        _layout=layout,
        _training=training,
        notes=tuple(
            Decision(n) if n in description["decisions"] else n for n in description["notes"]
        ),
        feature_map=feature_map,
        _history=json.dumps(
            {key: description[key] for key in ("origin", "versions", "validations")}
        ),
        _beside=from_arrays(form_beside, "beside", arrays),
    )


def with_validations(
    signature: Signature, results: Performance | Sequence[Performance]
) -> Signature:
    records = [
        _record(own, signature) for own in (results if isinstance(results, Sequence) else [results])
    ]
    history = json.loads(signature._history) | {"validations": signature.validations + records}
    return dataclasses.replace(signature, _history=json.dumps(history))


def _record(result: Performance, signature: Signature) -> dict[str, Any]:
    if not isinstance(result, Performance):
        raise TypeError(f"validation takes results of cross_validate or evaluate, not {result!r}.")
    if not isinstance(result, CrossValidation):
        return {"kind": "test set"} | result.to_dict()
    if repr(with_probabilities(result.learner, result._names.outcome)) != repr(signature.learner):
        raise ValueError("That cross-validation is of another learner than the signature's.")
    return {"kind": "cross-validation", "plan": repr(result.plan)} | result.to_dict()


def _versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in ("jsig", "jax")}
