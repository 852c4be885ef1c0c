"""`bet`: Kelly stakes and their backtest."""
