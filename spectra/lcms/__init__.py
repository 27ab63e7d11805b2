"""LC-MS runs."""
