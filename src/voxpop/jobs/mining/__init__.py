"""`mine`: a game's telemetry."""
