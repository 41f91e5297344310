"""Simulation-based calibration (Talts et al. 2018) of every model family."""
