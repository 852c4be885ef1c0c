"""Sections, charts, tables as text, and the HTML page."""
