import polars as pl
import pytest

import voxpop as vp

pytestmark = pytest.mark.usefixtures("flags")


def race(marks, odds=(2.0, 4.0, 4.0), name="r"):
    return pl.DataFrame({"race": name, "selection": list("abc"), "odds": odds, "result": marks})


def winners(data):
    return sorted(data.outcomes.table["outcome"])


@pytest.mark.parametrize(
    "marks",
    [
        ("LOSER", "WINNER", "LOSER"),
        ("Lost", "Won", "Pulled up"),
        ("L", "W", "L"),
        ("0.00", "1.00", "0.00"),
        (0.0, 1.0, 0.0),
        (False, True, False),
        ("b", "b", "b"),
    ],
)
def test_words_and_numbers_mark_the_winner(marks):
    assert winners(vp.read(race(marks))) == ["b"]
    renamed = race(marks).rename({"result": "x", "odds": "probability"})
    chances = renamed.with_columns(probability=1 / pl.col("probability"))
    assert winners(vp.read(chances, columns={"resolution": "x"})) == ["b"]


def test_a_result_called_win_is_a_label_where_an_outcome_is():
    rows = race(["win"] * 3).with_columns(selection=pl.Series(["win", "draw", "loss"]))
    assert winners(vp.read(rows)) == ["win"]


@pytest.mark.parametrize(
    ("word", "left"), [("VOID", ["void"]), ("REMOVED", ["void"]), ("ACTIVE", [])]
)
def test_a_race_with_no_winner(word, left):
    assert winners(vp.read(race([word] * 3))) == left


@pytest.mark.parametrize(
    ("marks", "last"),
    [
        (("1", "0", None), None),
        (("WINNER", "LOSER", "REMOVED"), None),
        (("1", "0", "0"), "SCR"),
        ((None,) * 3, "NA"),
    ],
)
def test_a_scratched_runner_does_not_spoil_the_book(marks, last):
    data = vp.read(race(marks, ("2.0", "2.02", last)), strict=True)
    assert data.odds.table["odds"].to_list() == [2.0, 2.02]
    assert data.questions.table["non_runners"].to_list() == ["c"]


@pytest.mark.parametrize(
    ("marks", "odds"), [((1, 0, 0), (2.0, 3.5, None)), ((0, 0, 1), (2.0, 2.0, None))]
)
def test_a_missing_price_is_no_scratching(marks, odds):
    with pytest.raises(vp.InputError, match="not usable as odds"):
        vp.read(race(marks, odds))


def test_a_half_is_a_tie():
    tied = vp.read(race((0.5, 0.5, 0.0))).outcomes.table
    assert sorted(tied["outcome", "share"].rows()) == [("a", 0.5), ("b", 0.5)]
    games = pl.DataFrame({"question": list("xyz"), "probability": 0.6, "end": [1.0, 0.0, 0.5]})
    ended = vp.read(games, columns={"resolution": "end"}).outcomes.table.sort("question")
    assert ended["outcome", "share"].rows() == [("yes", None), ("no", None), ("yes", 0.5)]


def test_a_few_races_with_two_winners_are_dead_heats_and_many_are_not():
    def card(ties):
        return pl.concat(race((1, int(i < ties), 0), name=f"r{i}") for i in range(10))

    data = vp.read(card(2), strict=True)
    assert vp.score(data, outcomes=data.outcomes).table["questions"].to_list() == [8]
    with pytest.raises(vp.InputError, match=r"`winners`.*--column question="):
        vp.read(card(6))


@pytest.mark.parametrize(("rival", "kept"), [((1.02, 15.0, 41.0), 6), ((2.0, 4.0, 4.0), 3)])
def test_a_quote_of_one_is_near_certain_only_if_the_others_agree(rival, kept):
    books = [race(None, (1.0, 21.0, 51.0)), race(None, rival)]
    rows = pl.concat(b.with_columns(bookmaker=pl.lit(str(i))) for i, b in enumerate(books))
    assert len(vp.read(rows).odds.table) == kept


def test_near_certain_qualifiers_keep_a_chance_below_one():
    rows = race(None, (1.0, 1.9, 2.2)).with_columns(winners=2)
    chances = vp.extract(rows).table["probability"]
    assert chances.sum() == pytest.approx(2)
    assert 0.99 < chances[0] < 1
