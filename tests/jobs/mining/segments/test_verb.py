import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import voxpop as vp
from voxpop.cli.app import app
from voxpop.errors import InputError
from voxpop.samples.telemetry import play_with_truth

STORED = Path(__file__).parents[3] / "models" / "v1-segments.json"


def crowd(kinds=3, each=60):
    """Each kind has ten times the usual of one thing."""
    kind = np.repeat(np.arange(kinds), each)
    x = np.random.default_rng(0).lognormal(2 + 2.3 * np.eye(5)[kind], 0.25)
    table = pl.DataFrame(x, ["chats", "gold", "hours", "quests", "wins"], orient="row")
    table = table.select(table.columns[: max(kinds, 2)])
    return table.with_columns(player=pl.Series([f"p{i:03}" for i in range(len(x))])), kind


@pytest.fixture(scope="module")
def game():
    return play_with_truth(500, 30, seed=3)


@pytest.mark.parametrize("kinds", [2, 3, 5])
def test_it_finds_the_number_of_kinds(kinds):
    table, kind = crowd(kinds)
    assert adjusted_rand_score(kind, vp.mine.segments(table).table["segment"]) == 1


def test_segments_are_named_and_described_by_what_sets_them_apart():
    table, _ = crowd()
    found = vp.mine.segments(table)
    segment, name = found.table.select("segment", "name").row(60)
    gold = found.profiles.filter(segment=segment, trait="gold")["typical"].item()
    assert name.startswith("high gold")
    assert gold == pytest.approx(table["gold"][60:120].median())
    assert f"gold: {gold:.3g} (all players: " in found.segments["description"][segment - 1]
    assert "Why this many" in found.html()


def test_a_wild_outlier_blanks_and_a_rare_flag_take_no_segment():
    table, kind = crowd()
    table = table.with_columns(
        table["gold"].scatter(70, 1e12),
        table["hours"].scatter(5, None),
        banned=pl.int_range(pl.len()) % 45 == 0,
    )
    assert adjusted_rand_score(kind, vp.mine.segments(table).table["segment"]) == 1


def test_uniform_noise_has_no_segments_but_can_be_sliced(tmp_path):
    noise = pl.DataFrame(np.random.default_rng(0).random((1000, 2))).with_row_index("player")
    found = vp.mine.segments(noise, save_model=tmp_path / "m.json")
    assert found.table.select("segment", "name").unique().rows() == [(1, "all players")]
    assert found.choice.filter("chosen")["segments"].item() == 1
    assert any(note.startswith("Found no segments") for note in found.notes)
    assert "no segments to find" in found.html()
    assert_frame_equal(found.table, vp.mine.segments(noise, model=tmp_path / "m.json").table)
    sliced = vp.mine.segments(noise, segments=4)
    assert sliced.table["segment"].max() == 4
    assert any("slices of one crowd" in note for note in sliced.notes)


def test_a_flag_makes_segments_only_if_its_sides_differ_in_more():
    rng = np.random.default_rng(0)
    paid, hours = rng.random(600) < 0.3, rng.lognormal(0, 1, 600)
    table = pl.DataFrame({"player": range(600), "paid": paid, "hours": hours})
    assert len(vp.mine.segments(table).segments) == 1
    assert len(vp.mine.segments(table.with_columns(hours=hours * (1 + 2 * paid))).segments) > 1


def test_the_number_can_be_given_and_names_stay_distinct():
    found = vp.mine.segments(crowd()[0], segments=7).segments
    assert found["name"].n_unique() == len(found) == 7
    assert found["players"].is_sorted(descending=True)


def test_a_log_shows_its_talkers_in_any_order_of_rows(game):
    events, truth = game
    found = vp.mine.segments(events, segments=5)
    talkers = found.table.filter(pl.col("name").str.starts_with("much chat")).join(truth, "player")
    assert len(talkers) > 50
    assert (talkers["kind"] == "social").mean() > 0.9
    assert_frame_equal(found.table, vp.mine.segments(events.reverse(), segments=5).table)
    chat = found.profiles.filter(trait="share of chat events")["overall"][0]
    shares = events.group_by("player").agg((pl.col("event") == "chat").mean())
    assert chat == pytest.approx(shares["event"].mean())


def test_a_saved_segment_does_not_depend_on_who_else_plays(game, tmp_path):
    events, truth = game
    players = truth.select("player", "is_bot", age=pl.int_range(pl.len()) % 40)
    first = vp.mine.segments([events, players], save_model=tmp_path / "m.json").table
    end = events["time"].max()
    few = first.head(20).vstack(first.join(events.filter(time=end), "player", "semi")).unique()
    again = vp.mine.segments(
        [events.join(few, "player", "semi"), players], model=tmp_path / "m.json"
    )
    assert_frame_equal(again.table, few.sort("player"))
    with pytest.raises(InputError, match='needs "age"'):
        vp.mine.segments([events, players.drop("age")], model=tmp_path / "m.json")


def test_a_model_of_the_first_format_still_opens():
    """It was saved from a simulated game, with a table of each player's age."""
    start = pl.datetime(2024, 1, 1) + pl.duration(minutes=pl.int_range(60))
    events = pl.concat(
        pl.select(player=pl.lit(kind), time=start, event=pl.lit(kind))
        for kind in ("chat", "level_start")
    )
    players = pl.DataFrame({"player": ["chat", "level_start"], "age": [20, 55]})
    found = vp.mine.segments([events, players], model=STORED)
    assert found.table["segment"].to_list() == [3, 1]
    assert found.table["name"].to_list() == ["much chat, much trade", "high age, little play"]
    assert found.segments["players"].sum() == 2
    assert "The segments" in found.html()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a model of segments"),
        ({"format_version": 2}, "format version 2"),
        ({"centres": [[1]]}, "damaged"),
        ({"axes": None}, "damaged"),
        ({}, "made from a log of events"),
    ],
)
def test_a_wrong_model_is_refused(change, message, tmp_path):
    (tmp_path / "m.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    with pytest.raises(InputError, match=message):
        vp.mine.segments(crowd()[0], model=tmp_path / "m.json")


@pytest.mark.parametrize(
    ("gold", "number", "message"),
    [
        ([5, 5, 5], None, "only 1 different"),
        ([5, 5, 9], 3, "only 2 different"),
        ([1, 2, 3], 1, "2 to"),
    ],
)
def test_impossible_numbers_are_refused(gold, number, message):
    with pytest.raises(InputError, match=message):
        vp.mine.segments(pl.DataFrame({"player": list("abc"), "gold": gold}), segments=number)


def test_the_command_saves_and_applies_a_model(tmp_path):
    crowd()[0].write_csv(file := tmp_path / "players.csv")
    saved, applied = (
        CliRunner().invoke(app, ["mine", "segments", str(file), option, str(tmp_path / "m.json")])
        for option in ("--save-model", "--model")
    )
    assert saved.stdout.startswith("player,segment,name\n")
    assert applied.stdout == saved.stdout


def test_the_outlier_of_cookie_cats_joins_the_heavy_players(real_data):
    found = vp.mine.segments(real_data / "cookie-cats")
    assert found.segments["share"].min() > 0.01
    assert "high sum_game_rounds" in found.table.filter(player="6390605")["name"].item()
