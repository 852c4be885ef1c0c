"""A game at a glance: who plays, how long, on what, and who stays."""
