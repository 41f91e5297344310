"""The `valuation` job: a value set from a survey of health-state valuations."""
