"""Steps that change the values."""
