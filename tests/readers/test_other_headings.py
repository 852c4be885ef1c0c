"""Columns that change a row's meaning, under the headings and marks that other programs write."""

from datetime import date, timedelta

import pytest

import voxpop as vp
from voxpop.errors import InputError
from voxpop.readers import read_series, read_streams

pytestmark = pytest.mark.usefixtures("flags")


def profit(write, heading, *rows, **options):
    log = "\n".join([f"market,trader,{heading}", *(f"m,ann,{row}" for row in rows)])
    outcomes = write("question,outcome\nm,yes\n", "o.csv")
    return vp.traders(write(log), outcomes=outcomes, **options).parts["positions"]["profit"].sum()


@pytest.mark.parametrize(
    ("heading", "kept", "failed"),
    [
        ("type", "Buy", "Order Cancelled"),
        ("action", "buy", "Expired"),
        ("Order Result", "Filled", "Rejected"),
        ("voided", "N", "Y"),
        ("filled", "100/100", "0/50"),
    ],
)
def test_an_order_that_failed_earns_nothing(write, heading, kept, failed):
    rows = f"100,0.4,{kept}", f"50,0.5,{failed}"
    assert profit(write, f"shares,price,{heading}", *rows) == pytest.approx(60)


def test_any_heading_can_be_named_as_the_status(write):
    rows, columns = ("100,0.4,done", "50,0.5,failed"), {"status": "Zustand"}
    assert profit(write, "shares,price,Zustand", *rows, columns=columns) == pytest.approx(60)


@pytest.mark.parametrize(("fills", "right"), [((0, 40, 100), 60), ((100, 40), 60), ((30, 40), 42)])
def test_the_updates_of_an_order_count_once(write, fills, right):
    rows = [f"7,100,0.4,{fill}" for fill in fills]
    assert profit(write, "order_id,shares,price,filled", *rows) == pytest.approx(right)


@pytest.mark.parametrize(
    ("heading", "cells", "right"),
    [
        ("bet_on", ("YES", "NO"), 60 - 45),
        ("direction", ("Yes", "No"), 60 - 45),
        ("position", ("Long", "Short"), 5),
        ("is_buy", ("true", "false"), 5),
        ("is_maker", ("yes", "no"), 60 + 55),
    ],
)
def test_the_side_is_found_under_other_headings(write, heading, cells, right):
    rows = f"100,0.4,{cells[0]}", f"100,0.45,{cells[1]}"
    assert profit(write, f"shares,price,{heading}", *rows) == pytest.approx(right)


def test_fees_below_zero_are_asked_about_and_both_answers_work(write):
    log = "shares,price,Fees", "100,0.4,($2.00)"
    with pytest.raises(InputError, match="""--derive 'Fees=-"Fees"'"""):
        profit(write, *log)
    assert profit(write, *log, derive={"Fees": '-"Fees"'}) == pytest.approx(58)
    assert profit(write, *log, columns={"fee": "Fees"}) == pytest.approx(62)


def test_a_fee_in_dollars_stays_so_beside_prices_in_cents(write):
    assert profit(write, "shares,price,fee", "100,40,$1.50", payout=100) == pytest.approx(58.5)


def weekly(heading, usual, last):
    days = [date(2024, 1, 7) + timedelta(weeks=week) for week in range(10)]
    rows = [f"{day},{50 + i},{usual}" for i, day in enumerate(days[:-1])]
    return "\n".join([f"date,cases,{heading}", *rows, f"{days[-1]},{last}"])


@pytest.mark.parametrize(
    "marks",
    [
        ("is_week_complete", 1, "3,0"),
        ("incomplete_week", 0, "3,1"),
        ("days_reported", 7, "3,2"),
        ("suppressed", "FALSE", "0,TRUE"),
    ],
)
def test_a_partial_week_is_no_value(write, marks):
    assert read_series(write(weekly(*marks)), "cases")["value"].to_list() == [*range(50, 59)]


@pytest.mark.parametrize("heading", ["publication_date", "Date Published", "Release"])
def test_a_date_of_issue_says_when_a_value_was_known(write, heading):
    table = read_streams(write(weekly(heading, "2024-03-05", "9,2024-04-05"))).table
    assert table["available_at"].dt.date()[-1] == date(2024, 4, 5)


def test_a_code_does_not_become_a_number_by_being_derived(write):
    path = write(weekly("tests", 200, "-999,200"))
    assert read_series(path, "rate", derive={"rate": "cases / tests"})["value"].min() == 0.25


