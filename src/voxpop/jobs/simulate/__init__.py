"""`simulate`: the artificial market."""
