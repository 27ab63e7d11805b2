"""The verbs, written once for all kinds of data."""
