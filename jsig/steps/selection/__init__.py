"""Steps that choose or build features."""
