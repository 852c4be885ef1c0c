"""`report` and `demo`: every job that the data allows, on one page."""
