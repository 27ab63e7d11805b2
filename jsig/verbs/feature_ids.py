"""Which columns of new data are a signature's features, under other ids or spellings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jsig.text.wording import counted, listed
from jsig.verbs.inputs.ensembl import without_version


def renamed(x: pd.DataFrame, id_map: Any, trained: pd.Index, notes: list[str]) -> pd.DataFrame:
    """The columns that the map names, under the signature's ids, beside those that have them."""
    if isinstance(id_map, pd.DataFrame) and id_map.shape[1] == 2:
        pairs = id_map.set_axis(["new", "own"], axis=1)
    elif isinstance(id_map, Mapping | pd.Series):
        pairs = pd.DataFrame(list(id_map.items()), columns=["new", "own"])
    else:
        raise TypeError("id_map must be a dict, a Series, or a DataFrame of two columns.")
    given, own = x.columns.astype(str), trained.astype(str)
    pairs = pairs.dropna().astype(str).drop_duplicates()
    either_way = [pairs, pairs.rename(columns={"new": "own", "own": "new"})]
    either_way = [
        pd.DataFrame(
            {"new": _as_in(given, p["new"]), "own": _as_in(own, p["own"])}
        ).drop_duplicates()
        for p in either_way
    ]
    pairs = max((p[p["new"].isin(given) & p["own"].isin(own)] for p in either_way), key=len)
    if pairs.empty:
        raise ValueError(
            f"The id map links no feature of the new data ({listed(given, 3)}) to one of the "
            f"signature ({listed(own, 3)})."
        )
    if shared := pairs["own"][pairs["own"].duplicated()].nunique():
        notes.append(
            f"Averaged the ids that the map gives one name, for {counted(shared, 'feature')}."
        )
    sources = x.set_axis(given, axis=1)[pairs["new"].tolist()].T
    mapped = sources.groupby(pairs["own"].to_numpy()).mean().T
    return pd.concat([mapped, x.loc[:, ~given.isin([*pairs["own"], *pairs["new"]])]], axis=1)


def _as_in(known: pd.Index, ids: pd.Series) -> list[str]:
    """Ids with the Ensembl versions that `known` gives them."""
    bare = _bare(known)
    is_clear = ~bare.duplicated(keep=False)
    spelled = dict(zip(bare[is_clear], known[is_clear], strict=True))
    return [spelled.get(without_version(name), name) for name in ids]


def positions_of(trained: pd.Index, given: pd.Index) -> np.ndarray:
    """Where each feature stands, or -1.

    A file turns m/z into text, people change case, and Ensembl changes its ids' versions.
    """
    position = given.get_indexer(trained)
    if (position >= 0).all():
        return position
    if trained.dtype.kind == "f":
        numbers = pd.Index(pd.to_numeric([str(own).replace(",", ".") for own in given], "coerce"))
        return _with_clear_matches(position, trained, numbers)
    trained, given = (names.astype(str).str.casefold() for names in (trained, given))
    position = _with_clear_matches(position, trained, given)
    return _with_clear_matches(position, _bare(trained), _bare(given))


def _bare(ids: pd.Index) -> pd.Index:
    return ids.map(without_version, na_action="ignore")


def _with_clear_matches(position: np.ndarray, trained: pd.Index, given: pd.Index) -> np.ndarray:
    """Also the features whose looser name stands once on each side."""
    is_clear = ~given.duplicated(keep=False)
    found = pd.Series(np.flatnonzero(is_clear), given[is_clear]).reindex(trained, fill_value=-1)
    return np.where((position >= 0) | trained.duplicated(keep=False), position, found)
