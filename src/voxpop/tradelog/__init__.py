"""Trades as arrays, the price path, and positions."""
