from collections import Counter

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import voxpop as vp

pytestmark = pytest.mark.usefixtures("flags")

ELECTION = {"ABC": 9, "BCA": 2, "BAC": 1}
ANON = "question,ranking,count q,A>B>C,9 q,B>C>A,2 q,B>A>C,1"


@pytest.fixture
def read(tmp_path):
    """Reads lines that are parted by spaces. An underscore is a space."""

    def saved(text, **options):
        (tmp_path / "poll.csv").write_text(text.replace(" ", "\n").replace("_", " "))
        return vp.read(tmp_path / "poll.csv", **options)

    return saved


def orders(data):
    picks = data.ballots.table.sort("rank").group_by("question", "forecaster")
    return Counter(picks.agg(pl.col("outcome").str.join())["outcome"])


def long(heading, voter):
    rows = (
        f"q,{f'g{order},' * bool(voter)}{rank},{name},{people}"
        for order, people in ELECTION.items()
        for rank, name in enumerate(order, 1)
    )
    return f"question,{f'{voter},' * bool(voter)}rank,outcome,{heading} {' '.join(rows)}"


@pytest.mark.parametrize(
    "text",
    [
        ANON,
        ANON + " q,C>B>A,0",
        "question,voter,ballot,Votes q,x,A>B>C,9 q,y,B>C>A,2 q,z,B>A>C,1.0",
        "question,voter,ballot,weight q,x,A>B>C,9 q,y,B>C>A,2 q,z,B>A>C,",
        "question,precinct,ranking,n q,p,A>B>C,4 q,r,A>B>C,5 q,p,B>C>A,2 q,p,B>A>C,1",
        "question,ranking,weight q,A>B>C,9 q,B>C>A,2 q,B>A>C,1",
        long("count", "voter"),
        long("weight", "voter"),
        long("freq", "ballot"),
        long("voters", None),
        "count,1st,2nd,3rd 9,A,B,C 2,B,C,A 1,B,A,C",
        "1st,2nd,3rd,weight A,B,C,9 B,C,A,2 B,A,C,1",
        "race,1st,2nd,3rd,votes q,A,B,C,9 q,B,C,A,2 q,B,A,C,1",
        "Name,1st,2nd,3rd,Count x,A,B,C,9 y,B,C,A,2 z,B,A,C,1",
        "Voter,1st,2nd,3rd,weight x,A,B,C,9 y,B,C,A,2 z,B,A,C,1",
        "Voter,A,B,C,Number_of_votes x,1,2,3,9 y,3,1,2,2 z,2,1,3,1",
        "voters,A,B,C 9,1,2,3 2,3,1,2 1,2,1,3",
        "question,A,B,C,n q,1,2,3,9 q,3,1,2,2 q,2,1,3,1",
    ],
)
def test_a_counted_ballot_is_that_many_voters(read, text):
    assert orders(read(text)) == ELECTION


def test_counted_ballots_forecast_as_if_written_out():
    counted = pl.DataFrame(
        {"question": "q", "voter": ["x", "y"], "ballot": ["A>B=C", "B>C>A"], "count": [9, 2]}
    )
    each = counted[[0] * 9 + [1] * 2].drop("count").with_columns(voter=pl.row_index())
    for source in (counted, vp.Ballots(counted)):
        assert_frame_equal(
            vp.forecast(source).table, vp.forecast(each).table, abs_tol=1e-12, rel_tol=0
        )


@pytest.mark.parametrize(
    "text",
    [
        "n,Name,1st,2nd 1,x,A,B 2,y,B,A 3,z,B,",
        "Name,1st,2nd,Count x,A,B,2 y,B,A,2 z,B,,1",
        "question,voter,ballot,voters q,x,A>B,3 q,y,B>A,3 q,z,B,3",
        "question,voter,ballot,weight q,x,A>B,0.5 q,y,B>A,0.5 q,z,B,0.5",
        "question,voter,rank,outcome,votes q,x,1,A,70 q,x,2,B,30 q,y,1,B,60 q,y,2,A,40 q,z,1,B,99",
    ],
)
def test_other_numbers_beside_a_ballot_are_no_counts(read, text):
    assert orders(read(text)) == {"AB": 1, "BA": 1, "B": 1}


