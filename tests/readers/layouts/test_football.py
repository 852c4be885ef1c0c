import csv
from datetime import UTC, datetime

import pytest

from voxpop.readers import read
from voxpop.tables import InputError

pytestmark = pytest.mark.usefixtures("flags")

HEADER = "Div,Date,Time,HomeTeam,AwayTeam,FTR,B365H,B365D,B365A,B365CH,B365CD,B365CA\n"


def match(date="11/08/2023", time="20:00", result="A", odds="8,5.5,1.33,9,5.25,1.3", div="E0"):
    return f"{div},{date},{time},Burnley,Man City,{result},{odds}\n"


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def test_a_match(write):
    data = read(write(HEADER + match()))
    question = "E0 2023-08-11 Burnley v Man City"
    (described,) = data.questions.table.to_dicts()
    assert described == {
        **{"question": question, "title": "Burnley v Man City", "topic": "E0", "group": None},
        **{"weight": None, "options": ["home", "draw", "away"], "winners": None},
        **{"closed_at": utc(2023, 8, 11, 19), "season": "2023/24"},
        **{"home": "Burnley", "away": "Man City"},
    }
    assert data.odds.table.filter(outcome="home").rows() == [
        (question, "B365", utc(2023, 8, 11), "home", 8, "pre-match"),
        (question, "B365", utc(2023, 8, 11, 18, 59, 59), "home", 9, "closing"),
    ]
    assert data.outcomes.table["outcome"].to_list() == ["away"]


@pytest.mark.parametrize(
    ("date", "time", "closed", "resolved"),
    [
        ("11/01/2023", "", utc(2023, 1, 11, 23, 59), utc(2023, 1, 11, 23, 59, 59, 999999)),
        ("11/01/2023", "22:00", utc(2023, 1, 11, 22), utc(2023, 1, 12, 1)),
        ("11/08/2023", "00:30", utc(2023, 8, 10, 23, 30), utc(2023, 8, 11, 23, 59, 59, 999999)),
    ],
)
def test_odds_come_before_the_close_and_the_result_after(write, date, time, closed, resolved):
    data = read(write(HEADER + match(date, time)))
    before, closing = data.odds.table.filter(outcome="home")["time"]
    assert before < closing < closed == data.questions.table["closed_at"][0]
    assert data.outcomes.table["resolved_at"][0] == resolved


def test_bookmakers_are_told_from_closes_and_summaries(write):
    prefixes = ["VC", "VCC", "CL", "CLC", "BF", "BFC", "BFD", "BFDC", "1XB", "Max", "AvgC", "BbAv"]
    header = ",".join(prefix + side for prefix in prefixes for side in "HDA")
    text = f"Div,Date,HomeTeam,AwayTeam,{header}\nE0,1/1/25,A,B{',3' * 36}\n"
    books = read(write(text)).odds.table["forecaster", "stage"].unique().rows()
    both = {
        (name, stage) for name in ("VC", "CL", "BF", "BFD") for stage in ("pre-match", "closing")
    }
    assert set(books) == both | {("1XB", "pre-match")}


def test_files_with_other_dates_and_encodings_load_together(write):
    old = (HEADER + match("03/04/12").replace("Burnley", "Málaga")).encode("cp1252")
    new = (HEADER + match("05/04/2021")).encode("utf-8-sig")
    assert read([write(old, "a.csv"), write(new, "b.csv")]).questions.table[
        "question"
    ].to_list() == [
        "E0 2012-04-03 Málaga v Man City",
        "E0 2021-04-05 Burnley v Man City",
    ]


@pytest.mark.parametrize(
    ("div", "date", "season"),
    [
        ("I1", "02/08/2020", "2019/20"),
        ("F1", "21/08/2020", "2020/21"),
        ("E0", "12/09/2020", "2020/21"),
        ("D1", "28/07/01", "2001/02"),
        ("E0", "14/05/00", "1999/00"),
    ],
)
def test_seasons(write, div, date, season):
    assert read(write(HEADER + match(date, div=div))).questions.table["season"][0] == season


def test_no_match_is_lost_to_ragged_rows_or_bad_quotes(write):
    rows = [
        match("01/01/24", odds="2,3,4,2,3,4,,,9"),
        ",,,,,,,,,,,,,,,\n",
        HEADER,
        match("02/01/24", odds="2,x,4,2,3,4"),
        match("03/01/24", odds=""),
        match("04/01/24", result="", odds="2,3,4"),
    ]
    data = read(write(HEADER + "".join(rows)))
    heights = [table.table.height for table in (data.questions, data.outcomes, data.odds)]
    assert heights == [4, 3, 12]
    assert "Skipped 1 book of odds for 1 unusable quote" in data.notes[0]


