"""A package for each command. `verb.py` holds its function, and `page.py` its words and charts."""
