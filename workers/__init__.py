"""Running jobs: `run_job`, and the three things that call it."""
