"""Decision models, from parameters to draws of cost and effect."""