@pytest.mark.parametrize(
    ("row", "column"),
    [
        (match("31/02/24"), "Date"),
        (match("n/a"), "Date"),
        (match(time="late"), "Time"),
        (match(result="W"), "FTR"),
    ],
)
def test_a_bad_match_is_an_error_with_its_line(write, row, column):
    with pytest.raises(InputError, match=f'line 4, column "{column}"'):
        read(write(HEADER + match("01/01/24") + "\n" + row))


def matches_in(paths):
    lines = (line for path in paths for line in path.read_text("latin-1").splitlines()[1:])
    return sum(any(row[:4]) and row[0] != "Div" for row in csv.reader(lines))


def test_untidy_published_files_lose_no_match(real_data):
    pattern = "formats/football-data/r*.csv"
    data = read(str(real_data / pattern))
    expected = matches_in(real_data.glob(pattern))
    assert data.questions.table.height == data.outcomes.table.height == expected


def test_the_publishers_error_page_is_named(real_data):
    with pytest.raises(InputError, match=r"error-page\.csv: This is an HTML web page"):
        read(real_data / "formats/football-data/error-page.csv")


def books(data, outcome):
    return sorted(data.odds.table.filter(outcome=outcome)[["forecaster", "stage", "odds"]].rows())


@pytest.mark.parametrize("trio", ["PSCH,PSCD,PSCA", "PH,PD,PA"])
def test_an_extra_league_has_closing_odds(write, trio):
    header = f"Country,League,Season,Date,Time,Home,Away,HG,AG,Res,{trio},AvgCH,AvgCD,AvgCA\n"
    data = read(write(header + "Norway,Elite,2021,09/05/2021,17:00,Moss,Bryne,1,1,D,2,3,4,2,3,4"))
    assert data.questions.table[["question", "topic", "season"]].rows() == [
        ("Norway Elite 2021-05-09 Moss v Bryne", "Norway Elite", "2021")
    ]
    assert books(data, "away") == [("PS", "closing", 4)]
    assert data.outcomes.table["outcome"].to_list() == ["draw"]


@pytest.mark.parametrize(
    "start", ["Div,Date,HomeTeam,AwayTeam,{}\nE0", "Country,League,Date,Home,Away,{}\nUSA,MLS"]
)
def test_fixtures_are_open(write, start):
    data = read(write(start.format("PH,PD,PA") + ",09/05/2031,Moss,Bryne,2,3,4\n", "fixtures.csv"))
    assert books(data, "home") == [("PS", "pre-match", 2)]
    assert data.outcomes.table.is_empty()


def test_a_book_headed_three_times_by_its_name(write):
    data = read(write("Div,Date,HomeTeam,AwayTeam,LB,LB,LB\nD2,07/08/04,Ulm,Jena,2,3,4\n"))
    assert data.odds.table[["forecaster", "outcome", "odds"]].rows() == [
        *[("LB", "home", 2), ("LB", "draw", 3), ("LB", "away", 4)]
    ]


TOTALS = """Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,FTR,PSH,PSD,PSA,P>2.5,P<2.5,PC>2.5,PC<2.5,Max>2.5,Max<2.5
E0,11/08/2023,A,B,2,1,H,2,3,4,1.8,2.1,1.7,2.2,2,2
E0,12/08/2023,C,D,1,1,D,2,3,4,,,,,2,2
E0,13/08/2023,E,F,,,,2,3,4,,,,,2,2
"""  # noqa: E501


def test_over_and_under_are_read_only_when_asked_for(write):
    assert set(read(write(TOTALS)).odds.table["outcome"]) == {"home", "draw", "away"}
    data = read(write(TOTALS), market="over-under")
    assert books(data, "over") == [("PS", "closing", 1.7), ("PS", "pre-match", 1.8)]
    assert data.questions.table["options"].to_list() == [["over", "under"]] * 3
    assert data.outcomes.table[["question", "outcome"]].rows() == [
        ("E0 2023-08-11 A v B (2.5 goals)", "over"),
        ("E0 2023-08-12 C v D (2.5 goals)", "under"),
    ]


def test_a_market_that_is_not_there_is_refused(write):
    with pytest.raises(InputError, match="no odds on over or under"):
        read(write(HEADER + match()), market="over-under")
    with pytest.raises(InputError, match="--market"):
        read(write("question,probability\nrain,0.5\n"), market="over-under")
    with pytest.raises(InputError, match="--market"):
        read(read(write(TOTALS)), market="over-under")
