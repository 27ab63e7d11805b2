"""What comes before a classifier in a chain."""
