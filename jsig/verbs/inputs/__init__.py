"""From what users pass to a checked training set."""
