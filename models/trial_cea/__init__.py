"""Cost-effectiveness from patient-level trial data (Manca et al. 2007)."""
