"""A table inside a gzip file, a zip archive or a Parquet file."""

import contextlib
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import pandas as pd

from jsig.text.wording import listed

_TABLE = re.compile(r"(?!__MACOSX)(?!.*(readme|checksum)).*\.(csv|tsv|txt|parquet)", re.I)
_UNNAMED = re.compile(r"^__index_level_\d+__$")
_CELLS_AT_ONCE = 200_000


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _is_zipped(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def is_parquet(path: Path) -> bool:
    if _is_zipped(path):
        with opened(path) as file:
            return file.name.lower().endswith(".parquet")
    return path.name.lower().endswith((".parquet", ".pq", ".parquet.gzip"))


@contextlib.contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes; of a zip archive, those of its one table."""
    opener: Any = gzip.open if is_gzipped(path) else open
    try:
        with opener(path, "rb") as file:
            if _is_zipped(path):
                with (
                    zipfile.ZipFile(file) as archive,
                    archive.open(_table_in(archive, path)) as own,
                ):
                    yield own
            else:
                yield file
    except (
        EOFError,
        gzip.BadGzipFile,
        zipfile.BadZipFile,
        zlib.error,
        NotImplementedError,
    ) as error:
        kind = "zip" if _is_zipped(path) else "gzip"
        raise ValueError(f"{path} is truncated or is not a {kind} file: {error}.") from None


def _table_in(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    tables = [own for own in archive.infolist() if _TABLE.fullmatch(own.filename)]
    if len(tables) != 1:
        held = f"several tables, {listed(own.filename for own in tables)}" if tables else "no table"
        raise ValueError(f"{path} holds {held}. Unpack it, and name a file or the folder.")
    if tables[0].flag_bits & 1:
        raise ValueError(f"{path} is locked with a password. Unpack it.")
    return tables[0]


@contextlib.contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    import pyarrow.parquet

    with opened(path) as file:
        try:
            yield pyarrow.parquet.ParquetFile(file)
        except (pyarrow.ArrowException, OSError) as error:
            raise ValueError(f"{path} is damaged, or is no plain Parquet table: {error}") from None


def parquet_columns(path: Path, names: Sequence[str]) -> pd.DataFrame:
    with _parquet(path) as file:
        return file.read(list(dict.fromkeys(names))).to_pandas(ignore_metadata=True)


def parquet_lines(path: Path) -> Iterator[str]:
    """As tab-separated text, so that it is read by the rules for any other table."""
    import pyarrow.csv

    with _parquet(path) as file:
        schema, start = file.schema_arrow, 0
        # pandas stores the row names last, or only describes them if they are a range.
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        ranges = [own for own in index if isinstance(own, dict) and own["name"]]
        names = [_UNNAMED.sub("", own.name) for own in schema]
        kept = [
            at
            for at, own in enumerate(schema)
            if not pyarrow.types.is_nested(own.type)
            and (names[at] or not pyarrow.types.is_integer(own.type))
        ]
        kept.sort(key=lambda at: schema[at].name not in index)
        yield "\t".join([*(str(own["name"]) for own in ranges), *(names[at] for at in kept)])
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
        for rows in file.iter_batches(max(100, _CELLS_AT_ONCE // max(1, len(names)))):
            ids = [
                range(own["start"], own["stop"], own["step"])[start : start + len(rows)]
                for own in ranges
            ]
            columns, text = [*map(pyarrow.array, ids), *rows.select(kept).columns], io.BytesIO()
            pyarrow.csv.write_csv(pyarrow.table(columns, [""] * len(columns)), text, options)
            start += len(rows)
            yield from text.getvalue().decode().split("\n")[:-1]
