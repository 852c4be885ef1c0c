from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import voxpop as vp
from voxpop.cli.app import app
from voxpop.errors import InputError
from voxpop.samples.telemetry import play_with_truth

START = datetime(2024, 1, 1)


@pytest.fixture(scope="module")
def game():
    return play_with_truth(600, 30, seed=2)


def table_with(**odd):
    """Keen players are high on everything. The last player is as `odd` says, and else idle."""
    rng = np.random.default_rng(0)
    keenness = rng.lognormal(3, 0.6, 300)
    names = ("hours", "quests", "chats", "friends", "gold")
    columns = {n: np.append(keenness * rng.uniform(0.8, 1.2, 300), odd.get(n, 3)) for n in names}
    return pl.DataFrame({"player": [*(f"p{i}" for i in range(300)), "odd"], **columns})


def test_simulated_bots_and_farmers_lead_with_their_own_signs(game):
    events, truth = game
    result = vp.mine.anomalies(events)
    found = result.table.join(truth, "player", maintain_order="left")
    assert found["is_bot"].head(6).all()
    assert found.filter("is_bot")["lead"].all()
    assert found.filter(~pl.col("is_bot"))["lead"].mean() < 0.03
    even = result.signs.filter(sign="machine-like timing")["player"]
    assert set(found.filter(kind="bot")["player"]) <= set(even)
    assert found.filter(kind="farmer")["reason"].str.contains("value of trade").all()


def test_a_job_that_runs_every_hour_plays_round_the_clock(game):
    times = [game[0]["time"].min() + timedelta(hours=h) for h in range(24 * 5)]
    job = game[0].head(len(times)).with_columns(player=pl.lit("job"), time=pl.Series(times))
    row = vp.mine.anomalies(pl.concat([game[0], job])).table.filter(player="job")
    assert row["reason"].item().startswith("Worth a look: round-the-clock play (hours of the clock")


def test_a_short_record_is_weak_evidence(game):
    times = [game[0]["time"].min() + timedelta(seconds=s) for s in range(0, 50, 10)]
    brief = game[0].head(5).with_columns(player=pl.lit("brief"), time=pl.Series(times))
    assert not vp.mine.anomalies(pl.concat([game[0], brief])).table.filter(player="brief")["lead"][
        0
    ]


def test_much_of_one_thing_is_stranger_than_much_of_everything():
    first = vp.mine.anomalies(table_with(hours=70)).table.row(0, named=True)
    assert first["player"] == "odd"
    assert "hours: 70, usually" in first["reason"]


def test_names_units_and_the_order_of_rows_change_no_score():
    table = table_with(gold=1_234_567)
    found = vp.mine.anomalies(table).table
    assert "gold: 1,234,567," in found["reason"][0]
    other = table.reverse().with_columns(pl.col("hours") * 3600).rename({"gold": "^.*$ {}"})
    assert vp.mine.anomalies(other).table["score"].to_numpy() == pytest.approx(found["score"])


def test_a_joined_table_adds_its_signs(game):
    events, truth = game
    human = truth.filter(kind="tourist")["player"][0]
    gold = np.random.default_rng(0).lognormal(3, 1, len(truth))
    players = truth.select("player", events=pl.when(player=human).then(1e6).otherwise(gold))
    found = vp.mine.anomalies([events, players[:-1]])
    assert "out of proportion (events: 1,000,000" in found.table.filter(player=human)["reason"][0]
    assert len(found.table) == events["player"].n_unique()


def test_later_events_change_nothing(game):
    events = game[0]
    cut = events["time"].min() + timedelta(days=25)
    whole, past = (
        vp.mine.anomalies(e, as_of=cut) for e in (events, events.filter(pl.col("time") < cut))
    )
    assert_frame_equal(whole.table, past.table)
    assert_frame_equal(whole.expected, past.expected)


