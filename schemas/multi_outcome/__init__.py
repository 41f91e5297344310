"""The `multi_outcome` job: its spec, tables and checks."""
