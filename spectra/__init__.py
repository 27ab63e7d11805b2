"""Mass spectra to feature vectors."""
