"""What a feature map does to a spectrum, stage by stage."""

from spectra.core.prepared import Reading
from spectra.maldi.feature_map import FeatureMap
from spectra.maldi.inputs import Spectra
from spectra.maldi.prepared import PreparedSpectra
from spectra.peaks.alignment import Warp
from spectra.peaks.processing import Stages, process_in_stages
from spectra.reading.spectrum import Spectrum


def process(feature_map: FeatureMap, spectrum: Spectrum) -> Stages:
    """One profile after each stage, with its peaks' m/z, height, area and signal-to-noise."""
    prepared = PreparedSpectra([spectrum], feature_map.settings, Reading())
    defect = prepared.defect(0, False, feature_map.mz_range)
    if feature_map.centroided or defect:
        raise ValueError(
            f"{prepared.names[0]} has no stages to show: {defect or 'the map is for centroids'}"
        )
    return process_in_stages(prepared.spectrum(0), feature_map.settings, feature_map.peak_width)


def align(feature_map: FeatureMap, spectra: Spectra) -> list[Warp]:
    """The warp of each spectrum onto the map's landmarks: `warp(spectrum.mz)` is its new axis."""
    prepared = PreparedSpectra(spectra, feature_map.settings, Reading())
    return feature_map.aligned(prepared, prepared.samples, {})[2]
