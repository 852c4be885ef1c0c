"""`traders`: skill from a trade log."""
