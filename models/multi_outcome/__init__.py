"""Synthesis of several instruments with mappings between them (Lu, Kounali and Ades 2014)."""
