"""Mass spectra to feature vectors.

run = spectra.read("a01.mzML")
feature_map = spectra.fit(training_spectra)
features = spectra.transform(feature_map, any_spectra)
"""

from spectra.alignment import Warp
from spectra.baselines import estimate_baseline
from spectra.extraction import Extraction, average, extract
from spectra.feature_map import FeatureMap, transform
from spectra.feature_source import Source, source
from spectra.inspection import align, process
from spectra.lcms import link_runs
from spectra.learning import fit
from spectra.noise import estimate_noise
from spectra.normalization import normalize
from spectra.peaks import detect_peaks
from spectra.plot import plot_alignment, plot_stages
from spectra.reading import read
from spectra.settings import Settings
from spectra.simulation import simulate
from spectra.smoothing import smooth, stabilize
from spectra.spectrum import SpectraWarning, Spectrum
from spectra.storage import load, save

__all__ = [
    "Extraction",
    "FeatureMap",
    "Settings",
    "Source",
    "SpectraWarning",
    "Spectrum",
    "Warp",
    "align",
    "average",
    "detect_peaks",
    "estimate_baseline",
    "estimate_noise",
    "extract",
    "fit",
    "link_runs",
    "load",
    "normalize",
    "plot_alignment",
    "plot_stages",
    "process",
    "read",
    "save",
    "simulate",
    "smooth",
    "source",
    "stabilize",
    "transform",
]
