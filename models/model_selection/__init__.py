"""Choosing covariates and groupings of treatments, as Welton et al. (2015) do."""
