import polars as pl
import pytest

import voxpop as vp

pytestmark = pytest.mark.usefixtures("flags")


def odds(*books, heading="point"):
    rows = [("m", name, *quote) for name, *quotes in books for quote in quotes]
    return pl.DataFrame(rows, ["question", "bookmaker", "outcome", "odds", heading], orient="row")


def total(name, line, over=1.9, under=1.9):
    return name, ("Over", over, line), ("Under", under, line)


def handicap(name, home, away):
    return name, ("home", 1.9, home), ("away", 1.9, away)


def ids(data):
    return sorted(data.odds.table["question"].unique())


@pytest.mark.parametrize("heading", ["point", "Line", "total", "goal line"])
def test_each_total_is_its_own_market(heading):
    rows = odds(total("a", 2.5, 1.5, 2.6), total("b", 3.0), heading=heading)
    data = vp.read(rows)
    assert ids(data) == ["m / 2.5", "m / 3"]
    assert data.questions.table.drop_nulls("group")["group"].to_list() == ["m", "m"]
    assert vp.bet(rows).table.is_empty()


def test_lines_differ_between_files_and_may_be_spelt_in_two_ways():
    files = [odds(total("a", "3")), odds(total("b", "3.0")), odds(total("c", "2.5/3"))]
    assert ids(vp.read(files)) == ["m / 2.5/3", "m / 3"]


def test_the_sides_of_a_handicap_carry_opposite_signs():
    rows = odds(handicap("a", -1.5, 1.5), handicap("a", 1.5, -1.5), handicap("b", 0.0, 0.0))
    data = vp.read(rows)
    assert ids(data) == ["m / away +1.5", "m / away -1.5", "m / away 0"]
    assert ids(vp.read(rows.rename({"outcome": "name", "odds": "price"}))) == ids(data)
    assert data.odds.table["question"].value_counts()["count"].to_list() == [2, 2, 2]


def test_both_sides_may_carry_the_home_handicap():
    rows = odds(handicap("a", -1.0, -1.0), handicap("b", 1.0, 1.0), heading="handicap")
    assert ids(vp.read(rows)) == ["m / -1", "m / 1"]


def test_a_market_with_no_line_keeps_the_id_and_its_result():
    rows = odds(total("a", 2.5), handicap("a", None, None))
    data = vp.read(rows, outcomes=pl.DataFrame({"question": ["m"], "outcome": ["home"]}))
    assert ids(data) == ["m", "m / 2.5"]
    assert data.outcomes.table["question"].to_list() == ["m"]


def test_one_line_keeps_the_id():
    results = pl.DataFrame({"question": ["m"], "outcome": ["Over"]})
    data = vp.read(odds(total("a", 2.5), total("b", 2.5)), outcomes=results)
    assert ids(data) == data.outcomes.table["question"].to_list() == ["m"]


def test_each_line_needs_its_own_result():
    rows = odds(total("a", 2.5), total("b", 3.5))
    with pytest.raises(vp.InputError, match=r'several betting lines.*"m / 2.5"'):
        vp.read(rows, outcomes=pl.DataFrame({"question": ["m"], "outcome": ["Over"]}))
    results = pl.DataFrame({"question": "m", "line": [2.5, 3.5], "outcome": ["Over", "Under"]})
    for data in (
        vp.read(rows, outcomes=results),
        vp.read(rows.with_columns(won=pl.Series([1, 0, 0, 1]))),
    ):
        assert sorted(data.outcomes.table["question", "outcome"].rows()) == [
            ("m / 2.5", "Over"),
            ("m / 3.5", "Under"),
        ]
    void = vp.read(rows, outcomes=pl.DataFrame({"question": ["m"], "outcome": ["void"]}))
    assert sorted(void.outcomes.table["question"]) == ["m / 2.5", "m / 3.5"]


def test_probabilities_must_be_for_the_line_on_offer():
    def mine(line):
        return pl.DataFrame(
            {"question": ["m"], "outcome": "Over", "probability": 0.6, "line": line}
        )

    bets = vp.bet(odds(total("a", 2.5), total("b", 3.0)), probabilities=mine(3.0)).table
    assert bets["question", "outcome"].rows() == [("m / 3", "Over")]
    with pytest.raises(vp.InputError, match=r"for the line 3, and the odds for 2\.5"):
        vp.bet(odds(total("a", 2.5)), probabilities=mine(3.0))


def test_a_horses_handicap_and_a_markets_volume_are_no_lines():
    weights = odds(("a", ("x", 2.0, 60), ("y", 3.5, 58), ("z", 4.0, 57)), heading="handicap")
    volumes = odds(handicap("a", 900, 900), handicap("b", 50, 50), heading="total")
    assert ids(vp.read(weights)) == ids(vp.read(volumes)) == ["m"]
