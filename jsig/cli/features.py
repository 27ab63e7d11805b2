"""`jsig features`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jsig.cli import process, spectra_flags
from jsig.cli.cohort import say
from jsig.io.sheets import column, read_samples
from jsig.io.writing import require_writable, write_table


def features(
    sheet: Annotated[Path, Argument(help="A sample sheet whose `file` column names spectra.")],
    out: Annotated[Path, Option(help="The matrix to write: TSV, a row for each sample.")],
    average: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Average the spectra of a specimen, under the first's id."),
    ] = None,
    quality: Annotated[Path | None, Option(help="Write each spectrum's quality, as TSV.")] = None,
    save_map: Annotated[Path | None, Option(help="Save the feature map.")] = None,
    map_file: Annotated[
        Path | None, Option("--map", help="Apply a saved feature map, and learn none.")
    ] = None,
    preset: spectra_flags.Preset = None,
    mz_range: spectra_flags.MzRange = None,
    resolution: spectra_flags.Resolution = None,
    snr: spectra_flags.Snr = None,
    min_frequency: spectra_flags.MinFrequency = None,
    calibrant: spectra_flags.Calibrants = None,
    bin_width: spectra_flags.BinWidth = None,
    cache: spectra_flags.Cache = None,
    skip_unreadable: spectra_flags.SkipUnreadable = False,
    ppm: spectra_flags.Ppm = None,
    noise: spectra_flags.Noise = None,
    peak_seconds: spectra_flags.PeakSeconds = None,
    trace_seconds: spectra_flags.TraceSeconds = None,
    shift_seconds: spectra_flags.ShiftSeconds = None,
    every_ion: spectra_flags.EveryIon = False,
    correct_drift: spectra_flags.CorrectDrift = False,
) -> None:
    """Turn spectra or LC-MS runs into a matrix that `jsig validate` reads."""
    choices = spectra_flags.SpectraFlags.of(locals())
    samples = read_samples(sheet)
    process.run_programs_inline()
    import spectra
    from jsig.io.spectra import extraction_of

    process.keep_programs_of_spectra()
    specimens = None if average is None else column(samples, average)
    require_writable([out, quality, save_map], inputs=[sheet, map_file])
    feature_map = None if map_file is None else spectra.load(map_file)
    result = extraction_of(samples, sheet.parent, choices.options, feature_map, True)
    table = result.features
    if specimens is not None:
        # Rows keep ids that the sheet has, so that it still supplies their labels.
        first_ids = table.index[~specimens[table.index].duplicated()]
        table = spectra.average(table, specimens).set_axis(first_ids)

    write_table(table.rename_axis("sample"), out)
    if quality:
        write_table(result.quality.rename_axis("sample"), quality)
    if save_map:
        spectra.save(result.feature_map, save_map)
    say(f"Wrote {len(table):,} samples x {table.shape[1]:,} features to {out}.")
