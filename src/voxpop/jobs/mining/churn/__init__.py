"""`mine churn`, `convert` and `value`."""
