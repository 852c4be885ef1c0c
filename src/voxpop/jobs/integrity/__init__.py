"""`integrity`: wash trading, copying, blocs and marking the close."""
