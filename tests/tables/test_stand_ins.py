import polars as pl
import pytest

import voxpop as vp


def log(day, *players):
    return pl.DataFrame({"player": players, "time": f"2024-03-0{day}T12:00Z", "event": "login"})


def players(source, **options):
    return vp.mine.features(source, **options).table.select("player", "events").rows()


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("form", ["csv", "parquet", "ndjson"])
@pytest.mark.parametrize("ids", [("7.0", "101.00", None), (7.0, 101.0, None), (7, 101)])
def test_a_whole_id_is_one_player_however_it_was_saved(tmp_path, monkeypatch, ids, form, large):
    if large:
        monkeypatch.setattr("voxpop.readers.telemetry.large.LARGE", 1)
    log(1, "7", "07", "101").write_csv(tmp_path / "a.csv")
    later = log(2, *ids).with_columns(pl.col("time").str.to_datetime("%FT%RZ"))
    getattr(later, f"write_{form}")(tmp_path / f"b.{form}")
    assert players(tmp_path) == [("07", 1), ("101", 2), ("7", 2)]


def test_a_table_of_players_and_a_list_to_exclude_meet_the_log():
    table = pl.DataFrame({"player": ["1.0", "2.0"], "tier": ["gold", "tin"]})
    assert players([log(1, 1, 2), table], where="tier = 'gold'") == [("1", 1)]
    assert players(log(1, "1.0", "2.0"), exclude=["2.0"]) == [("1", 1)]
