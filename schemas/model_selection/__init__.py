"""The `model_selection` spec, and the meta-analyses that it compares."""
