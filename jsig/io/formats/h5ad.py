"""AnnData's .h5ad, by its on-disk specification (anndata 0.7 and later).

The anndata package would bring zarr with it, and limit the version of pandas.
"""

from typing import Any

import numpy as np

from jsig.io.dataset import Dataset, Notes, Request
from jsig.text.limits import require_size
from jsig.text.wording import listed
from jsig.verbs.inputs.annotated import values_of


def read_h5ad(request: Request) -> Dataset:
    import h5py

    path, part = request.path, request.part or "X"
    path.open("rb").close()  # For the usual error, if there is no such file.
    try:
        with h5py.File(path) as file:
            places = {"X": "X", "raw": "raw/X"} | {n: f"layers/{n}" for n in file.get("layers", ())}
            parts = {name: file[place] for name, place in places.items() if place in file}
            var = file["raw/var" if part == "raw" and part in parts else "var"]
            if part not in parts:
                raise ValueError(f"{path} has no matrix {part!r}. The choices: {listed(parts)}.")
            values = _matrix(parts[part])
            samples, sample_notes = _table(file["obs"], text_only=False)
            features, feature_notes = _table(var, text_only=True)
    except (OSError, KeyError, IndexError) as error:
        raise ValueError(
            f"{path} is damaged, or is not an AnnData file of version 0.7 or later ({error})."
        ) from None
    if values.shape != (len(samples), len(features)):
        raise ValueError(f"{path} is damaged: its matrix and its names differ in size.")
    return Dataset(values, samples, features, sample_notes, feature_notes)


def read_in_memory(data: Any, part: str | None) -> Dataset:
    values, var = values_of(data, part)
    obs = data.obs.astype(object).where(data.obs.notna(), "")
    of_samples, of_features = (
        {str(name): _as_text(own) for name, own in one.items()} for one in (obs, var)
    )
    return Dataset(
        values.astype(float), _as_text(obs.index), _as_text(var.index), of_samples, of_features
    )


def _matrix(element: Any) -> np.ndarray:
    shape = getattr(element, "shape", None) or tuple(element.attrs["shape"])
    require_size(*map(int, shape))
    if hasattr(element, "dtype"):
        return np.asarray(element, float)
    from scipy import sparse

    kind = {"csr_matrix": sparse.csr_array, "csc_matrix": sparse.csc_array}
    parts = tuple(element[name][()] for name in ("data", "indices", "indptr"))
    matrix = kind[element.attrs["encoding-type"]](parts, shape, float)
    matrix.check_format()
    return matrix.toarray()


def _table(group: Any, *, text_only: bool) -> tuple[list[str], Notes]:
    columns = {name: _column(group[name]) for name in group.attrs["column-order"]}
    kept = {
        name: cells for name, cells in columns.items() if cells.dtype == object or not text_only
    }
    ids = _as_text(_column(group[group.attrs["_index"]]))
    return ids, {name: _as_text(cells) for name, cells in kept.items()}


def _column(element: Any) -> np.ndarray:
    """Text as objects, numbers as they are; in categories and masked columns, a gap is ''."""
    if hasattr(element, "dtype") and "categories" not in element.attrs:
        return element.asstr()[()] if element.dtype.kind in "OS" else element[()]
    if hasattr(element, "dtype"):
        codes, categories = element[()], element.file[element.attrs["categories"]]
    elif "codes" in element:
        codes, categories = element["codes"][()], element["categories"]
    else:
        return np.where(element["mask"][()], "", _column(element["values"]).astype(object))
    return np.array([*_as_text(_column(categories)), ""], object)[codes]


def _as_text(cells: np.ndarray) -> list[str]:
    return [str(cell) for cell in cells]
