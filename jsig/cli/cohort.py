"""From DATA and the flags to a cohort, and to what the verb takes besides."""

from pathlib import Path
from typing import Any

from jsig.cli import process
from jsig.io.cohort_reading import cohort_in
from jsig.io.writing import require_outputs
from jsig.options import Options, fields_of


def read(command: str, data: list[Path] | None, options: Options, out: Path | None = None) -> Any:
    # The verb would refuse these too, but only after the reading, which may take long.
    options.require_data(data := data or [])
    inputs = [*data, *options.layer_files.values(), *options.samples, options.features]
    require_outputs(
        inputs,
        report=options.report,
        figures=options.figures,
        signature=out,
        tables=[options.feature_table],
    )
    process.prepare_to_read([*data, *options.layer_files.values()][0])
    return cohort_in(data, options), options.among(fields_of(command, for_reading=False))
