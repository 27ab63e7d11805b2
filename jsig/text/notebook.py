"""Results as tables: in a notebook, and as DataFrames."""

from collections.abc import Mapping
from html import escape
from typing import Any

import pandas as pd

_MOST_ROWS = 30


class Tabular:
    """A result whose `table` is what a notebook shows, above its notes and its printed form."""

    def to_frame(self) -> pd.DataFrame:
        """Its `table`, tidy: a row for each entry, with the index as a column."""
        result: Any = self
        table = result.table
        return table.reset_index(drop=table.index.names == [None])

    def _shown(self) -> Mapping[str, pd.DataFrame] | None:
        """By caption; or None, for text alone."""
        return {"": self.to_frame()}

    def _repr_html_(self) -> str | None:
        if (tables := self._shown()) is None:
            return None
        text = repr(self)
        parts = [f"<p><b>{escape(self._heading(text))}</b></p>"]
        for caption, table in tables.items():
            parts += [f"<p>{escape(caption)}</p>"] * bool(caption)
            style: Any = {"float_format": "{:.3g}".format, "na_rep": "", "border": 0}
            parts.append(table.head(_MOST_ROWS).to_html(index=False, **style))
            parts += [f"<p>and {len(table) - _MOST_ROWS:,} more rows</p>"] * (
                len(table) > _MOST_ROWS
            )
        parts += [f"<p>{escape(note)}</p>" for note in getattr(self, "notes", ())]
        parts.append(f"<details><summary>In full</summary><pre>{escape(text)}</pre></details>")
        # The classes keep a dollar sign in a name from being typeset as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _heading(self, text: str) -> str:
        return text.partition("\n")[0]
