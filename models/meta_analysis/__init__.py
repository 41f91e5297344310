"""Network meta-analysis (NICE DSU Technical Support Document 2)."""
