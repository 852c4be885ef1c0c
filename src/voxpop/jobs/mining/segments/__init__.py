"""Kinds of player: how they are found, named and saved."""