def test_a_result_or_a_forecast_beside_its_turnout_stays_one(read):
    assert read("question,outcome,rank,votes q,A,1,90 q,B,2,10").outcomes.table.height == 2
    assert read("question,probability,n q,0.7,90 r,0.2,10").forecasts.table.height == 2


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("question,probability,count q,0.9,9 q,0.1,1", 0.82),
        ("question,outcome,p,n q,a,0.9,9 q,b,0.1,9 q,a,0.1,1 q,b,0.9,1", 0.82),
        ("Will_it_rain?,Will_it_snow?,respondents 0.9,0.5,9 0.1,0.5,1", 0.82),
        ("question,estimate,votes q,10,9 q,20,1", 11),
        ("question,value,frequency q,10,9 q,20,1", 11),
    ],
)
def test_counted_forecasts_with_no_names_are_that_many_people(read, text, mean):
    table = vp.forecast(read(text), method="mean").table
    assert table["value" if mean > 1 else "probability"][0] == pytest.approx(mean)
    assert table["forecasters"][0] == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ANON + " q,C>A,-1", 'line 5, column "count"'),
        (ANON + " q,C>A,", "not a number of people"),
        (ANON + " q,C>A,many", "not a number of people"),
        (ANON + " q,C>A,1e12", "the limit is 1,000,000"),
        ("question,voter,ballot,weight q,x,A>B,0.9 q,y,B>A,1.2", "--derive"),
        ("question,rank,outcome,count q,1,A,9 q,1,B,1 q,2,B,9 q,2,A,1", "--column forecaster"),
        ("question,source,probability,n q,ann,0.9,9 q,bo,0.1,1", "--column forecaster=source"),
    ],
)
def test_a_count_that_cannot_be_honoured_is_named(read, text, message):
    with pytest.raises(vp.InputError, match=message):
        read(text, strict=True)


def test_a_count_may_have_a_thousands_mark(read):
    assert orders(read('question,ranking,count q,A>B,"1,200" q,B>A,5')) == {"AB": 1200, "BA": 5}


@pytest.mark.parametrize(
    "mark", ["undervote", "Over_Vote", "SKIPPED", "(blank)", "-", "N/A", "NA", "none", "no_choice"]
)
@pytest.mark.parametrize(
    "text",
    [
        "Voter,1st,2nd,3rd,4th x,A,{0},{0},{0} y,{0},B,A,{0} z,{0},{0},{0},{0}",
        "question,voter,ranking q,x,A>{0}>{0} q,y,{0}>B>A q,z,{0}",
        "question,voter,rank,outcome q,x,1,A q,x,2,{0} q,y,1,{0} q,y,2,B q,y,3,A",
    ],
)
def test_a_marker_is_a_skipped_rank(read, text, mark):
    assert orders(read(text.format(mark))) == {"A": 1, "BA": 1}


def test_a_marker_under_a_candidate_is_no_rank(read):
    text = "Voter,A,B,C,D x,1,2,3,skipped y,3,2,1,undervote z,undervote,1,2,3"
    assert orders(read(text)) == {"ABC": 1, "CBA": 1, "BCD": 1}


def test_entrants_may_be_called_like_markers(read):
    field = pl.DataFrame({"question": ["q"], "options": "Blank|A"})
    assert orders(read("question,voter,ballot q,x,Blank>A>-", questions=field)) == {"BlankA": 1}
    assert orders(read("question,voter,ballot q,x,NA>EU>Nan")) == {"NAEUNan": 1}


def test_only_a_cast_vote_record_may_rank_a_name_twice(read):
    assert orders(read("cvr,rank1,rank2,rank3 1,A,B,A 2,B,B,undervote")) == {"AB": 1, "B": 1}
    with pytest.raises(vp.InputError, match='names "A" twice'):
        read("Voter,1st,2nd,3rd x,A,B,A y,B,A,-")
