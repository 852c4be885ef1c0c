"""`score`, `compare`, `calibration`, `accuracy` and `prices`."""
