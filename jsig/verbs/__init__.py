"""Names in, names out: check the input, call the engine, and name the results."""
