"""What a feature map does to a spectrum, stage by stage."""

from spectra.features.cohort import Cohort
from spectra.features.feature_map import FeatureMap, measure
from spectra.features.inputs import Spectra
from spectra.features.screening import raw_defect
from spectra.peaks.alignment import Warp
from spectra.peaks.processing import Stages, process_in_stages
from spectra.reading.spectrum import Spectrum


def process(feature_map: FeatureMap, spectrum: Spectrum) -> Stages:
    """One profile after each stage, with its peaks' m/z, height, area and signal-to-noise."""
    cohort = Cohort([spectrum])
    defect = raw_defect(cohort.summaries[0], False, feature_map.mz_range)
    if feature_map.centroided or defect:
        raise ValueError(
            f"{cohort.names[0]} has no stages to show: {defect or 'the map is for centroids'}"
        )
    return process_in_stages(cohort[0], feature_map.settings, feature_map.peak_width)


def align(feature_map: FeatureMap, spectra: Spectra) -> list[Warp]:
    """The warp of each spectrum onto the map's landmarks: `warp(spectrum.mz)` is its new axis."""
    cohort = Cohort(spectra)
    return measure(feature_map, cohort, range(len(cohort))).warps
