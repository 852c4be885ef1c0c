"""Paths to files, and their bytes to sheets."""
