"""From posted JSON to the whole list of its faults, in plain words, for any job kind."""
