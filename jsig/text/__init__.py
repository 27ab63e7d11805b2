"""What users write and what they read. None of it needs JAX."""
