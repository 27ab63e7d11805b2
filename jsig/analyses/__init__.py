"""Questions that are built on the verbs."""
