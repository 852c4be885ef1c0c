import numpy as np
import polars as pl
import pytest

import voxpop as vp
from voxpop.jobs.forecast import places
from voxpop.jobs.score import pick_six as picks
from voxpop.pipeline.study import Study
from voxpop.samples.pick_six import pick_six

RESULT = pl.DataFrame({"question": "q", "outcome": list("ABCDEFGH"), "rank": range(1, 9)})


def ballot(names, ranks=None, player="a", question="q"):
    columns = {"rank": ranks or range(1, len(names) + 1), "outcome": list(names)}
    return pl.DataFrame({"question": question, "forecaster": player} | columns)


@pytest.fixture(scope="module")
def game():
    return vp.read(list(pick_six(6, 9, drivers=8).values()))


@pytest.mark.parametrize(
    ("names", "ranks", "points"),
    [
        ("ABCDEF", None, 60),
        ("FEDCBA", None, 1 + 3 + 6 + 6 + 3 + 1),
        ("CBAXHG", None, 4 + 10 + 4),
        ("ABCDEGF", None, 50),
        ("ABC", [1, 1, 2], 8 + 8 + 10),
        ("ABC", [1, 1, 3], 8 + 8 + 10),
        ("AD", [1, 4], 20),
        ("AFG", [1, 6, 6], 10 + 5),
        ("A", None, 10),
    ],
)
def test_points_fall_with_the_places_off_and_stop_at_sixth(names, ranks, points):
    assert picks.pick_six([ballot(names, ranks), RESULT]).table["total"].item() == points


def test_more_points_rank_higher_and_void_contests_are_noted():
    void = pl.DataFrame({"question": ["off"], "outcome": ["void"]})
    tables = [ballot("BA"), ballot("AB", player="b"), ballot("AB", question="off"), RESULT, void]
    result = picks.pick_six(tables)
    assert result.table.select("forecaster", "rank", "score").rows() == [("b", 1, 20), ("a", 2, 12)]
    assert any('1 void contest ("off")' in note for note in result.notes)


def test_totals_are_the_sums_by_contest_and_by_group(game):
    totals = dict(picks.pick_six(game).table.select("forecaster", "total").rows())
    for options, column in (({"per_question": True}, "score"), ({"by": "title"}, "total")):
        parts = picks.pick_six(game, **options).table
        assert dict(parts.group_by("forecaster").agg(pl.sum(column)).rows()) == totals


def test_the_consensus_is_scored_as_one_more_ballot():
    ballots = [ballot("BAC"), ballot("ACB", player="b"), ballot("ABC", player="c")]
    table = picks.consensus([*ballots, RESULT]).table
    lead = dict(table.select("against", "difference").rows())
    # Flat ties all three, so they earn 20/3, 22/3 and 20/3. Winner leaves the order as it is.
    expected = {"a": 8, "b": 8, "c": 0, "average player": 16 / 3, "flat": 30 - 62 / 3}
    assert lead == pytest.approx(expected | {"linear": 0, "f1": 0, "winner": 0})


def test_the_pages_draw_from_a_study_that_was_read_once(game):
    results = picks.for_report(Study.of(game, {}), {})
    assert "Pick Six leaderboard" in results["pick_six"].html()
    assert "The consensus as a player" in results["consensus"].html()


def test_a_report_does_without_points_where_the_winners_have_no_order():
    winners = pl.DataFrame({"question": "q", "outcome": ["A", "C"], "winners": 2})
    study = Study.of([ballot("ABC"), winners], {})
    assert picks.for_report(study, {}) == {}
    assert "no finishing order" in study.notes[-1]


def test_points_need_ballots(game):
    with pytest.raises(vp.InputError, match="no ballots"):
        picks.pick_six(game.odds)


def test_places_follow_from_the_chances_of_winning():
    rows = {"outcome": list("ABC"), "probability": [0.5, 0.3, 0.2]}
    panel = Study.of(pl.DataFrame({"question": "q", "forecaster": "a"} | rows), {}).standing
    table = places.place_chances(panel, 5).filter(outcome="A")
    second = 0.3 * 0.5 / 0.7 + 0.2 * 0.5 / 0.8
    assert table["place"].to_list() == [1, 2, 3]
    np.testing.assert_allclose(table["probability"], [0.5, second, 0.5 - second])
    np.testing.assert_allclose(table["top"], [0.5, 0.5 + second, 1])
    assert places.place_chances(panel.where(np.array([False])), 3).is_empty()
