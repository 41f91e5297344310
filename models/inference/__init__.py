"""Compile, sample and diagnose: the same for every model family."""
