import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import average_precision_score, roc_auc_score

import voxpop as vp
from voxpop.errors import InputError
from voxpop.samples.telemetry import play_with_truth


def players(size=70, seed=0):
    rng = np.random.default_rng(seed)
    bot = rng.random(size) < 0.3
    return pl.DataFrame(
        {
            "player": [f"p{seed}-{i:03}" for i in range(size)],
            "hours": pl.Series(rng.normal(3 * bot)).scatter([1, 2], None),
            "realm": rng.choice(["east", "west"], size),
            "bot": bot,
        }
    )


def auc(result, table):
    rows = result.table.join(table, "player")
    return roc_auc_score(rows["bot"], rows["probability"])


@pytest.mark.parametrize("method", ["auto", "svm"])
def test_a_plain_signal_is_found_and_named(method):
    result = vp.mine.classify(players(), target="bot", method=method)
    assert auc(result, players()) > 0.9
    assert result.reasons.row(0)[::2] == ("hours", "raises")
    assert result.table["reason"][0].startswith("hours: ")


@pytest.mark.parametrize(("yes", "no"), [("Yes", "no"), ("1", "0"), (1.0, 0.0), ("bot", "human")])
def test_every_spelling_and_order_of_a_label_gives_the_same_chances(yes, no):
    spelled = players().with_columns(pl.col("bot").replace_strict({True: yes, False: no}))
    found, expected = (vp.mine.classify(t, target="bot") for t in (spelled.reverse(), players()))
    assert_frame_equal(found.table, expected.table)


def test_yes_is_the_positive_class_even_when_it_is_the_commoner():
    flipped = players().with_columns(~pl.col("bot"))
    assert auc(vp.mine.classify(flipped, target="bot"), flipped) > 0.9
    assert auc(vp.mine.classify(flipped, target="bot", positive="no"), flipped) < 0.1


def test_groups_and_ids_cannot_give_the_label_away():
    rng = np.random.default_rng(0)
    accounts = {"account": np.arange(50), "bot": np.arange(50) < 25}
    accounts |= {f"noise {i}": rng.normal(size=50) for i in range(20)}
    table = pl.concat([pl.DataFrame(accounts)] * 4).sort("account").with_row_index("row")
    table = table.with_columns(player=pl.format("p{}", "row"), email=pl.format("{}@x", "row"))
    assert auc(vp.mine.classify(table, target="bot", ignore="account"), table) > 0.85
    result = vp.mine.classify(table, target="bot", group="account")
    assert auc(result, table) < 0.7
    assert any('"row", "email"' in note for note in result.notes)


def test_blank_rows_and_another_table_are_predicted_from_the_labelled():
    new = players(20, seed=1)
    applied = vp.mine.classify(players(), target="bot", apply=new.drop("bot"))
    assert auc(applied, new) > 0.9
    blank = vp.mine.classify(
        pl.concat([new.with_columns(bot=None), players()], how="vertical_relaxed"), target="bot"
    )
    assert_frame_equal(
        blank.table.join(new, "player", "semi"), applied.table, check_row_order=False
    )
    assert auc(blank, players()) > 0.9
    with pytest.raises(InputError, match='needs "hours"'):
        vp.mine.classify(players(), target="bot", apply=new.drop("hours"))


def test_several_classes_are_learned_from_events():
    events, truth = play_with_truth(70, 30)
    truth = truth.filter(pl.col("kind").is_in(["casual", "social", "tourist"]))["player", "kind"]
    result = vp.mine.classify([events, truth], target="kind")
    rows = result.table.join(truth, "player")
    assert (rows["class"] == rows["kind"]).mean() > 0.65
    assert rows.select("^probability:.*$").sum_horizontal().to_numpy() == pytest.approx(1)
    assert "Classifying kind" in result.html()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (players(), {"target": "cheat"}, 'names "cheat"'),
        (players(), {"target": "hours"}, "68 classes"),
        (players().filter("bot"), {"target": "bot"}, "1 class"),
        (players(), {"target": "bot", "positive": "maybe"}, 'no class "maybe"'),
        (players(), {"target": "bot", "group": "bot"}, "cannot be the id or the group"),
        (players().head(6), {"target": "bot"}, "it takes 10"),
        (players().with_columns(bot=pl.int_range(70) == 3), {"target": "bot"}, "Too few rows"),
        (players()["player", "bot"], {"target": "bot"}, "No column is left"),
    ],
)
def test_what_cannot_be_classified_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        vp.mine.classify(table, **options)


def test_aions_bots_are_found_across_accounts(real_data):
    file = real_data / "aion" / "players.csv"
    result = vp.mine.classify(file, target="bot", group="account")
    rows = result.table.join(pl.read_csv(file, columns=["player", "bot"]), "player")
    assert average_precision_score(rows["bot"], rows["probability"]) >= 0.80


def test_a_label_on_each_event_is_the_players_label():
    events, truth = play_with_truth(50, 20)
    truth = truth.select("player", social=pl.col("kind") == "social")
    found = vp.mine.classify(events.join(truth, "player"), target="social")
    assert_frame_equal(found.table, vp.mine.classify([events, truth], target="social").table)
    with pytest.raises(InputError, match="more than one value"):
        vp.mine.classify(events, target="level")


def test_the_group_may_be_the_id():
    table = players().rename({"player": "name"})
    alone = vp.mine.classify(table, target="bot", id="name")
    grouped = vp.mine.classify(table, target="bot", id="name", group="name")
    assert_frame_equal(grouped.table, alone.table)
