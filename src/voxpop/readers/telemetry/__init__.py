"""Event logs and tables of players, as games and their analytics services write them."""