@pytest.mark.parametrize("season", ["2023", "2023-24", "2023/2024"])
def test_the_weeks_of_a_season_run_into_the_next_year(write, season):
    rows = [f"{season},{week},{i}" for i, week in enumerate((51, 52, 1, 2))]
    path = write("\n".join(["season,week,cases", *rows]))
    series = read_series(path, "cases", columns={"time": "season+week"})
    assert series["value"].to_list() == [0, 1, 2, 3]
    assert (series["time"].diff().drop_nulls() == timedelta(weeks=1)).all()


def test_an_excluded_region_causes_no_fault(write):
    path = write("date,state,cases\n2024-01-07,NY,5\n2024-01-07,ZZ,oops\n2024-01-14,NY,6\n")
    assert read_streams(path, by="state", exclude=["ZZ"]).table["value"].to_list() == [5, 6]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("is_test <> true", "ac"),
        ("is_test = TRUE", "b"),
        ("is_test = 'True'", "b"),
        ("made >= '3/20/2024'", "ab"),
        ("made < '20 Mar 2024'", "c"),
    ],
)
def test_flags_and_dates_in_a_test_are_read_as_the_cells_are(write, where, kept):
    rows = "q,a,0.7,False,3/25/2024\nq,b,0.5,True,10/2/2024\nq,c,0.1,False,9/3/2023\n"
    path = write("question,forecaster,prob,is_test,made\n" + rows)
    assert "".join(sorted(vp.extract(path, where=where).table["forecaster"])) == kept


def test_a_derived_id_keeps_its_leading_zeros(write):
    path = write("question,who,prob\nq,007,0.7\nq,7,0.7\nq,,0.1\n")
    table = vp.read(path, derive={"forecaster": "COALESCE(who, 'other')"}).forecasts.table
    assert {*table["forecaster"]} == {"007", "7", "other"}


@pytest.mark.parametrize("marks", [("status", "NR", "ran"), ("non_runner", 1, 0)])
def test_a_non_runner_may_be_marked_in_a_column_of_its_own(write, marks):
    rows = "race,selection,rank,{0}\nr,a,,{1}\nr,b,1,{2}\nr,c,2,{2}\n".format(*marks)
    assert vp.read(write(rows)).questions.table["non_runners"].to_list() == ["a"]


def test_forecasters_who_each_cover_one_place_are_not_pooled(write):
    sources = [("a", 100, "DE"), ("b", 110, "DE"), ("c", 5000, "US"), ("d", 5100, "US")]
    rows = [f"w{i},{who},{value + i},{place}" for i in range(9) for who, value, place in sources]
    with pytest.raises(InputError, match=r"--column question=question\+location"):
        vp.read(write("\n".join(["question,forecaster,value,location", *rows])))


@pytest.mark.parametrize("heading", ["O/U", "Total Points", "AH"])
def test_lines_under_other_headings_are_questions_of_their_own(write, heading):
    rows = "m,A,Over,1.75,2.5\nm,A,Under,2.1,2.5\nm,B,Over,2.1,3\nm,B,Under,1.75,3\n"
    odds = vp.read(write(f"match,bookmaker,selection,odds,{heading}\n{rows}")).odds.table
    assert {*odds["question"]} == {"m / 2.5", "m / 3"}


@pytest.mark.parametrize(
    "text",
    [
        "1st,2nd,3rd,Tally\nA,B,C,90\nB,C,A,10\n",
        "1st,2nd,3rd,Total\nA,B,C,90\nB,C,A,10\n",
        "votes,1st,2nd,3rd\n90,A,B,C\n10,B,C,A\n100,Total,,\n",
    ],
)
def test_ballots_are_counted_under_other_headings(write, text):
    first = vp.read(write(text), wide="ranks").ballots.table.filter(rank=1)["outcome"]
    assert dict(first.value_counts().rows()) == {"A": 90, "B": 10}


@pytest.mark.parametrize(
    "text",
    [
        'order_id,items\n1,"tea, bun"\n2,tea\n3,"milk, bun"\n4,"tea, milk"\n',
        "order_id,items\n1,\"['tea', 'bun']\"\n2,['tea']\n3,\"['milk', 'bun']\"\n4,['tea']\n",
        "Basket,tea,milk,bun\na,1,0,1\nb,1,0,0\nc,0,1,1\nd,1,1,0\nGrand Total,3,2,2\n",
        "tea,milk,0,0\ntea,bun,milk,0\nbun,0,0,0\ntea,0,0,0\n",
    ],
)
def test_lists_totals_and_zeros_among_baskets(write, text):
    found = vp.mine.rules(write(text), min_support=0.7).parts["itemsets"]
    assert found.select("support", "baskets").rows() == [(0.75, 3)]
