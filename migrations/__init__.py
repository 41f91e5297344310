"""Alembic migrations. A revision is a number: the file `versions/r0002_what.py` holds "0002"."""
