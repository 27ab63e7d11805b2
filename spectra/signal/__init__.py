"""One spectrum as a signal: resampling, smoothing, baseline, noise, and their settings."""
