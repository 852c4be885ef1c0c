"""Event logs and tables of players, as games and their analytics services write them."""

from voxpop.readers.telemetry.rows import events_of, players_of
from voxpop.readers.telemetry.sheets import HEADINGS, holds_events, holds_players, is_large_log

__all__ = ["HEADINGS", "events_of", "holds_events", "holds_players", "is_large_log", "players_of"]
