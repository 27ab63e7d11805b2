"""`jsig features`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jsig.cli import flags
from jsig.io.sheets import column, read_samples
from jsig.io.writing import require_writable, write_table
from jsig.options import Options, fields_of
from jsig.text.wording import progress


@flags.with_options()
def features(
    sheet: Annotated[Path, Argument(help="A sample sheet whose `file` column names spectra.")],
    out: Annotated[Path, Option(help="The matrix to write: TSV, a row for each sample.")],
    options: Options,
    average: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Average the spectra of a specimen, under the first's id."),
    ] = None,
    quality: Annotated[Path | None, Option(help="Write each spectrum's quality, as TSV.")] = None,
    ions: Annotated[
        Path | None, Option(help="For LC-MS: write every ion's adduct, neutral mass and CV.")
    ] = None,
    save_map: Annotated[Path | None, Option(help="Save the feature map.")] = None,
    map_file: Annotated[
        Path | None, Option("--map", help="Apply a saved feature map, and learn none.")
    ] = None,
) -> None:
    """Turn spectra or LC-MS runs into a matrix that `jsig validate` reads."""
    samples = read_samples(sheet)
    specimens = None if average is None else column(samples, average)
    require_writable([out, quality, ions, save_map], inputs=[sheet, map_file])
    import spectra
    from jsig.io.spectra import extraction_of

    saved, settings = map_file and spectra.load(map_file), options.among(fields_of("features"))
    result = extraction_of(samples, sheet.parent, settings, saved)
    if ions and not isinstance(result.feature_map, spectra.RunMap):
        raise ValueError("--ions is for LC-MS runs, and these are single spectra.")
    table = result.features
    if specimens is not None:
        # Rows keep ids that the sheet has, so that it still supplies their labels.
        first_ids = table.index[~specimens[table.index].duplicated()]
        table = spectra.average(table, specimens).set_axis(first_ids)

    write_table(table.rename_axis("sample"), out)
    if quality:
        write_table(result.quality.rename_axis("sample"), quality)
    if ions:
        write_table(result.feature_map.ions, ions)
    if save_map:
        spectra.save(result.feature_map, save_map)
    progress(f"Wrote {len(table):,} samples x {table.shape[1]:,} features to {out}.")
