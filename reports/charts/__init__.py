"""Charts as plain Vega-Lite. They know no job kind.

Users' labels go into data values and titles only, never into field names or expressions.
"""
