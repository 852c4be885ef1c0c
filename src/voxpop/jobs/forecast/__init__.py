"""`forecast`, `fit`, `explain` and `backtest`."""
