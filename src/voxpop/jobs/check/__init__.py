"""`check` and `extract`: what was read."""
