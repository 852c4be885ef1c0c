"""Sheets with a column for each question, forecaster, outcome, place or quantile."""
