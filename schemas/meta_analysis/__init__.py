"""The `meta_analysis` spec and its checked network."""
