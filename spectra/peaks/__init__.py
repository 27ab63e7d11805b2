"""Detection, alignment and registration of peaks."""
