"""What may be asked of draws of cost and effect, and the tables that hold such draws."""
