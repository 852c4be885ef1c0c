"""`fetch`: downloads of public data."""
