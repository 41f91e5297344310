"""The `trial_cea` spec, and the trial that it describes."""
