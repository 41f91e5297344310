"""Cost-effectiveness and value of information, on arrays of draws from any source."""
