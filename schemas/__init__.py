"""Specs and results as types, table reading, and every check made before queueing."""