@pytest.mark.parametrize(
    "source",
    [
        pl.DataFrame({"player": ["a"], "time": [START], "event": ["x"]}),
        pl.DataFrame({"player": ["a", "b"], "gold": [5.0, 5.0], "level": [None, 2]}),
    ],
)
def test_too_little_to_judge_accuses_nobody(source):
    found = vp.mine.anomalies(source)
    assert set(found.table["reason"]) == {"Nothing stands out."}
    assert "not proof" in found.html()


def test_a_table_of_names_alone_is_refused():
    with pytest.raises(InputError, match="no column of quantities"):
        vp.mine.anomalies(pl.DataFrame({"player": ["a", "b"], "country": ["DE", "US"]}))


def growing_log(changes=(), days=56):
    """Growth of 2% a day and doubled weekends, with the log cut at noon at both ends."""
    rng, day = np.random.default_rng(0), np.arange(days)
    rate = 150 * 1.02**day * np.where(day % 7 >= 5, 2, 1)
    for at, factor in changes:
        rate[at] *= factor
    on = np.repeat(day, rng.poisson(rate))
    seconds = ((on + rng.random(len(on))) * 86_400).astype(int)
    seconds = pl.Series(seconds[(seconds > 43_200) & (seconds < (days - 0.5) * 86_400)])
    player = pl.Series(rng.integers(0, 10**6, len(seconds))).cast(pl.String)
    return pl.select(player=player, time=START + pl.duration(seconds=seconds), event=pl.lit("play"))


def test_growth_weekends_and_partial_days_are_not_unusual():
    assert vp.mine.anomalies(growing_log()).days.is_empty()


def test_an_outage_a_surge_and_a_weekend_like_a_weekday_are_unusual():
    found = vp.mine.anomalies(growing_log([(10, 0), (23, 1.8), (40, 0.5)]))
    days = found.days.sort("day")
    assert [(day - START.date()).days for day in days["day"]] == [10, 23, 40]
    assert [reason.split(" (")[0] for reason in days["reason"]] == [
        "Low for a Thursday",
        "High for a Wednesday",
        "Low for a Saturday",
    ]
    assert "Unusual days" in found.html()


def test_rare_purchases_make_no_day_unusual():
    log = growing_log().with_columns(value=pl.when(pl.int_range(pl.len()) % 900 == 0).then(9.99))
    assert vp.mine.anomalies(log).days.is_empty()


def test_the_command_writes_the_table(tmp_path):
    table_with(gold=9999).write_csv(tmp_path / "players.csv")
    done = CliRunner().invoke(app, ["mine", "anomalies", str(tmp_path / "players.csv")])
    assert done.stdout.startswith("player,score,reason,lead\nodd,")


def test_aion_without_its_labels(real_data):
    file = real_data / "aion" / "players.csv"
    truth = pl.read_csv(file, columns=["player", "bot"])
    found = vp.mine.anomalies(file, ignore=["bot"]).table.join(truth, "player")
    assert roc_auc_score(found["bot"], found["score"]) >= 0.78


def test_labels_and_ids_are_not_scored_and_the_notes_say_what_is():
    table = table_with()
    rows = pl.int_range(pl.len())
    more = table.with_columns(bot=rows % 9 // 8, row=rows, guild_code=rows % 50 * 1000)
    found = vp.mine.anomalies(more)
    assert_frame_equal(found.table, vp.mine.anomalies(table).table)
    assert any('"bot", as a yes or no may be a label' in note for note in found.notes)
    assert any(note.startswith(f'Scored "{table.columns[1]}"') for note in found.notes)


def test_the_days_judged_have_the_figures_of_the_overview(game):
    daily = vp.mine.overview(game[0]).daily.unpivot(
        index="day", variable_name="figure", value_name="known"
    )
    both = vp.mine.anomalies(game[0]).expected.join(daily, ["day", "figure"])
    assert both["figure"].n_unique() == 6
    assert both["value"].to_list() == pytest.approx(both["known"].to_list())
