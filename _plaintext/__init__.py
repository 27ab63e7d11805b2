"""What the readers and writers of jsig and spectra share. It is private to those two."""
