import math
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

import voxpop as vp

HEADER = (
    "ATP,Tournament,Date,Surface,Round,Winner,Loser,WRank,LRank,W1,L1,Comment,"
    "B365W,B365L,B&WW,B&WL,MaxW,MaxL,AvgW,AvgL\n"
)


def match(winner, loser, odds="1.5,2.5", day="25/03/2014", comment="Completed"):
    row = f"1,Lake Open,{day},Clay,1st Round,{winner},{loser},3,40,6,2,{comment}"
    return f"{row},{odds},{odds},2,3,2,3\n"


def test_outcomes_are_labelled_by_player(write):
    data = vp.read(write(HEADER.replace("Avg", "Avg ") + match("Zed A.", "Abel B.")))
    assert data.odds.table[["forecaster", "outcome", "odds"]].rows() == [
        *[("B&W", "Abel B.", 2.5), ("B&W", "Zed A.", 1.5)],
        *[("B365", "Abel B.", 2.5), ("B365", "Zed A.", 1.5)],
    ]
    assert data.outcomes.table[["question", "outcome"]].rows() == [
        ("2014-03-25 Lake Open, 1st Round: Abel B. v Zed A.", "Zed A.")
    ]


def test_only_the_outcome_depends_on_who_won(write):
    won = vp.read(write(HEADER + match("Zed", "Abel", "1.5,2.5")))
    lost = vp.read(write(HEADER + match("Abel", "Zed", "2.5,1.5").replace("3,40,6,2", "40,3,7,5")))
    assert won.odds.table.equals(lost.odds.table)
    assert won.questions.table.equals(lost.questions.table)
    assert not won.outcomes.table.equals(lost.outcomes.table)


def test_auto_learns_nothing_from_the_order(write):
    players = np.random.default_rng(0).permutation(600).reshape(-1, 2)
    rows = [
        match(f"P{winner}", f"P{loser}", "1.9,1.9", date(2014, 1, 1) + timedelta(days))
        for days, (winner, loser) in enumerate(players)
    ]
    scores = vp.backtest(write(HEADER + "".join(rows)), methods=["auto"]).table
    assert scores["log"].min() > math.log(2) - 0.01


@pytest.mark.parametrize("comment", ["Walkover", "Retired", "Disqualified"])
def test_a_match_that_was_not_played_out_is_void(write, comment):
    data = vp.read(write(HEADER + match("Zed", "Abel", comment=comment)))
    assert data.outcomes.table["outcome"].to_list() == ["void"]


def test_early_results_wait_for_the_end_of_their_tournament(write):
    data = vp.read(write(HEADER + match("Zed", "Abel", day="14/01/2002")))
    assert data.outcomes.table["resolved_at"][0] > datetime(2002, 1, 28, tzinfo=UTC)


def test_a_published_workbook(real_data):
    data = vp.read(real_data / "formats" / "tennis-data" / "2013.xlsx")
    assert data.questions.table.height == 2631
    assert set(data.odds.table["forecaster"]) == {"B365", "EX", "LB", "PS", "SJ"}
