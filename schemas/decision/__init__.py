"""The `decision` spec and its checks."""
