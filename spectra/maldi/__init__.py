"""One spectrum a sample, as MALDI and SELDI give."""
