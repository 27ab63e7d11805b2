"""The edge: checks what users pass in, and turns tables and labels into arrays."""
